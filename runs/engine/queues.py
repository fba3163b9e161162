"""Whose turn it is: queues, priorities, and limits on how many steps run at once."""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from runs.engine.calls import post
from runs.sql import query


class Turn(NamedTuple):
    run_id: int
    queue: str
    priority: int
    ready_since: float


class Load:
    """The steps that are running now, by queue and by workflow."""

    def __init__(self, *, except_steps: Iterable[int] = ()) -> None:
        sql = (
            "SELECT step.id, step.queue, run.workflow_id FROM runs_step step"
            " JOIN runs_run run ON run.id = step.run_id WHERE step.state = 'running'"
        )
        passed_over = set(except_steps)
        running = [(queue, workflow_id) for step_id, queue, workflow_id in query(sql) if step_id not in passed_over]
        self.by_queue = Counter(queue for queue, _ in running)
        self.by_workflow = Counter(workflow_id for _, workflow_id in running)

    def room(self, queue: str, limits: Mapping[str, int], workflow_id: int, max_running: int | None) -> int:
        return min(
            limits.get(queue, sys.maxsize) - self.by_queue[queue],
            (max_running or sys.maxsize) - self.by_workflow[workflow_id],
        )


def queue_limits() -> dict[str, int]:
    return dict(query("SELECT name, max_running FROM runs_queue WHERE max_running IS NOT NULL"))


def next_turn(*, other_than: tuple[int, str] | None = None) -> Turn | None:
    """The run with the most urgent step that this process may start, and among equals the one that waited longest."""
    sql = (
        "SELECT id, COALESCE(root_id, id), workflow_id, max_running, ready_since, ("
        "  SELECT MAX(priority) FROM runs_step WHERE run_id = run.id AND state = 'ready' AND queue = %s"
        ") FROM runs_run run WHERE ready_since IS NOT NULL"
    )
    found: list[Any] = [(queue, *row) for queue in post.queues for row in query(sql, queue) if row[-1] is not None]
    if not found:
        return None
    load, limits = Load(), queue_limits()
    turns = [
        Turn(run_id, queue, priority, ready_since)
        for queue, run_id, root_id, workflow_id, max_running, ready_since, priority in found
        if (run_id, queue) != other_than
        and post.takes(queue, root_id)
        and load.room(queue, limits, workflow_id, max_running) > 0
    ]
    return min(turns, key=lambda turn: (-turn.priority, turn.ready_since), default=None)
