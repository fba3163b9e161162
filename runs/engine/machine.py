"""Every transition of a run and its steps. Plain Python: the store loads the rows, and saves those that changed."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from runs.engine.plan import Plan
from runs.engine.states import (
    ENDED,
    Bound,
    Claim,
    EndedAttempt,
    Failure,
    News,
    Outcome,
    Outputs,
    RunState,
    State,
    StepState,
    failure,
)
from workflows.blocks.base import BlockType, Wait

LEASE_SECONDS = 10
MAX_LOSSES = 3
MAX_RETRY_DELAY = 24 * 3600


def port_output(outputs: Mapping[str, Any], port: str) -> Any:
    return outputs.get(port) if port else next(iter(outputs.values()), None)


def timed_out(seconds: float) -> Failure:
    return failure(f"The block timed out after {seconds:g} s. Raise its `timeout`, or give it less to do.")


class Machine:
    def __init__(self, plan: Plan, run: RunState, steps: Mapping[int, StepState], now: float) -> None:
        self.plan, self.run, self.steps, self.now = plan, run, steps, now
        self.changed: set[int] = set()
        self.visibly_changed: set[int] = set()
        self.readied: set[int] = set()
        self.at_gate: set[int] = set()  # for the store to look up their products
        self.finished: dict[int, Outcome] = {}
        self.stopped: list[int] = []  # failed for good, cancelled, skipped or suspended
        self.attempts: list[EndedAttempt] = []
        self.news: list[News] = []

    def begin(self) -> None:
        self.news.append(News("started"))
        for node in self.plan.nodes:
            if not node.parents and self.steps[node.number].state == State.NOT_STARTED:
                self._release(self.steps[node.number])

    def pass_gate(self, number: int, supply: Bound | str) -> None:
        """The step's products are available, or else this is what holds them up."""
        step = self.steps[number]
        if not isinstance(supply, str):
            step.bound = supply
            self._move(step, State.READY)
        elif supply != step.reason:
            step.reason = supply
            self._show(step)

    def conclude(self) -> None:
        """Derive the run's state from its steps'."""
        counts, before = self.run.counts, self.run.state
        order = (State.RUNNING, State.WAITING, State.SUSPENDED, State.CANCELLED, State.FAILED)
        self.run.state = State.RUNNING if counts[State.READY] else next((s for s in order if counts[s]), State.FINISHED)
        self.run.ready_since = (self.run.ready_since or self.now) if counts[State.READY] else None
        if self.run.state != before and self.run.state in ENDED:
            self.news.append(News(self.run.state))

    # What workers do

    def claim(self, number: int, worker: str) -> Claim:
        step = self.steps[number]
        alone, resumes = self.runs_alone(number), step.started_at if step.mid_attempt else None
        self._move(step, State.RUNNING, until=self.now + LEASE_SECONDS)
        if resumes is None:
            step.attempts += 1
            step.started_at, step.ended_at, step.error = self.now, None, None
        step.fence += 1
        step.worker, step.woken = worker, False
        self.run.ready_since = None  # the run goes to the back of the line
        return Claim(number, step.fence, alone, resumes, step.log, step.bound)

    def runs_alone(self, number: int) -> bool:
        step = self.steps[number]
        return step.losses > 0 or step.mid_attempt or not self.plan.nodes[number].pure

    def confirm(self, claim: Claim, worker: str) -> bool:
        """Whether the claim still holds. One that had no fence is stored here."""
        step, parents = self.steps[claim.number], self.plan.nodes[claim.number].parents
        if claim.fence is None and step.state == State.READY and parents[0] in self.finished:
            claim.fence = self.claim(step.number, worker).fence
        return step.state == State.RUNNING and step.fence == claim.fence

    def settle(self, outcome: Outcome, worker: str) -> None:
        if not self.confirm(outcome.claim, worker):
            return
        step = self.steps[outcome.claim.number]
        step.log = outcome.log
        if outcome.claim.resumes is None:
            step.started_at = outcome.started_at  # it may have been claimed with others, a little earlier
        if outcome.state == State.WAITING:
            self._wait(step, outcome.wait, first_time=outcome.claim.resumes is None)
        elif outcome.state == State.FAILED:
            self._fail(step, outcome.error)
        else:
            self.finish(outcome)

    def finish(self, outcome: Outcome) -> None:
        step = self.steps[outcome.claim.number]
        self._move(step, State.FINISHED)
        if outcome.reused_entry is None:
            self._end_attempt(step, "finished", at=outcome.ended_at)
        else:
            step.attempts, step.cached, step.entry_id = max(step.attempts - 1, 0), True, outcome.reused_entry
            step.started_at, step.ended_at = outcome.started_at, outcome.ended_at
        aside = self.plan.types.get(self.plan.nodes[step.number].block.type, BlockType).side_ports
        results = [value for port, value in outcome.outputs.items() if value and port not in aside]
        counts = [value.row_count for value in results if value.row_count is not None]
        step.row_count, step.held = sum(counts) if counts else None, False
        self.finished[step.number] = outcome
        self._release_children(step.number, outcome.outputs)

    def give_back(self, claim: Claim) -> None:
        """A step that was claimed with others, and never begun."""
        step = self.steps[claim.number]
        if step.state == State.RUNNING and step.fence == claim.fence:
            step.attempts -= 1
            step.started_at = None
            self._release(step)

    def renew(self, claim: Claim, log: str) -> None:
        step = self.steps[claim.number]
        step.due_at = self.now + LEASE_SECONDS
        self.changed.add(step.number)
        if log != step.log:
            step.log = log
            self._show(step)

    # What the sweeper does

    def lose(self, number: int, *, blamed: bool) -> None:
        """The step's process is gone. That uses up no retry."""
        step = self.steps[number]
        step.losses += blamed
        if not self.plan.may_repeat(self.plan.nodes[number]):
            step.error = failure(
                "Its worker stopped while it ran, so it may or may not have had its effect. Check, then retry or skip "
                "it. To have it run again by itself, set `safe_to_repeat`."
            )
            self._fail_for_good(step)
        elif step.losses < MAX_LOSSES:
            self._release(step)
        else:
            step.error = failure(f"The block took its process down {MAX_LOSSES} times. It may need too much memory.")
            self._fail_for_good(step)
        self._end_attempt(step, "lost")

    def ring(self, number: int) -> None:
        """A waiting step's time has come."""
        step, timeout = self.steps[number], self.plan.nodes[number].timeout
        if timeout and (deadline := self._deadline(step)) and self.now >= deadline:
            self._fail(step, timed_out(timeout))
        else:
            self._release(step)

    # What blocks and people do

    def wake(self, label: str) -> None:
        for step in self._steps_of(label):
            if step.state == State.WAITING and step.mid_attempt:
                self._move(step, State.READY)
            elif step.state == State.RUNNING:
                step.woken = True
                self.changed.add(step.number)

    def report_progress(self, label: str, progress: dict[str, Any]) -> None:
        step = self.steps[self.plan.last_step(label).number]
        if step.state not in ENDED:
            step.progress = progress
            self._show(step)

    def cancel(self) -> None:
        for step in self._steps_of(None):
            if step.state not in ENDED:
                self._cut_short(step, State.CANCELLED)

    def retry(self, label: str | None = None) -> None:
        """Give failed and cancelled steps a fresh start. What has finished stays."""
        for step in self._steps_of(label):
            if step.state in (State.FAILED, State.CANCELLED):
                step.failures, step.losses, step.error, step.started_at, step.ended_at = 0, 0, None, None, None
                step.held, step.bound = False, None
                self._go_on(step)

    def skip(self, label: str) -> None:
        """The block's children go on without it, and read it as an empty table."""
        steps = [step for step in self._steps_of(label) if step.state not in (State.FINISHED, State.SKIPPED)]
        for step in steps:
            self._cut_short(step, State.SKIPPED)
        if steps:
            self._release_children(steps[-1].number, None)

    def suspend(self, label: str | None = None) -> None:
        """A step that is running may finish. No other starts."""
        for step in self._steps_of(label):
            if step.state == State.RUNNING and not step.held:
                step.held = True
                self._show(step)
            elif step.state in (State.NOT_STARTED, State.READY, State.WAITING):
                self._stop(step, State.SUSPENDED)

    def resume(self, label: str | None = None) -> None:
        for step in self._steps_of(label):
            if step.held and step.state not in ENDED:
                step.held = False
                self._show(step)
            if step.state == State.SUSPENDED:
                self._go_on(step)

    # The moves that those are made of

    def _steps_of(self, label: str | None) -> Iterable[StepState]:
        numbers = range(len(self.plan.nodes)) if label is None else self.plan.steps_of[label]
        return (self.steps[number] for number in numbers)

    def _show(self, step: StepState) -> None:
        self.changed.add(step.number)
        self.visibly_changed.add(step.number)

    def _move(self, step: StepState, state: State, *, until: float | None = None, reason: str = "") -> None:
        if (step.state, state) != (State.NOT_STARTED, State.READY) or step.attempts:
            self.visibly_changed.add(step.number)
        if state == State.READY:
            self.readied.add(step.number)
        self.run.counts[step.state] -= 1
        self.run.counts[state] += 1
        step.state, step.due_at, step.reason, step.gated = state, until, reason, False
        self.changed.add(step.number)

    def _release(self, step: StepState) -> None:
        """Make the step ready, or have it wait for the first thing that still stands in its way."""
        node = self.plan.nodes[step.number]
        if step.held:
            self._stop(step, State.SUSPENDED)
        elif step.pending:
            self._move(step, State.NOT_STARTED)
        elif node.start_after and node.start_after > self.now:
            self._move(step, State.WAITING, until=node.start_after, reason=f"Starts after {_clock(node.start_after)}.")
        elif node.products and step.bound is None:
            self._move(step, State.WAITING)
            step.gated = True
            self.at_gate.add(step.number)
        else:
            self._move(step, State.READY)

    def _arrive(self, step: StepState) -> bool:
        """Releases the step, or else skips it and gives False, where every arc into it has brought nothing."""
        node = self.plan.nodes[step.number]
        has_arcs = node.inputs or step.number != self.plan.steps_of[node.label].start
        if step.pending or step.fed or not has_arcs:
            self._release(step)
            return True
        self._move(step, State.SKIPPED)
        return False

    def _go_on(self, step: StepState) -> None:
        if not self._arrive(step):
            self._release_children(step.number, {})

    def _release_children(self, number: int, outputs: Outputs | None) -> None:
        """With no outputs at all, a person has skipped the step, which counts as feeding its children."""
        ended = [(number, outputs)]
        while ended:
            parent, delivered = ended.pop()
            for child, ports in self.plan.nodes[parent].children.items():
                step = self.steps[child]
                step.pending -= 1
                step.fed = step.fed or any(delivered is None or port_output(delivered, port) for port in ports)
                self.changed.add(child)
                if step.pending == 0 and step.state == State.NOT_STARTED and not self._arrive(step):
                    ended.append((child, {}))

    def _stop(self, step: StepState, state: State) -> None:
        self._move(step, state)
        self.stopped.append(step.number)

    def _cut_short(self, step: StepState, state: State) -> None:
        self._stop(step, state)
        if step.mid_attempt:
            self._end_attempt(step, "cancelled")

    def _deadline(self, step: StepState) -> float | None:
        timeout = self.plan.nodes[step.number].timeout
        return step.started_at + timeout if timeout and step.started_at is not None and step.mid_attempt else None

    def _wait(self, step: StepState, wait: Wait, *, first_time: bool) -> None:
        if wait.for_person and first_time:
            self.news.append(News("needs_person", self.plan.nodes[step.number].label, wait.reason))
        if not wait.has_begun and first_time:
            step.attempts, step.started_at = step.attempts - 1, None
        if step.woken or step.held:
            self._release(step)
        else:
            until = min((time for time in (wait.until, self._deadline(step)) if time is not None), default=None)
            self._move(step, State.WAITING, until=until, reason=wait.reason)

    def _fail(self, step: StepState, error: Failure | None) -> None:
        block = self.plan.nodes[step.number].block
        step.error = error
        step.failures += 1
        self._end_attempt(step, "failed")
        if step.failures > block.retries:
            self._fail_for_good(step)
        elif block.retry_delay and not step.held:
            grown = min(block.retry_delay * 2 ** (step.failures - 1), MAX_RETRY_DELAY)
            until = self.now + max(grown, block.retry_delay)
            reason = f"Retry {step.failures} of {block.retries} is at {_clock(until)}."
            self._move(step, State.WAITING, until=until, reason=reason)
        else:
            self._release(step)

    def _fail_for_good(self, step: StepState) -> None:
        self._stop(step, State.FAILED)
        self.news.append(News("block_failed", self.plan.nodes[step.number].label, (step.error or {})["message"]))

    def _end_attempt(self, step: StepState, result: str, at: float | None = None) -> None:
        step.ended_at = at or self.now
        started_at = step.started_at or step.ended_at
        self.attempts.append(
            EndedAttempt(step.id, step.attempts, result, step.worker, started_at, step.ended_at, step.error, step.log)
        )
        step.log = ""


def _clock(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M:%S} UTC"
