"""Every transition of a run and its steps. Plain Python: the store loads the rows, and saves those that changed."""

from collections.abc import Iterable, Mapping
from typing import Any

from runs.engine.plan import Plan
from runs.engine.states import (
    ENDED,
    Claim,
    EndedAttempt,
    Failure,
    Outcome,
    Outputs,
    RunState,
    State,
    StepState,
    failure,
)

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
        self.finished: dict[int, Outcome] = {}
        self.stopped: list[int] = []  # failed for good, or cancelled
        self.attempts: list[EndedAttempt] = []

    # What workers do

    def claim(self, number: int, worker: str) -> Claim:
        step = self.steps[number]
        self._move(step, State.RUNNING)
        if not step.mid_attempt:
            step.attempts += 1
            step.started_at, step.ended_at, step.error = self.now, None, None
        step.fence += 1
        step.worker, step.due_at, step.woken = worker, self.now + LEASE_SECONDS, False
        self.run.ready_since = None  # the run goes to the back of the line
        return Claim(number, step.fence, alone=self.runs_alone(number))

    def runs_alone(self, number: int) -> bool:
        return self.steps[number].losses > 0 or not self.plan.nodes[number].pure

    def confirm(self, claim: Claim, worker: str) -> bool:
        """Whether the claim still holds. One that had no fence is stored here."""
        step = self.steps[claim.number]
        if (
            claim.fence is None
            and step.state == State.READY
            and self.plan.nodes[step.number].parents[0] in self.finished
        ):
            claim.fence = self.claim(step.number, worker).fence
        return step.state == State.RUNNING and step.fence == claim.fence

    def settle(self, outcome: Outcome, worker: str) -> None:
        if not self.confirm(outcome.claim, worker):
            return
        step = self.steps[outcome.claim.number]
        step.log += outcome.log
        if self.plan.nodes[step.number].pure:
            step.started_at = outcome.started_at  # it may have been claimed with others, a little earlier
        if outcome.state == State.WAITING:
            self._wait(step, outcome.wake_at)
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
        counts = [value.row_count for value in outcome.outputs.values() if value and value.row_count is not None]
        step.row_count = sum(counts) if counts else None
        self.finished[step.number] = outcome
        self._release_children(step.number, outcome.outputs)

    def give_back(self, claim: Claim) -> None:
        """A step that was claimed with others, and never begun."""
        step = self.steps[claim.number]
        if step.state == State.RUNNING and step.fence == claim.fence:
            self._move(step, State.READY)
            step.attempts -= 1
            step.started_at = None

    def renew(self, claim: Claim) -> None:
        self.steps[claim.number].due_at = self.now + LEASE_SECONDS
        self.changed.add(claim.number)

    # What the sweeper does

    def lose(self, number: int, *, blamed: bool) -> None:
        """The step's process is gone. That uses up no retry."""
        step = self.steps[number]
        step.losses += blamed
        if step.losses < MAX_LOSSES:
            self._move(step, State.READY)
        else:
            step.error = failure(f"The block took its process down {MAX_LOSSES} times. It may need too much memory.")
            self._stop(step, State.FAILED)
        self._end_attempt(step, "lost")

    def ring(self, number: int) -> None:
        """A waiting step's time has come."""
        step, timeout = self.steps[number], self.plan.nodes[number].timeout
        if timeout and (deadline := self._deadline(step)) and self.now >= deadline:
            self._fail(step, timed_out(timeout))
        else:
            self._move(step, State.READY)

    # What blocks and people do

    def wake(self, label: str) -> None:
        step = self.steps[self.plan.last_step(label).number]
        if step.state == State.WAITING and step.mid_attempt:
            self._move(step, State.READY)
        elif step.state == State.RUNNING:
            step.woken = True
            self.changed.add(step.number)

    def report_progress(self, label: str, progress: dict[str, Any]) -> None:
        step = self.steps[self.plan.last_step(label).number]
        step.progress = progress
        self.changed.add(step.number)
        self.visibly_changed.add(step.number)

    def cancel(self) -> None:
        for step in self._all_steps():
            if step.state not in ENDED:
                self._stop(step, State.CANCELLED)
                if step.mid_attempt:
                    self._end_attempt(step, "cancelled")

    def retry(self) -> None:
        """Give failed and cancelled steps a fresh start. What has finished stays."""
        for step in self._all_steps():
            if step.state in (State.FAILED, State.CANCELLED):
                self._move(step, State.NOT_STARTED if step.pending else State.READY)
                step.failures, step.losses, step.error, step.started_at, step.ended_at = 0, 0, None, None, None

    def conclude(self) -> None:
        """Derive the run's state from its steps'."""
        counts = self.run.counts
        order = (State.RUNNING, State.WAITING, State.CANCELLED, State.FAILED)
        self.run.state = State.RUNNING if counts[State.READY] else next((s for s in order if counts[s]), State.FINISHED)
        self.run.ready_since = (self.run.ready_since or self.now) if counts[State.READY] else None

    def _all_steps(self) -> Iterable[StepState]:
        return (self.steps[node.number] for node in self.plan.nodes)

    def _move(self, step: StepState, state: State) -> None:
        if (step.state, state) != (State.NOT_STARTED, State.READY):
            self.visibly_changed.add(step.number)
        self.run.counts[step.state] -= 1
        self.run.counts[state] += 1
        step.state, step.due_at = state, None
        self.changed.add(step.number)

    def _stop(self, step: StepState, state: State) -> None:
        self._move(step, state)
        self.stopped.append(step.number)

    def _deadline(self, step: StepState) -> float | None:
        timeout = self.plan.nodes[step.number].timeout
        return step.started_at + timeout if timeout and step.started_at is not None and step.mid_attempt else None

    def _wait(self, step: StepState, until: float | None) -> None:
        if step.woken:
            return self._move(step, State.READY)
        self._move(step, State.WAITING)
        step.due_at = min((time for time in (until, self._deadline(step)) if time is not None), default=None)
        return None

    def _fail(self, step: StepState, error: Failure | None) -> None:
        block = self.plan.nodes[step.number].block
        step.error = error
        step.failures += 1
        self._end_attempt(step, "failed")
        if step.failures > block.retries:
            self._stop(step, State.FAILED)
        elif block.retry_delay:
            self._move(step, State.WAITING)
            grown = min(block.retry_delay * 2 ** (step.failures - 1), MAX_RETRY_DELAY)
            step.due_at = self.now + max(grown, block.retry_delay)
        else:
            self._move(step, State.READY)

    def _end_attempt(self, step: StepState, result: str, at: float | None = None) -> None:
        step.ended_at = at or self.now
        started_at = step.started_at or step.ended_at
        self.attempts.append(
            EndedAttempt(step.id, step.attempts, result, step.worker, started_at, step.ended_at, step.error, step.log)
        )
        step.log = ""

    def _release_children(self, number: int, outputs: Outputs) -> None:
        ended = [(number, outputs)]
        while ended:
            parent, delivered = ended.pop()
            for child, ports in self.plan.nodes[parent].children.items():
                step = self.steps[child]
                step.pending -= 1
                step.fed = step.fed or any(port_output(delivered, port) for port in ports)
                self.changed.add(child)
                if step.pending == 0 and step.state == State.NOT_STARTED:
                    self._move(step, State.READY if step.fed else State.SKIPPED)
                    if not step.fed:
                        ended.append((child, {}))
