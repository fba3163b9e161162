"""Whose turn it is: queues, priorities, and limits on how many steps run at once."""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from runs.engine.calls import post
from runs.sql import query
from runs.stopping import is_stopping
from workflows.spec import DEFAULT_QUEUE


class Turn(NamedTuple):
    run_id: int
    queue: str
    priority: int
    ready_since: float
    project_load: int  # steps of its project that are running


class Load:
    """The steps that are running now, by queue, workflow and project."""

    def __init__(self, *, except_steps: Iterable[int] = ()) -> None:
        sql = (
            "SELECT step.id, step.queue, run.workflow_id, run.project_id FROM runs_step step"
            " JOIN runs_run run ON run.id = step.run_id WHERE step.state = 'running'"
        )
        passed_over = set(except_steps)
        running = [row for row in query(sql) if row[0] not in passed_over]
        self.by_queue = Counter(queue for _, queue, _, _ in running)
        self.by_workflow = Counter(workflow_id for _, _, workflow_id, _ in running)
        self.by_project = Counter(project_id for *_, project_id in running)

    def room(self, queue: str, limits: Mapping[str, int], workflow_id: int, max_running: int | None) -> int:
        return min(
            limits.get(queue, sys.maxsize) - self.by_queue[queue],
            (max_running or sys.maxsize) - self.by_workflow[workflow_id],
        )


def queue_limits() -> dict[str, int]:
    return dict(query("SELECT name, max_running FROM runs_queue WHERE max_running IS NOT NULL"))


def next_turn(*, other_than: tuple[int, str] | None = None) -> Turn | None:
    """The run with the most urgent step that this process may start.

    Among equals, that of the project with the fewest steps running, and then the one that has waited longest.
    """
    turns = [turn for turn in _turns() if (turn.run_id, turn.queue) != other_than]
    return min(turns, key=lambda turn: (-turn.priority, turn.project_load, turn.ready_since), default=None)


def turns_of_the_left_out() -> list[Turn]:
    """Of projects with no step running while others have some. Other queues may stand for a machine's one GPU."""
    turns = [turn for turn in _turns() if turn.queue == DEFAULT_QUEUE and not turn.project_load]
    return turns if turns and Load().by_queue[DEFAULT_QUEUE] else []


def _turns() -> list[Turn]:
    if is_stopping():
        return []
    sql = (
        "SELECT id, COALESCE(root_id, id), workflow_id, project_id, max_running, ready_since, ("
        "  SELECT MAX(priority) FROM runs_step WHERE run_id = run.id AND state = 'ready' AND queue = %s"
        ") FROM runs_run run WHERE ready_since IS NOT NULL"
    )
    found: list[Any] = [(queue, *row) for queue in post.queues for row in query(sql, queue) if row[-1] is not None]
    if not found:
        return []
    load, limits = Load(), queue_limits()
    return [
        Turn(run_id, queue, priority, ready_since, load.by_project[project_id])
        for queue, run_id, root_id, workflow_id, project_id, max_running, ready_since, priority in found
        if post.takes(queue, root_id) and load.room(queue, limits, workflow_id, max_running) > 0
    ]
