"""When the clock is put back, whatever was set by the old time would wait until that time came round again."""

import logging
import sys
import time
from collections import defaultdict
from contextlib import suppress

from django.db import transaction

from runs import clock
from runs.engine import store
from runs.engine.machine import LEASE_SECONDS
from runs.engine.states import State, StepState
from runs.models import Cluster, Run, Step
from runs.sql import from_json, query

logger = logging.getLogger(__name__)

TOLERATED_SECONDS = 2
# Others may yet store a time that they read before the change, and a process trusts its reading for ten seconds.
MENDED_AFTER_SECONDS = (0, 3, 12)


class ClockWatch:
    def __init__(self) -> None:
        self._latest: float | None = None
        self._mend_at: list[float] = []

    def look(self) -> None:
        """Call this once a second."""
        latest, now = self._latest or _time_of_last_event(), clock.now()
        if latest - now > TOLERATED_SECONDS:
            logger.warning("The clock has gone back by %.0f s. Leases and waits are brought forward.", latest - now)
            self._mend_at = [time.monotonic() + seconds for seconds in MENDED_AFTER_SECONDS]
        self._latest = now
        if self._mend_at and time.monotonic() >= self._mend_at[0]:
            mend()
            del self._mend_at[0]


def mend() -> None:
    with transaction.atomic():
        now = clock.now()
        clock.no_later_than(now + LEASE_SECONDS, Step.objects.filter(state=State.RUNNING), "due_at")
        clock.no_later_than(now, Step.objects.filter(state__in=(State.RUNNING, State.READY)), "started_at")
        clock.no_later_than(now, Run.objects.all(), "ready_since")
        clock.no_later_than(clock.moment(), Cluster.objects.all(), "seen_at")
        clock.went_back.send(None, now=now)
    timed = defaultdict(list)
    for run_id, number in store.due_steps(sys.maxsize):
        timed[run_id].append(number)
    for run_id, numbers in timed.items():
        with suppress(store.RunIsGone), store.changing(run_id) as (machine, steps):
            steps.load(numbers)
            for step in [steps[number] for number in numbers if steps[number].state == State.WAITING]:
                if _brought_forward(step, machine.now):
                    machine.changed.add(step.number)


def _brought_forward(step: StepState, now: float) -> bool:
    """A wait that began in the future begins now, so it is never shorter than was asked."""
    if step.mid_attempt:  # its block works out again what it waits for
        step.started_at, step.due_at = min(step.started_at or now, now), now
    elif step.due_at and step.ended_at and step.ended_at > now:  # the pause before a retry
        step.due_at, step.ended_at = now + step.due_at - step.ended_at, now
    else:
        return False
    return True


def _time_of_last_event() -> float:
    """The clock may have been put back while no server ran."""
    found = query("SELECT data FROM runs_event ORDER BY id DESC LIMIT 1")
    return float(from_json(found[0][0]).get("at", 0)) if found else 0
