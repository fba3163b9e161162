"""The one django-q task, and the call that wakes workers to run it."""

import os
from contextlib import suppress
from dataclasses import dataclass

from django.db import transaction
from django_q.brokers import get_broker
from django_q.tasks import async_task

from runs.engine import store
from runs.engine.shift import Shift
from runs.models import Run

MOST_CALLED = 8


@dataclass
class Post:
    """Where this process serves. The supervisor sets it before it forks."""

    cluster_id: int = 0
    only_run: int | None = None

    @property
    def queue(self) -> str:
        return "default" if self.only_run is None else f"cluster-{self.cluster_id}"


post = Post()


def work() -> None:
    """Run ready steps until there are none, taking the runs in turn."""
    while waiting := store.longest_waiting_run(only=post.only_run):
        with suppress(store.RunIsGone, Run.DoesNotExist):
            worker = f"{post.cluster_id}:{os.getpid()}"
            Shift(
                Run.objects.get(pk=waiting[0]), worker=worker, call_others=call_workers, only_run=post.only_run
            ).work()


def call_workers(count: int = 1) -> None:
    broker = get_broker(post.queue)
    if (missing := min(count, MOST_CALLED) - broker.queue_size()) > 0:
        with transaction.atomic():
            for _ in range(missing):
                async_task(f"{__name__}.work", broker=broker)
