"""How steps and runs look from outside, in snapshots and events alike."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from runs.engine.plan import Node
from runs.engine.states import RunState, State, StepState

HELD = "Suspended: it may finish, but will not start again."


def block_view(nodes: Sequence[Node], steps: Sequence[StepState]) -> dict[str, Any]:
    """A block is in the state of its first step that has not finished."""
    at = next((index for index, step in enumerate(steps) if step.state != State.FINISHED), len(steps) - 1)
    step, last = steps[at], steps[-1]
    state = step.state
    if state == State.READY:
        state = State.RUNNING if at else State.WAITING if step.attempts else State.NOT_STARTED
    return {
        "state": state,
        "phase": nodes[at].phase,
        "reason": HELD if step.held and state == State.RUNNING else step.reason,
        "held": step.held and state == State.RUNNING,
        "log_length": len(step.log),
        "cached": last.cached,
        "attempts": max(each.attempts for each in steps),
        "error": step.error,
        "entry": last.entry_id,
        "rows": last.row_count,
        "progress": last.progress,
        "started_at": steps[0].started_at,
        "ended_at": step.ended_at,
    }


def run_view(run: RunState, ended: datetime | None) -> dict[str, Any]:
    done = run.counts[State.FINISHED] + run.counts[State.SKIPPED]
    ended_at = ended.timestamp() if ended else None
    steps = {"steps_done": done, "steps_ready": run.counts[State.READY], "steps": run.counts.total()}
    return {"state": run.state, **steps, "ended_at": ended_at}
