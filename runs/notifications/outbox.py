"""From the engine's news to notifications. Only `record` runs in the engine's transaction."""

from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.text import Truncator

from runs import clock
from runs.engine.states import News, State
from runs.models import Run
from runs.notifications.models import Delivery, Kind, OutboxEntry
from runs.notifications.telling import Audience
from runs.sql import query, to_json

HOLD_SECONDS = 3  # a block's failure waits this long, to be told with its run's if that follows
RUNS_PER_COMMIT = 10
BLOCKS_NAMED = 5
MOST_BLOCK_FAILURES = 10  # notifications for one run
MAX_DETAIL = 300

TITLES: dict[str, str] = {
    Kind.STARTED: "Run {} started",
    Kind.FINISHED: "Run {} finished",
    Kind.FAILED: "Run {} failed",
    Kind.BLOCK_FAILED: "A block failed in run {}",
    Kind.CANCELLED: "Run {} was cancelled",
    Kind.NEEDS_PERSON: "Run {} waits for a person",
}

_RECORD = (
    "INSERT INTO notifications_outboxentry (run_id, news, created_at, due_at) SELECT id, %s, %s, %s FROM runs_run"
    " WHERE id = %s AND source = 'live' AND (parent_id IS NULL OR %s)"
)


def record(*, run_id: int, news: list[News], **_: Any) -> None:
    now, kinds = clock.now(), {each.kind for each in news}
    due_at = now + HOLD_SECONDS if kinds == {"block_failed"} else now
    text = to_json([(kind, label, detail[: MAX_DETAIL + 1]) for kind, label, detail in news])
    query(_RECORD, text, now, due_at, run_id, "needs_person" in kinds)


def bring_forward(*, now: float, **_: Any) -> None:
    clock.no_later_than(now, OutboxEntry.objects.all(), "due_at")
    clock.no_later_than(timezone.now(), Delivery.objects.filter(attempts=0), "due_at")


def has_due_news() -> bool:
    return bool(query("SELECT 1 FROM notifications_outboxentry WHERE due_at <= %s LIMIT 1", clock.now()))


def tell_some(*, hold: bool = True) -> bool:
    """Tells the news of a few runs, and gives whether there was any. Without `hold`, nothing waits for what follows."""
    now = clock.now() + (0 if hold else HOLD_SECONDS)
    due = OutboxEntry.objects.filter(due_at__lte=now).order_by("pk")
    if not (run_ids := set(due.values_list("run_id", flat=True)[:RUNS_PER_COMMIT])):
        return False
    with transaction.atomic():  # writers take turns, so each entry is read here by one server only
        entries = defaultdict(list)
        for entry in OutboxEntry.objects.filter(run__in=run_ids).order_by("pk"):
            entries[entry.run_id].append(entry)
        audiences: dict[int, Audience] = {}
        for run in Run.objects.filter(pk__in=entries).select_related("workflow", "project").order_by("pk"):
            if run.project_id not in audiences:
                audiences[run.project_id] = Audience(run.project)
            last = max((entry.pk for entry in entries[run.pk] if entry.due_at <= now), default=0)
            _tell(run, [entry for entry in entries[run.pk] if entry.pk <= last], audiences[run.project_id])
            OutboxEntry.objects.filter(run=run, pk__lte=last).delete()
    return True


def _tell(run: Run, entries: list[OutboxEntry], audience: Audience) -> None:
    """Blocks that fail or wait together share a notification, and a failed run's takes in its blocks' failures."""
    told: list[tuple[str, float, list[News]]] = []
    gathering: dict[str, list[News]] = {}
    for entry in entries:
        for news in map(News._make, entry.news):
            if run.parent_id and news.kind != Kind.NEEDS_PERSON:
                continue
            if news.kind == Kind.FAILED:
                failures = gathering.pop(Kind.BLOCK_FAILED, [])
                told.append((news.kind, entry.created_at, failures.copy()))
                failures.clear()
            elif not news.label:
                told.append((news.kind, entry.created_at, []))
            elif news.kind in gathering:
                gathering[news.kind].append(news)
            else:
                gathering[news.kind] = [news]
                told.append((news.kind, entry.created_at, gathering[news.kind]))
    for kind, at, blocks in told:
        if kind == Kind.BLOCK_FAILED and (
            not blocks or run.notifications.filter(kind=kind).count() >= MOST_BLOCK_FAILURES
        ):
            continue
        audience.notify(
            kind=kind,
            title=TITLES[kind].format(run.pk),
            workflow=run.workflow,
            body=_name_failed(run) if kind == Kind.FAILED and not blocks else _describe(blocks),
            path=run.get_absolute_url(),
            run=run,
            at=datetime.fromtimestamp(at, UTC),
        )


def _describe(blocks: list[News]) -> str:
    lines = [f"“{each.label}”: {Truncator(each.detail).chars(MAX_DETAIL)}" for each in blocks[:BLOCKS_NAMED]]
    if len(blocks) > BLOCKS_NAMED:
        lines.append(f"And {len(blocks) - BLOCKS_NAMED:,} more.")
    return "\n".join(lines)


def _name_failed(run: Run) -> str:
    """Their errors have been told already."""
    failed = run.steps.filter(state=State.FAILED).order_by("number").values_list("label", flat=True)[:BLOCKS_NAMED]
    names = ", ".join(f"“{label}”" for label in failed)
    return f"Its other blocks have gone as far as they can without {names}." if names else ""
