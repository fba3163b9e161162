"""One worker's spell of work on one run.

The worker claims ready steps, runs them with no transaction open, then commits their outcomes and its next claims
together. Quick steps with no outside effect share a commit. A watcher thread looks after any step that proves slow:
it commits what is done, gives back the rest, renews the lease, and stops the step on a cancel or timeout.
"""

import logging
import os
import signal
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass

from django.db import connection

from runs import clock
from runs.engine import queues, store
from runs.engine.calls import call_workers
from runs.engine.execution import Executor
from runs.engine.frozen import load_plan
from runs.engine.lookahead import LookAhead
from runs.engine.machine import Machine, port_output, timed_out
from runs.engine.states import ENDED, Claim, Outcome, State
from runs.log_context import about
from runs.models import Run
from runs.outages import patiently
from runs.sql import Outage
from runs.stopping import is_stopping
from workflows.blocks.base import Log

logger = logging.getLogger(__name__)

BATCH_SECONDS = 0.04  # of work between two commits
SLOW_SECONDS = 0.02  # for one step, after which others no longer wait behind it
BATCH_STEPS = 100
SLICE_SECONDS = 0.25  # after which other runs with ready steps get their turn
CHECK_SECONDS = 0.1
RENEW_SECONDS = 2
LOG_SECONDS = 0.25
OWN_TIMEOUT_SECONDS = 0.5  # for a block to report its own timeout, with the line that it had reached
STUCK_SECONDS = 5


class Interrupted(BaseException):
    """Not an Exception, so that a block's own error handling cannot swallow it."""


@dataclass(slots=True)
class UnderWay:
    outcome: Outcome
    log: Log
    began: float  # monotonic, like the two below
    renewed: float | None = None
    stopped: float | None = None
    streamed: int = 0  # characters of the log
    in_block: bool = False


