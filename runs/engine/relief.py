"""Spare workers, for projects that get none because other projects' steps hold them all.

A running step cannot be made to give way, and a worker kept free would be wasted most of the time. So the supervisor
starts one only while it is needed. A spare takes nothing from a project that has a step running.
"""

from runs import clock
from runs.engine import queues, tasks

PATIENCE_SECONDS = 2
MOST_WORKERS = 8  # to a cluster, since each step may fill a lambda's memory


def is_needed() -> bool:
    return any(turn.ready_since < clock.now() - PATIENCE_SECONDS for turn in queues.turns_of_the_left_out())


def work() -> None:
    """The longest wait goes first here, so that no priority can shut a project out."""
    while turns := queues.turns_of_the_left_out():
        tasks.take(min(turns, key=lambda turn: turn.ready_since))
