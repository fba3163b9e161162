"""Creating, importing, renaming and deleting workflows."""

from contextlib import suppress
from itertools import count
from typing import Any

from django.db import transaction
from django.db.models import Count

from workflows import audit
from workflows.drafts import replace_draft, save_draft_as_version, write_draft
from workflows.drawings import Drawing
from workflows.errors import Conflict, Refusal
from workflows.files import WorkflowFile
from workflows.items import add_items, live_items
from workflows.models import Project, Workflow
from workflows.removal import deleting, remove_gradually
from workflows.validation import InvalidWorkflow

MAX_NAME = 200


@transaction.atomic
def create_workflow(*, project: Project, name: str, drawing: Drawing | None = None, user: Any = None) -> Workflow:
    """A name that is taken gets a number."""
    name, taken = _clean_name(name), set(project.workflows.values_list("name", flat=True))
    numbered = (f"{name[: MAX_NAME - 8]} {number}" for number in count(2))
    workflow = project.workflows.create(name=next(n for n in numbered if n not in taken) if name in taken else name)
    audit.record(project.pk, "changed", f"Created the workflow “{workflow.name}”", by=user)
    if drawing is not None:
        write_draft(workflow=workflow, drawing=drawing, revision=0, base=0, saved_by=user)
    return workflow


def create_from_file(
    *, project: Project, file: WorkflowFile, with_items: bool = True, user: Any = None
) -> tuple[Workflow, list[str]]:
    """Gives the workflow, and what to tell the user. One with problems opens as a draft, to be mended in the editor."""
    workflow = create_workflow(project=project, name=file.spec.name)
    notices = import_file(workflow=workflow, file=file, revision=0, with_items=with_items, user=user)
    if workflow.name != file.spec.name:
        notices.append(f"The project already has “{file.spec.name}”, so this one is called “{workflow.name}”.")
    with suppress(InvalidWorkflow):
        save_draft_as_version(workflow=workflow, revision=1, base=0, saved_by=user)
    return workflow, notices


def import_file(
    *, workflow: Workflow, file: WorkflowFile, revision: int, with_items: bool = True, user: Any = None
) -> list[str]:
    """Replaces the draft, and gives what to tell the user."""
    replace_draft(workflow=workflow, spec=file.spec, revision=revision, saved_by=user)
    notices = list(file.notices)
    if with_items and file.items:
        items = f"{len(file.items):,} {'item' if len(file.items) == 1 else 'items'}"
        if live_items(workflow.project_id).exists():
            notices.append(f"Left out the {items} that came with it, because the project has its own.")
        else:
            add_items(project=workflow.project, rows=file.items)
            notices.append(f"Added the {items} that came with it to the project.")
    return notices


@transaction.atomic
def rename_workflow(*, workflow: Workflow, name: str) -> None:
    name = _clean_name(name)
    _require_idle(workflow)
    if workflow.project.workflows.filter(name=name).exclude(pk=workflow.pk).exists():
        raise Refusal(f"The project already has a workflow called “{name}”. Choose another name.")
    audit.record(workflow.project_id, "changed", f"Renamed the workflow “{workflow.name}” to “{name}”")
    workflow.name = name
    workflow.save(update_fields=["name"])


def deletion_cost(workflow: Workflow) -> dict[str, int]:
    """What would go with the workflow."""
    return {
        "versions": workflow.versions.count(),
        "runs": workflow.runs.count(),
        "live_answers": workflow.jobs.filter(source="live").aggregate(total=Count("answers"))["total"],
    }


def delete_workflow(*, workflow: Workflow, typed_name: str) -> None:
    if typed_name != workflow.name:
        answers = deletion_cost(workflow)["live_answers"]
        raise Refusal(f"To delete “{workflow.name}” and its live answers ({answers:,}), give its exact name.")
    with transaction.atomic():
        _require_idle(workflow)
        audit.record(workflow.project_id, "changed", f"Deleted the workflow “{workflow.name}”")
        deleting.send(None, instance=workflow)
        workflow.versions.all().delete()  # so that no new live run starts while the rest goes
    remove_gradually(workflow.runs.all())  # first, because their steps hold on to cache entries
    remove_gradually(Workflow.objects.filter(pk=workflow.pk))


def _require_idle(workflow: Workflow) -> None:
    if run := workflow.runs.filter(ended_at=None).first():
        raise Conflict(f"Run {run.pk} of “{workflow.name}” is still active. Cancel it, or wait for it to end.")


def _clean_name(name: str) -> str:
    if not 0 < len(name.strip()) <= MAX_NAME:
        raise Refusal(f"A workflow's name needs 1 to {MAX_NAME} characters.")
    return name.strip()
