"""Saving, stopping and deleting schedules. Pages, the API and admin all come here."""

from typing import Any

from django.db import transaction
from django.db.models import F, OuterRef, QuerySet, Subquery
from django.utils import timezone

from runs.models import Source
from runs.money.budgets import set_budget
from runs.money.models import Scope
from runs.notifications.models import Kind
from runs.notifications.telling import Audience
from runs.schedules import budget
from runs.schedules.models import Firing, Schedule
from runs.schedules.times import Timetable
from runs.services import RunOptions
from workflows import audit
from workflows.access import require_role, role_in
from workflows.errors import Conflict, Refusal
from workflows.expansion import parameter_values
from workflows.models import Role
from workflows.versions import latest_version, spec_of

MOST_PER_PROJECT = 500


def save_schedule(schedule: Schedule, *, by: Any, money_budget: str | None = None, **fields: Any) -> Schedule:
    """Adds or changes one. Whoever saves it becomes its author, and its next time is counted from now."""
    project_id = schedule.workflow.project_id
    require_role(project_id, by, Role.EDITOR)
    version = latest_version(schedule.workflow)
    spec, had = spec_of(version), budget.money_budget(schedule)
    wanted = had if money_budget is None else money_budget
    if fields.get("is_on", schedule.is_on) and fields.get("source", schedule.source) == Source.LIVE:
        options = RunOptions(parameters=fields.get("parameters", schedule.parameters))
        wanted = budget.require_money(budget.quote_firing(schedule, version, options), wanted)
    with transaction.atomic():
        now = since = timezone.now()
        if schedule.pk:
            schedule.refresh_from_db()
            if schedule.next_at and schedule.next_at <= now:
                reason = "The schedule was changed before this time could fire."
                schedule.firings.create(due_at=schedule.next_at, outcome=Firing.Outcome.SKIPPED, reason=reason)
            if last := schedule.firings.first():
                since = max(now, last.due_at)  # the server's clock may have been put back
        elif Schedule.objects.filter(workflow__project_id=project_id).count() >= MOST_PER_PROJECT:
            raise Refusal(f"A project has at most {MOST_PER_PROJECT} schedules. Delete one first.")
        for name, value in fields.items():
            setattr(schedule, name, value)
        timetable = Timetable(schedule.cron, schedule.time_zone)
        first = timetable.upcoming(since)[0]
        # Switching off must work even where the workflow has changed under the schedule.
        if schedule.is_on or "parameters" in fields:
            values = parameter_values(spec, schedule.parameters)
            schedule.parameters = {name: values[name] for name in schedule.parameters}
        if schedule.is_on:
            budget.require_budget(schedule, version)
        schedule.cron, schedule.next_at = timetable.cron, first if schedule.is_on else None
        schedule.author, schedule.stopped_because, schedule.last_complaint = by, "", ""
        schedule.revision += 1
        schedule.save()
        if wanted != had:
            set_budget(project_id=project_id, scope=Scope.SCHEDULE, owner_id=schedule.pk, text=wanted, by=by)
        when = schedule.cron if schedule.is_on else "switched off"
        what = f"Saved schedule {schedule.pk} of “{schedule.workflow}”: {when}"
        audit.record(project_id, "changed", what, by=by)
    return schedule


@transaction.atomic
def delete_schedule(schedule: Schedule, *, by: Any) -> None:
    require_role(schedule.workflow.project_id, by, Role.EDITOR)
    if run := schedule.active_runs().filter(source=Source.LIVE).first():  # which the budget must still bind
        raise Conflict(f"Run {run.pk} of this schedule is still active. Cancel it, or switch the schedule off.")
    audit.record(schedule.workflow.project_id, "changed", f"Deleted schedule {schedule.pk}", by=by)
    schedule.delete()


def with_last_firing(schedules: QuerySet[Schedule]) -> QuerySet[Schedule]:
    last = Firing.objects.filter(schedule=OuterRef("pk")).order_by("-due_at").values("outcome")[:1]
    return schedules.select_related("workflow", "author").annotate(last_outcome=Subquery(last))


def stop_if_unauthorised(schedule: Schedule) -> str:
    """Call it inside a transaction. Gives the reason, where it did stop the schedule."""
    author = schedule.author
    if author and (role_in(schedule.workflow.project_id, author) or 0) >= Role.EDITOR:
        return ""
    name = f", {author.get_username()}," if author else ""
    reason = f"Its author{name} is no longer an editor of the project. An editor can switch it on again."
    Schedule.objects.filter(pk=schedule.pk).update(
        is_on=False, next_at=None, stopped_because=reason, revision=F("revision") + 1
    )
    tell(schedule, "has stopped", reason)
    return reason


def membership_changed(*, instance: Any, **_: Any) -> None:
    def check() -> None:
        theirs = Schedule.objects.filter(
            is_on=True,
            author=instance.user_id,
            workflow__project=instance.project_id,
            workflow__project__is_deleted=False,
        )
        with transaction.atomic():
            for schedule in theirs:
                stop_if_unauthorised(schedule)

    transaction.on_commit(check)  # the whole project may be on its way out


def tell(schedule: Schedule, what: str, reason: str) -> None:
    Audience(schedule.workflow.project).notify(
        kind=Kind.SCHEDULE,
        title=f"{schedule} {what}",
        workflow=schedule.workflow,
        body=reason,
        path=schedule.get_absolute_url(),
    )