class Shift:
    def __init__(self, run: Run, *, queue: str, worker: str) -> None:
        self._run, self._run_id, self._queue, self._worker = run, run.pk, queue, worker
        self._plan = load_plan(run.graph_id)
        self._look_ahead = LookAhead(self._plan)
        self._executor = Executor(run, self._plan)
        self._lock = threading.Lock()  # over the three below
        self._held: deque[Claim] = deque()
        self._current: UnderWay | None = None
        self._done: list[Outcome] = []
        self._over = threading.Event()
        self._committed_at = self._slice_began = time.monotonic()
        self._called_at = 0.0

    def work(self) -> None:
        """Call this on the main thread, which is the one that signals interrupt."""
        signal.signal(signal.SIGUSR1, self._raise_if_stopped)
        watcher = threading.Thread(target=self._watch, daemon=True)
        watcher.start()
        try:
            self._commit(claims=1)
            while current := self._begin_next():
                with about(run=self._run_id, step=self._plan.nodes[current.outcome.claim.number].label):
                    self._attempt(current)
                self._put_by(current.outcome)
        finally:
            self._over.set()
            watcher.join()
            self._look_ahead.stop()
            signal.signal(signal.SIGUSR1, signal.SIG_IGN)

    def _begin_next(self) -> UnderWay | None:
        with self._lock:
            if self._held:
                claim = self._held.popleft()
                self._current = UnderWay(Outcome(claim, clock.now()), Log(claim.log), time.monotonic())
            return self._current

    def _attempt(self, current: UnderWay) -> None:
        try:
            try:
                current.in_block = True
                self._executor.execute(current.outcome, current.log)
            finally:
                current.in_block = False
        except Interrupted:
            connection.close()  # it may have been left in the middle of a transaction
        current.outcome.ended_at = clock.now()
        if current.stopped:
            self._mark_timed_out(current.outcome)

    def _mark_timed_out(self, outcome: Outcome) -> None:
        # The other reason to stop a step is a lost claim, and then the outcome is rejected whatever it says.
        outcome.state, outcome.error = State.FAILED, timed_out(self._plan.nodes[outcome.claim.number].timeout or 0)

    def _raise_if_stopped(self, *_: object) -> None:
        if (current := self._current) and current.stopped and current.in_block:
            current.in_block = False
            raise Interrupted

    def _put_by(self, outcome: Outcome) -> None:
        with self._lock:
            assert self._current
            quick = self._current.renewed is None
            self._current = None
            self._done.append(outcome)
            spent = time.monotonic() - self._committed_at
            if quick and spent < BATCH_SECONDS:
                self._follow(outcome)
                if self._held:
                    return
            fitting = int(len(self._done) * BATCH_SECONDS / spent) if quick else 1
            self._commit(claims=0 if self._others_are_due() else max(1, min(fitting, BATCH_STEPS)))

    def _follow(self, outcome: Outcome) -> None:
        node = self._plan.nodes[outcome.claim.number]
        follower = self._plan.follower(node)
        if follower is None or outcome.claim.alone or outcome.state != State.FINISHED:
            return
        if any(port_output(outcome.outputs, port) for port in node.children[follower.number]):
            self._held.append(Claim(follower.number, fence=None))

    def _others_are_due(self) -> bool:
        if time.monotonic() - self._slice_began < SLICE_SECONDS:
            return False
        self._slice_began = time.monotonic()
        return patiently(lambda: queues.next_turn(other_than=(self._run_id, self._queue))) is not None

    def _commit(self, *, claims: int) -> None:
        """Waits out an outage, which thus loses no outcome. Fences reject what went in already."""
        patiently(lambda: self._try_to_commit(claims))

    def _try_to_commit(self, claims: int) -> None:
        held = self._held.copy()
        under_way = [self._current.outcome] if self._current else []
        unfenced = [outcome.claim for outcome in (*self._done, *under_way) if outcome.claim.fence is None]
        try:
            machine = self._store(claims)
        except Outage:
            self._held = held
            for claim in unfenced:
                claim.fence = None  # or it would pass for the claim of whoever gets that number next
            raise
        self._carry_on(machine, claims)

    def _store(self, claims: int) -> Machine:
        with store.changing(self._run_id, serving=self._queue) as (machine, steps):
            numbers = [outcome.claim.number for outcome in self._done]
            children = [child for number in numbers for child in self._plan.nodes[number].children]
            steps.load([*numbers, *children, *(claim.number for claim in self._held)])
            for outcome in self._done:
                if outcome.state != State.READY:
                    machine.settle(outcome, self._worker)
                elif machine.confirm(outcome.claim, self._worker):
                    machine.lose(outcome.claim.number, blamed=False)
            for claim in self._held:
                machine.give_back(claim)
            self._held.clear()
            if self._current and machine.confirm(self._current.outcome.claim, self._worker):
                machine.renew(self._current.outcome.claim, str(self._current.log))
            for number in steps.ready(self._plan, self._queue, min(claims, self._room(steps))):
                if self._held and (self._held[0].alone or machine.runs_alone(number)):
                    break
                self._held.append(machine.claim(number, self._worker))
        return machine

    def _carry_on(self, machine: Machine, claims: int) -> None:
        self._executor.trim(machine.finished, self._done)
        self._done.clear()
        self._executor.expect(claim.number for claim in self._held)
        if machine.run.state not in ENDED:
            self._look_ahead.after(machine.finished)
        left = machine.run.counts[State.READY]
        if (
            left
            and (self._held or self._current or not claims)
            and (claims <= 1 or time.monotonic() - self._called_at > CHECK_SECONDS)
        ):
            self._called_at = time.monotonic()
            with suppress(Outage):  # the sweeper calls them too
                call_workers(self._queue, left)
        self._committed_at = time.monotonic()

    def _room(self, steps: store.Steps) -> int:
        """Under a limit of the queue or the workflow, steps are claimed singly, since each claim takes a place."""
        if is_stopping():
            return 0
        limits = queues.queue_limits()
        if self._queue not in limits and not self._run.max_running:
            return BATCH_STEPS
        load = queues.Load(except_steps=[step.id for step in steps.values() if step.state != State.RUNNING])
        return min(load.room(self._queue, limits, self._run.workflow_id, self._run.max_running), 1)

    def _watch(self) -> None:
        pause = SLOW_SECONDS
        while not self._over.wait(pause):
            with self._lock:
                current = self._current
                try:
                    if current and time.monotonic() - current.began > SLOW_SECONDS:
                        self._look_after(current)
                except store.RunIsGone:
                    self._stop(current)
                except Outage:
                    pass  # what was not committed is still held, so the next look tries again
                except Exception:
                    logger.exception("Could not renew a lease", extra={"fields": {"run": self._run_id}})
            long_running = current and time.monotonic() - current.began > 1
            pause = CHECK_SECONDS if long_running else SLOW_SECONDS
        connection.close()

    def _look_after(self, current: UnderWay) -> None:
        now, claim = time.monotonic(), current.outcome.claim
        if current.renewed is None and not (self._done or self._held):
            current.renewed = now
        logged = len(str(current.log))
        interval = RENEW_SECONDS if logged == current.streamed else LOG_SECONDS
        if current.renewed is None or now - current.renewed > interval:
            with suppress(Outage):  # the step's timeout holds all the same
                self._try_to_commit(claims=0)
                current.renewed, current.streamed = now, logged
        timeout = self._plan.nodes[claim.number].timeout
        if current.stopped and now - current.stopped > STUCK_SECONDS:
            self._abandon_process(current)
        overdue = timeout and now - current.began > timeout + OWN_TIMEOUT_SECONDS
        if overdue or (
            now - current.began > CHECK_SECONDS and not store.holds(self._run_id, claim.number, claim.fence)
        ):
            self._stop(current)

    def _stop(self, current: UnderWay | None) -> None:
        if current and current.in_block:
            current.stopped = current.stopped or time.monotonic()
            if block := self._executor.block:
                block.interrupt()
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGUSR1)

    def _abandon_process(self, current: UnderWay) -> None:
        """The block is stuck in native code, where no signal reaches it. django-q starts another worker."""
        self._mark_timed_out(current.outcome)
        self._done.append(current.outcome)
        try:
            self._commit(claims=0)
        finally:
            os._exit(1)
