"""Telling django-q that there is work."""

from contextlib import nullcontext
from dataclasses import dataclass

from django.db import transaction
from django_q.brokers import get_broker
from django_q.tasks import async_task

from workflows.spec import DEFAULT_QUEUE

WORK = "runs.engine.tasks.work"
MOST_CALLED = 8


@dataclass
class Post:
    """What this process's workers serve. The supervisor sets it before it forks."""

    cluster_id: int = 0
    queues: tuple[str, ...] = (DEFAULT_QUEUE,)
    only_runs: frozenset[int] | None = None  # with their sub-workflows, where a command started the workers for these

    def takes(self, queue: str, root_id: int) -> bool:
        return queue in self.queues and (self.only_runs is None or root_id in self.only_runs)

    def channel(self, queue: str) -> str:
        """The django-q queue for a queue of ours. A command's workers must not swallow calls meant for a server's."""
        is_private = self.only_runs is not None and queue in self.queues
        return f"cluster {self.cluster_id}" if is_private else f"queue {queue}"


post = Post()


def call_workers(queue: str, count: int = 1) -> None:
    broker = get_broker(post.channel(queue))

    def call() -> None:
        if (missing := min(count, MOST_CALLED) - broker.queue_size()) > 0:
            with transaction.atomic() if broker.is_in_database else nullcontext():
                for _ in range(missing):
                    async_task(WORK, broker=broker)

    if broker.is_in_database:
        call()
    else:
        transaction.on_commit(call)  # a worker called sooner would find nothing
