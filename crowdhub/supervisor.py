"""Keeps a django-q cluster, and perhaps a web server, alive, and sweeps once a second."""

import gc
import logging
import os
import socket
import time
from collections.abc import Collection, Iterable
from functools import partial
from importlib import import_module
from typing import Self

from django.db import DatabaseError, connection, transaction
from django_q.brokers import get_broker

from crowdhub.children import Child, run_workers, serve_pages
from crowdhub.errands import Errand
from runs import housekeeping
from runs.engine import sweeper
from runs.engine.calls import post
from runs.engine.clusters import beat, is_alive, server_url
from runs.engine.queues import next_turn
from runs.models import Cluster
from runs.notifications import courier, outbox
from runs.schedules import firing
from workflows.blocks.registry import block_types
from workflows.spec import DEFAULT_QUEUE, WorkflowSpec

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 1
STALL_SECONDS = 8
FIRST_TIDY_SECONDS = 300
TIDY_SECONDS = 3600
LAST_DELIVERIES_SECONDS = 5


def default_workers() -> int:
    return min(max(os.cpu_count() or 1, 4), 8)


def _load_what_workers_need() -> None:
    """Before forking, so that they share one copy, and none is slow on its first step."""
    for module in ("runs.engine.tasks", "workflows.sandbox.python"):
        import_module(module)
    for model in (WorkflowSpec, block_types()["lambda"].Params):
        model.model_rebuild()


class Supervisor:
    def __init__(
        self,
        *,
        workers: int,
        listener: socket.socket | None = None,
        url: str = "",
        queues: Iterable[str] = (DEFAULT_QUEUE,),
        only_runs: Iterable[int] | None = None,
        fires: Collection[str] = (),
    ) -> None:
        """`fires` holds the sources whose schedules it starts."""
        self._listener = listener
        self._record = Cluster(
            host=socket.gethostname(),
            pid=os.getpid(),
            workers=workers,
            url=url,
            queues=sorted(queues),
            only_runs=None if only_runs is None else sorted(only_runs),
        )
        self._swept_at = self._moving_at = time.monotonic()
        self._tidy_at = self._swept_at + FIRST_TIDY_SECONDS
        self._longest_waiting: object = None
        self._courier = Errand(self._has_post, courier.work, listener)
        self._scheduler = Errand(partial(firing.has_work, fires), partial(firing.work, sources=fires), listener)
        # Not in a worker, which would look free all the while, and so make the cluster look stalled.
        self._housekeeper = Errand(self._take_turn_to_tidy, housekeeping.tidy, listener)

    def __enter__(self) -> Self:
        with transaction.atomic():
            self._record.save()
            sweeper.requeue_lost_steps()
            Cluster.objects.filter(pk__in=[each.pk for each in Cluster.objects.all() if not is_alive(each)]).delete()
        post.cluster_id, post.queues = self._record.pk, tuple(self._record.queues)
        post.only_runs = None if self._record.only_runs is None else frozenset(self._record.only_runs)
        _load_what_workers_need()
        gc.freeze()  # or the children's collections would copy every page that they share with us
        self._workers = Child(partial(run_workers, self._record.workers, self._listener))
        self._web = Child(partial(serve_pages, self._listener)) if self._listener else None
        sweeper.sweep()
        return self

    def __exit__(self, *_: object) -> None:
        self._scheduler.stop()
        self._housekeeper.stop()
        if self._web:
            self._web.stop(grace=3)
        self._stop_workers()
        if post.only_runs is not None:
            get_broker(post.channel(post.queues[0])).purge_queue()
            while not server_url() and outbox.tell_some(hold=False):
                pass
            self._courier.finish(seconds=LAST_DELIVERIES_SECONDS)
        self._courier.stop()
        self._record.delete()

    def tick(self) -> None:
        """Call this at least once a second."""
        try:
            if self._web and not self._web.is_alive():
                logger.warning("The web server died; starting another.")
                self._web.start()
            if not self._workers.is_alive():
                self._restart_workers("died")
            if time.monotonic() - self._swept_at >= SWEEP_SECONDS:
                self._swept_at = time.monotonic()
                beat(self._record)
                sweeper.sweep()
                self._housekeeper.tick()
                self._scheduler.tick()
                self._courier.tick()
                if self._is_stalled():
                    self._restart_workers("stalled")
        except DatabaseError:
            logger.exception("The sweep failed; trying again in a second.")
            connection.close()

    def _take_turn_to_tidy(self) -> bool:
        if is_due := post.only_runs is None and self._swept_at > self._tidy_at:
            self._tidy_at = self._swept_at + TIDY_SECONDS
        return is_due

    def _has_post(self) -> bool:
        """Others leave it to a server where one runs, since they may lack its mail settings."""
        return courier.has_work() and bool(self._listener or not server_url())

    def _is_stalled(self) -> bool:
        """Whether the same work has stood ready for long, though a worker is free."""
        waiting = next_turn()
        if waiting is None or waiting != self._longest_waiting or sweeper.busy_workers() >= self._record.workers:
            self._longest_waiting, self._moving_at = waiting, time.monotonic()
        return time.monotonic() - self._moving_at > STALL_SECONDS

    def _restart_workers(self, reason: str) -> None:
        logger.warning("The workers %s; starting others.", reason)
        self._stop_workers()
        self._workers.start()
        self._moving_at = time.monotonic()
        sweeper.sweep()

    def _stop_workers(self) -> None:
        # Killing is safe, since a step's outcome is either committed whole or not at all.
        self._workers.stop()
        sweeper.requeue_lost_steps(own_workers_were_stopped=True)
