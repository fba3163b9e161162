"""Starting the runs that are due."""

import logging
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import takewhile

from django.db import OperationalError, transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.text import Truncator

from runs.connections.holds import effects_are_held
from runs.models import Run, Source
from runs.schedules import budget, services
from runs.schedules.models import Firing, Schedule
from runs.schedules.times import Timetable
from runs.services import RunOptions, launch, prepare_run
from workflows.errors import Refusal
from workflows.versions import latest_version

logger = logging.getLogger(__name__)

MOST_LATE = timedelta(hours=1)
MAX_REASON = 1000
Outcome = Firing.Outcome


@dataclass
class Prepared:
    """A due schedule, with the slow work done and nothing decided."""

    schedule: Schedule
    due_at: datetime | None  # None where every time that has come is too long ago
    next_at: datetime | None
    run: Run | None = None
    spends: bool = False
    currencies: set[str] = field(default_factory=set)  # that it spends
    refusal: str = ""


def due_schedules(now: datetime, sources: Collection[str]) -> QuerySet[Schedule]:
    due = Schedule.objects.filter(next_at__lte=now, source__in=sources, workflow__project__is_deleted=False)
    return due.exclude(source=Source.LIVE) if effects_are_held() else due


def has_work(sources: Collection[str] = Source.values) -> bool:
    return due_schedules(timezone.now(), sources).exists()


def work(now: datetime | None = None, sources: Collection[str] = Source.values) -> None:
    now = now or timezone.now()
    due = due_schedules(now, sources).select_related("workflow__project", "author")
    for project_id in set(due.values_list("workflow__project_id", flat=True)):
        fire([prepare(schedule, now) for schedule in due.filter(workflow__project=project_id)])


def prepare(schedule: Schedule, now: datetime) -> Prepared:
    assert schedule.next_at
    timetable = Timetable(schedule.cron, schedule.time_zone)
    earliest = max(schedule.next_at, now - MOST_LATE) - timedelta(seconds=1)
    due_at = max(takewhile(lambda time: time <= now, timetable.after(earliest)), default=None)
    prepared = Prepared(schedule, due_at, next(timetable.after(now), None))
    if due_at is None:
        return prepared
    options = RunOptions(
        simulate=schedule.source == Source.SIMULATED,
        date=due_at.astimezone(timetable.zone).date() + timedelta(days=schedule.date_offset),
        parameters=schedule.parameters,
    )
    try:
        version = latest_version(schedule.workflow)
        budget.require_budget(schedule, version)
        prepared.spends = budget.spends(schedule, version)
        if schedule.source == Source.LIVE:
            quote = budget.quote_firing(schedule, version, options)
            budget.require_money(quote, budget.money_budget(schedule))
            prepared.currencies = quote.currencies
        prepared.run = prepare_run(
            workflow=schedule.workflow, options=options, version=version, started_by=schedule.author
        )
    except Refusal as refusal:
        prepared.refusal = Truncator(str(refusal)).chars(MAX_REASON)
    except OperationalError:
        raise  # the database is busy, so the time is still due
    except Exception:  # such as a plug-in's fault, which must not keep other schedules from firing
        logger.exception("%s could not be prepared.", schedule)
        prepared.refusal = "The run could not be prepared. The server's log has the error."
    return prepared


@transaction.atomic
def fire(batch: list[Prepared]) -> None:
    """A project's due runs launch together, so that none takes a product from a run that another replaces."""
    firings = [firing for prepared in batch if _claim(prepared) for firing in _decide(prepared)]
    launch([firing.run for firing in firings if firing.run])
    Firing.objects.bulk_create(firings)


def _claim(prepared: Prepared) -> bool:
    """Of several servers, only the first finds the schedule as it was read."""
    schedule = prepared.schedule
    as_read = Schedule.objects.filter(pk=schedule.pk, next_at=schedule.next_at, revision=schedule.revision)
    return bool(as_read.update(next_at=prepared.next_at))


def _decide(prepared: Prepared) -> list[Firing]:
    schedule, firings = prepared.schedule, []
    assert schedule.next_at
    if prepared.due_at != schedule.next_at:
        until = Timetable(schedule.cron, schedule.time_zone).spell(prepared.due_at or timezone.now())
        reason = f"Missed, with any others before {until}: no server was running, or outside effects were held."
        firings.append(Firing(schedule=schedule, due_at=schedule.next_at, outcome=Outcome.SKIPPED, reason=reason))
    if prepared.due_at:
        outcome, reason = _judge(prepared)
        run = prepared.run if outcome == Outcome.STARTED else None
        firings.append(Firing(schedule=schedule, due_at=prepared.due_at, outcome=outcome, reason=reason, run=run))
    return firings


def _judge(prepared: Prepared) -> tuple[str, str]:
    schedule = prepared.schedule
    if reason := services.stop_if_unauthorised(schedule):
        return Outcome.REFUSED, reason
    if prepared.refusal:
        if _is_news(schedule, prepared.refusal):
            services.tell(schedule, "could not start its run", prepared.refusal)
        return Outcome.REFUSED, prepared.refusal
    if prepared.spends and (
        reason := budget.why_exhausted(schedule) or budget.why_out_of_money(schedule, prepared.currencies)
    ):
        if _is_news(schedule, "Out of budget."):
            services.tell(schedule, "is out of budget", reason)
        return Outcome.SKIPPED, reason
    if not schedule.allow_overlap and (active := schedule.active_runs().first()):
        return Outcome.SKIPPED, f"Run {active.pk} was still active."
    if schedule.last_complaint:
        Schedule.objects.filter(pk=schedule.pk).update(last_complaint="")
    return Outcome.STARTED, ""


def _is_news(schedule: Schedule, complaint: str) -> bool:
    unheard = Schedule.objects.filter(pk=schedule.pk).exclude(last_complaint=complaint)
    return bool(unheard.update(last_complaint=complaint))
