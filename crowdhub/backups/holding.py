"""A restored database does not know what happened after its backup, so nothing in it may act by itself."""

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from crowdhub import agreement
from crowdhub.backups import upgrading
from runs import services
from runs.connections.holds import hold_effects
from runs.crowd.models import Posting
from runs.crowd.platforms.registry import platforms
from runs.engine.frozen import load_plan
from runs.engine.plan import Plan
from runs.engine.states import State
from runs.models import Cluster, Run, Source
from runs.schedules.models import Firing, Schedule
from runs.schedules.times import Timetable
from workflows import audit

AHEAD = (State.NOT_STARTED, State.READY, State.WAITING, State.RUNNING)
ACCESS_IS_OLD = (
    "Accounts, passwords, roles, API tokens and invitations are as they were then. Withdraw again any that were"
    " withdrawn since, before you open the server to others."
)


def prepare(taken_at: str) -> list[str]:
    upgrading.migrate()
    return hold_restored(taken_at)


@transaction.atomic
def hold_restored(taken_at: str) -> list[str]:
    """Gives what a person should know, which the audit log keeps as well."""
    Cluster.objects.all().delete()
    agreement.adopt_key()
    hold_effects(f"Restored from a backup of {taken_at}.")
    audit.record(None, "changed", f"Restored the backup of {taken_at}")
    notes = []
    for run in Run.objects.filter(source=Source.LIVE, ended_at=None).order_by("pk"):
        plan = load_plan(run.graph_id)
        for label in _labels_ahead(run):
            if _may_have_acted(run, plan, label) and label in _labels_ahead(run, label):
                services.suspend_run(run, label)
                notes.append(
                    f"“{label}” in run {run.pk} is suspended, since it may have acted or spent after the backup."
                    " Check, then resume or skip it."
                )
                audit.record(run.project_id, "changed", notes[-1])
    return notes + _pass_over_scheduled_times() + [ACCESS_IS_OLD] * User.objects.exists()


def _labels_ahead(run: Run, label: str | None = None) -> list[str]:
    steps = run.steps.filter(state__in=AHEAD, held=False, **({"label": label} if label else {}))
    return list(dict.fromkeys(steps.order_by("number").values_list("label", flat=True)))


def _may_have_acted(run: Run, plan: Plan, label: str) -> bool:
    """In a way that reconciling with the platforms cannot find out."""
    node = plan.last_step(label)
    if node.block.type == "workflow":  # a round that it has begun is a run, which is judged by itself
        return run.rounds.filter(label=label).count() < int(node.block.params.get("max_rounds", 1))
    if node.block.type != "do":
        return not plan.may_repeat(node)
    platform = platforms().get(node.block.params.get("platform", "link"))
    if platform is None or not platform.asks_people:
        return True
    is_up = Posting.objects.filter(order__run=run, order__label=label, state=Posting.State.UP).exists()
    return platform.overrides("publish") and not is_up


def _pass_over_scheduled_times() -> list[str]:
    now, notes = timezone.now(), []
    for schedule in Schedule.objects.filter(next_at__lte=now, source=Source.LIVE).select_related("workflow"):
        reason = "Passed over, with any others before the restore: it may have run after the backup was taken."
        schedule.firings.create(due_at=schedule.next_at or now, outcome=Firing.Outcome.SKIPPED, reason=reason)
        schedule.next_at = next(Timetable(schedule.cron, schedule.time_zone).after(now), None)
        schedule.save(update_fields=["next_at"])
        notes.append(f"A schedule of “{schedule.workflow.name}” has been due since the backup. It will not catch up.")
    return notes
