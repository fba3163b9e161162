"""The engine's vocabulary: the state of runs and steps, and what a worker brings back."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from workflows.blocks.base import Ports, Wait
from workflows.errors import BlockError
from workflows.values import Value


class State(StrEnum):
    NOT_STARTED = "not_started"  # a parent has not finished
    READY = "ready"  # any worker may claim it; users see it as not started
    RUNNING = "running"  # a worker holds its lease
    WAITING = "waiting"  # for a time or an event, holding no process
    FINISHED = "finished"
    FAILED = "failed"
    SKIPPED = "skipped"  # by a person, or because every arc into it brought nothing
    SUSPENDED = "suspended"  # by a person, until they resume it
    CANCELLED = "cancelled"


ENDED = frozenset({State.FINISHED, State.FAILED, State.SKIPPED, State.CANCELLED})

ERASED = Value.of({"erased": "This held a participant's answers, or came from them, and they have been erased."})
REMOVED = Value.of({"removed": "This old output was removed to save space. A rerun computes it again."})

Failure = dict[str, Any]  # message, and the line and source of the user's code where there is one
Outputs = dict[str, Value | None]  # every port in order; None where it got nothing
Bound = dict[str, dict[str, str | None]]  # product: each other workflow's producer, with its output's hash


def failure(error: BlockError | str) -> Failure:
    error = BlockError(error) if isinstance(error, str) else error
    return {"message": error.message, "line": error.line, "source": error.source}


def outputs_from(result: Any, ports: Sequence[str]) -> Outputs | Wait:
    """From what a block has returned."""
    if isinstance(result, Wait):
        return result
    given = result if isinstance(result, Ports) else {ports[0]: result}
    values = {port: data if isinstance(data, Value) else Value.of(data) for port, data in given.items()}
    return dict.fromkeys(ports) | values


class News(NamedTuple):
    """Worth telling people: a run has started, finished, failed or been cancelled; block_failed; needs_person."""

    kind: str
    label: str = ""
    detail: str = ""


@dataclass(slots=True)
class RunState:
    state: str
    counts: Counter[str]
    ready_since: float | None = None


@dataclass(slots=True)
class StepState:
    id: int
    number: int  # its place in the plan
    state: str
    pending: int  # parents that have not finished or been skipped
    fed: bool = False  # some parent has brought it an output
    attempts: int = 0
    failures: int = 0  # only these use up `retries`
    losses: int = 0  # times that its process died under it
    fence: int = 0  # rises with each claim, so that an earlier holder's late result is rejected
    worker: str = ""
    due_at: float | None = None  # running: the end of the lease; waiting: the time to wake
    woken: bool = False  # an event came while it ran, so it must look again before it waits
    started_at: float | None = None  # of the latest attempt, which lasts through waits
    ended_at: float | None = None
    cached: bool = False
    entry_id: int | None = None
    row_count: int | None = None
    log: str = ""  # of the attempt under way
    reason: str = ""  # what it waits for
    gated: bool = False  # it waits for products
    held: bool = False  # it was suspended while it ran, so it does not start again
    bound: Bound | None = None  # set once its products are available
    error: Failure | None = None
    progress: dict[str, Any] | None = None

    @property
    def mid_attempt(self) -> bool:
        return self.started_at is not None and self.ended_at is None


@dataclass(slots=True)
class Claim:
    """A worker's right to run a step.

    The only child of a step that a worker has run but not committed needs no stored claim, since nobody else can get
    it. Such a claim has no fence, and holds only if its parent's outcome is accepted.
    """

    number: int
    fence: int | None
    alone: bool = False  # it has an outside effect, or has lost a process before
    resumes: float | None = None  # the start of the attempt that it goes on with, after a wait
    log: str = ""
    bound: Bound | None = None


@dataclass(slots=True)
class Outcome:
    claim: Claim
    started_at: float
    ended_at: float = 0
    state: State = State.FINISHED  # or failed, or waiting; or ready, where the database failed under it
    outputs: Outputs = field(default_factory=dict)
    key: str = ""
    reused_entry: int | None = None
    error: Failure | None = None
    wait: Wait = Wait()  # noqa: RUF009 - frozen
    log: str = ""


@dataclass(slots=True)
class EndedAttempt:
    step_id: int
    number: int
    result: str
    worker: str
    started_at: float
    ended_at: float
    error: Failure | None
    log: str
