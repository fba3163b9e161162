"""Thinning out old runs: their events go, and the intermediate outputs that can be computed again.

A run that has no events left has been thinned, so each is looked at once.
"""

from collections import defaultdict
from collections.abc import Collection
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from runs import clock
from runs.engine.frozen import load_plan
from runs.engine.states import ERASED, REMOVED, State
from runs.models import CacheEntry, Event, Run, Source, Step
from runs.outputs import save_value
from workflows import audit
from workflows.blocks.base import BlockType
from workflows.errors import Refusal
from workflows.models import Setting
from workflows.values import batches

SETTING = "retention days"
DAYS = range(1, 36_501)
PER_COMMIT = 200
EVENTS_PER_COMMIT = 2000
ANALYSIS = "Analysis"  # the category of the blocks whose numbers go into a paper
_DONE = (State.FINISHED, State.SKIPPED)


@dataclass
class Thinned:
    runs: int = 0
    outputs: int = 0
    events: int = 0

    def __str__(self) -> str:
        outputs, events, runs = (
            f"{count:,} {name}{'s' * (count != 1)}"
            for count, name in ((self.outputs, "intermediate output"), (self.events, "event"), (self.runs, "run"))
        )
        return f"{outputs} and {events} of {runs}"


def kept_days() -> int | None:
    value = Setting.objects.filter(name=SETTING).values_list("value", flat=True).first()
    return int(value) if value else None


@transaction.atomic
def keep_for(days: int | None) -> None:
    """None keeps everything."""
    if days is not None:
        _check(days)
    Setting.objects.update_or_create(name=SETTING, defaults={"value": str(days or "")})
    audit.record(None, "changed", f"Set retention to {days} days" if days else "Switched retention off")


def describe() -> str:
    if not (days := kept_days()):
        return "Retention is off: everything is kept."
    return f"Runs lose their events and intermediate outputs {days:,} day{'s' * (days != 1)} after they end."


def thin(days: int, *, dry_run: bool = False) -> Thinned:
    """`housekeeping.remove_unused_outputs` then frees the data, unless something else holds the same."""
    _check(days)
    before, thinned, counted = clock.moment() - timedelta(days=days), Thinned(), set[int]()
    untouched = _old_runs(before).filter(Exists(Event.objects.filter(run=OuterRef("pk"))))
    for run_id, workflow_id, graph in list(untouched.order_by("pk").values_list("pk", "workflow_id", "graph_id")):
        steps = Step.objects.filter(run_id=run_id, entry__isnull=False, entry__former_outputs__isnull=True)
        entries = [entry for number, entry in steps.values_list("number", "entry_id") if number in _spare(graph)]
        for some in batches(entries, PER_COMMIT):
            with nullcontext() if dry_run else transaction.atomic():
                # A running step may have found one of the workflow's entries, and not yet have said so.
                if not dry_run and Step.objects.filter(state=State.RUNNING, run__workflow_id=workflow_id).exists():
                    break
                unused = [each for each in _unused(some, before) if each.pk not in counted]
                thinned.outputs += len(unused)
                counted.update(each.pk for each in unused) if dry_run else _remove(unused)
        else:
            thinned.runs += 1
            thinned.events += Event.objects.filter(run_id=run_id).count() if dry_run else _remove_events(run_id, before)
    if not dry_run and (thinned.runs or thinned.outputs):
        audit.record(None, "changed", f"Retention removed {thinned}")
    return thinned


def _check(days: int) -> None:
    if days not in DAYS:
        raise Refusal(f"The number of days must be from {DAYS[0]} to {DAYS[-1]:,}.")


def _old_runs(before: datetime) -> QuerySet[Run]:
    """A parent that may yet be retried reads its sub-workflow's outputs. A bundle's are its only record."""
    is_settled = Q(root=None) | Q(root__state=State.FINISHED, root__ended_at__lt=before)
    return Run.objects.filter(is_settled, ended_at__lt=before).exclude(source=Source.BUNDLE)


@lru_cache(maxsize=64)
def _spare(graph_hash: str) -> frozenset[int]:
    """Not answers or other effects, nor what those were given, nor products, nor the run's results."""
    plan = load_plan(graph_hash)
    return frozenset(
        node.number
        for node in plan.nodes
        if node.pure
        and not node.block.produces
        and plan.types.get(node.block.type, BlockType).category != ANALYSIS
        and node.children
        and all(plan.nodes[child].pure for child in node.children)
    )


def _unused(entries: Collection[int], before: datetime) -> list[CacheEntry]:
    """Runs share entries, so every run that has one must be old, and able to spare it."""
    holders = Step.objects.filter(entry__in=entries)
    run_ids = holders.values("run_id")
    old = dict(_old_runs(before).filter(pk__in=run_ids).values_list("pk", "graph_id"))
    unfinished = defaultdict(set)
    stopped = Run.objects.filter(pk__in=run_ids).exclude(state=State.FINISHED)
    for run_id, number in Step.objects.filter(run__in=stopped).exclude(state__in=_DONE).values_list("run_id", "number"):
        unfinished[run_id].add(number)
    needed = {
        entry
        for entry, run_id, number in holders.values_list("entry_id", "run_id", "number")
        if run_id not in old
        or number not in _spare(old[run_id])
        or not unfinished[run_id].isdisjoint(load_plan(old[run_id]).nodes[number].children)
    }
    found = CacheEntry.objects.filter(pk__in=set(entries) - needed, former_outputs__isnull=True)
    return [entry for entry in found if all(value_hash != ERASED.hash for _, value_hash in entry.outputs)]


def _remove(entries: list[CacheEntry]) -> None:
    if entries:
        save_value(REMOVED)
    for entry in entries:
        notes = [(port, value_hash and REMOVED.hash) for port, value_hash in entry.outputs]
        entry.key, entry.former_outputs, entry.outputs = "", entry.outputs, notes
    CacheEntry.objects.bulk_update(entries, ["key", "outputs", "former_outputs"])


def _remove_events(run_id: int, before: datetime) -> int:
    """A page that misses them is sent a snapshot."""
    events, count = Event.objects.filter(run__in=_old_runs(before).filter(pk=run_id)), 0
    while removed := Event.objects.filter(pk__in=events.values("pk")[:EVENTS_PER_COMMIT]).delete()[0]:
        count += removed
    return count
