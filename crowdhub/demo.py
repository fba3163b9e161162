"""The example project that `crowdhub demo` opens on."""

from pathlib import Path

from django.contrib.auth.models import User
from django.utils.crypto import get_random_string

from runs.models import Run
from runs.services import RunOptions, start_run
from workflows.files import read_workflow
from workflows.items import add_items
from workflows.models import Project, Role
from workflows.tables import read_table
from workflows.versions import save_workflow

EXAMPLES = Path(__file__).with_name("examples")
PROJECT = "Example: library feedback"
PAGES_PER_SECOND = 1  # slow enough to watch


def start_demo() -> tuple[User, Run]:
    """Leaves alone whatever an earlier demo's user has changed."""
    user = _demo_user()
    project, is_new = Project.objects.get_or_create(
        name=PROJECT, defaults={"description": "Made-up comments on a public library, to be sorted by a crowd."}
    )
    project.memberships.get_or_create(user=user, defaults={"role": Role.OWNER})
    if is_new or not project.item_count:
        add_items(project=project, rows=read_table(EXAMPLES / "feedback.csv").rows())
    spec = read_workflow(EXAMPLES / "feedback.yaml").spec
    workflow = project.workflows.filter(name=spec.name, versions__isnull=False).first()
    workflow = workflow or save_workflow(project=project, spec=spec, saved_by=user).workflow
    # A seed that no run has had, or the answers would be reused and there would be nothing to watch.
    seed = max(workflow.runs.values_list("seed", flat=True), default=0) + 1
    options = RunOptions(simulate=True, seed=seed, pace=PAGES_PER_SECOND)
    return user, start_run(workflow=workflow, options=options, started_by=user)


def _demo_user() -> User:
    """An administrator with no password. Somebody else's account that is called "demo" is never promoted."""
    if user := User.objects.filter(username="demo", is_superuser=True, is_active=True).first():
        return user
    name = "demo" if not User.objects.filter(username="demo").exists() else f"demo-{get_random_string(6)}"
    return User.objects.create_superuser(name)
