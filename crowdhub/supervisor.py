"""Keeps a django-q cluster, and perhaps a web server, alive, and sweeps once a second."""

import gc
import logging
import os
import socket
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Self

from django.db import DatabaseError, connection, transaction
from django.urls import get_resolver
from django_q.brokers import get_broker

from crowdhub.children import Child, run_workers, serve_pages
from crowdhub.errands import Errand
from runs import clock, housekeeping
from runs.crowd.recruiting import tending
from runs.engine import relief, sweeper
from runs.engine.calls import post
from runs.engine.clusters import beat, is_alive, own_pid_space, server_url
from runs.engine.queues import next_turn
from runs.engine.setbacks import ClockWatch
from runs.models import Cluster
from runs.notifications import courier, outbox
from runs.schedules import firing
from runs.sql import Outage
from workflows import audit
from workflows.blocks.registry import block_types
from workflows.models import AuditEntry
from workflows.plugins.switches import follow_shared_switches
from workflows.spec import DEFAULT_QUEUE, WorkflowSpec

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 1
STALL_SECONDS = 8
MOST_SKEW_SECONDS = 10
FIRST_TIDY_SECONDS = 300
TIDY_SECONDS = 3600
LAST_DELIVERIES_SECONDS = 5
LAST_REQUESTS_SECONDS = 5


def default_workers() -> int:
    return min(max(os.cpu_count() or 1, 4), 8)


def _load_what_workers_need() -> None:
    """Before forking, so that they share one copy, and none is slow on its first step."""
    for module in ("runs.engine.tasks", "workflows.sandbox.python"):
        import_module(module)
    for model in (WorkflowSpec, block_types()["lambda"].Params):
        model.model_rebuild()


def _wait_for(is_done: Callable[[], bool], deadline: float) -> bool:
    while not (done := is_done()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return done


class Supervisor:
    def __init__(
        self,
        *,
        workers: int,
        listener: socket.socket | None = None,
        web_processes: int = 1,
        url: str = "",
        queues: Iterable[str] = (DEFAULT_QUEUE,),
        only_runs: Iterable[int] | None = None,
        fires: Collection[str] = (),
    ) -> None:
        """`fires` holds the sources whose schedules it starts."""
        self._listener, self._web_processes = listener, web_processes
        self._record = Cluster(
            host=socket.gethostname(),
            pid=os.getpid(),
            pid_space=own_pid_space(),
            workers=workers,
            url=url,
            queues=sorted(queues),
            only_runs=None if only_runs is None else sorted(only_runs),
        )
        self._swept_at = self._moving_at = time.monotonic()
        self._tidy_at = self._swept_at + FIRST_TIDY_SECONDS
        self._longest_waiting: object = None
        self._clock_is_wrong = self._is_in_outage = False
        self._clock_watch = ClockWatch()
        self._courier = Errand(self._has_post, courier.work, listener)
        self._scheduler = Errand(partial(firing.has_work, fires), partial(firing.work, sources=fires), listener)
        self._tender = Errand(self._has_tending, tending.work, listener)
        # Not in a worker, which would look free all the while, and so make the cluster look stalled.
        self._housekeeper = Errand(self._take_turn_to_tidy, housekeeping.tidy, listener)
        self._spares = [Errand(self._needs_spare_worker, relief.work, listener) for _ in range(relief.MOST_WORKERS)]

    def __enter__(self) -> Self:
        with transaction.atomic():
            beat(self._record)
            sweeper.requeue_lost_steps()
            Cluster.objects.filter(pk__in=[each.pk for each in Cluster.objects.all() if not is_alive(each)]).delete()
        post.cluster_id, post.queues = self._record.pk, tuple(self._record.queues)
        post.only_runs = None if self._record.only_runs is None else frozenset(self._record.only_runs)
        _load_what_workers_need()
        if self._listener:  # pages need all of it, and so does any worker or errand that writes a link
            get_resolver().reverse_dict  # noqa: B018
        gc.freeze()  # or the children's collections would copy every page that they share with us
        self._workers = Child(partial(run_workers, self._record.workers, self._listener))
        self._web = [Child(partial(serve_pages, self._listener)) for _ in range(self._web_processes) if self._listener]
        sweeper.sweep()
        return self

    def __exit__(self, *_: object) -> None:
        self._scheduler.stop()
        self._housekeeper.stop()
        for web in self._web:
            web.stop()
        try:
            self._leave()
        except Outage as outage:
            logger.warning("%s Steps are given back once their leases run out.", outage.summary)
        finally:
            self._courier.stop()
            self._tender.stop()

    def _leave(self) -> None:
        self._stop_workers()
        if post.only_runs is not None:
            if not server_url():
                self._tender.finish(seconds=LAST_DELIVERIES_SECONDS)
            get_broker(post.channel(post.queues[0])).purge_queue()
            while not server_url() and outbox.tell_some(hold=False):
                pass
            self._courier.finish(seconds=LAST_DELIVERIES_SECONDS)
        self._record.delete()

    def wind_down(self, *, seconds: float) -> None:
        """After `begin_to_stop`: waits this long for what is under way. Leaving the `with` gives back the rest.

        Pages are served to the last, so that participants lose as little time as can be.
        """
        deadline = time.monotonic() + seconds
        self._record.queues = []  # so that nobody counts on these workers
        if not _wait_for(self._has_wound_down, deadline):
            logger.warning(
                "Work is still under way after %g s. It is cut short, and its steps are given back.", seconds
            )
        with suppress(Outage):
            self._stop_workers()
        if self._listener:
            self._listener.close()  # or newcomers would queue for a server that will never answer
        for web in self._web:
            web.ask_to_stop()
        deadline = max(deadline, time.monotonic() + LAST_REQUESTS_SECONDS)
        if not _wait_for(lambda: not any(web.is_alive() for web in self._web), deadline):
            logger.warning("Requests are still in flight. They are cut short.")

    def _has_wound_down(self) -> bool:
        self.tick()
        try:
            # Transactions take turns, so any claim that did not see the stop has been committed before this one.
            with transaction.atomic():
                beat(self._record)
                return not (sweeper.busy_workers() or self._tender.is_under_way() or self._courier.is_under_way())
        except DatabaseError:
            return False

    @audit.called_by(audit.Caller(AuditEntry.Via.SERVER))
    def tick(self) -> None:
        """Call this at least once a second."""
        try:
            for web in self._web:
                if not web.is_alive():
                    logger.warning("The web server died; starting another.")
                    web.start()
            if not self._workers.is_alive():
                self._restart_workers("died")
            if time.monotonic() - self._swept_at >= SWEEP_SECONDS:
                self._swept_at = time.monotonic()
                beat(self._record)
                if time.monotonic() - self._swept_at > SWEEP_SECONDS:
                    self._moving_at = time.monotonic()  # the database kept the workers waiting too
                self._check_clock()
                follow_shared_switches()
                sweeper.sweep()
                self._housekeeper.tick()
                self._scheduler.tick()
                self._courier.tick()
                self._tender.tick()
                if idle := next((spare for spare in self._spares if not spare.is_under_way()), None):
                    idle.tick()
                if self._is_stalled():
                    self._restart_workers("stalled")
                self._is_in_outage = False
        except Outage as outage:
            if not self._is_in_outage:  # the log may be on the disk that is full
                logger.warning("%s Trying again each second.", outage.explanation)
            self._is_in_outage, self._moving_at = True, time.monotonic()
        except DatabaseError:
            logger.exception("The sweep failed; trying again in a second.")
            connection.close()

    def _check_clock(self) -> None:
        self._clock_watch.look()
        skew = time.time() - clock.now()
        was_wrong, self._clock_is_wrong = self._clock_is_wrong, abs(skew) > MOST_SKEW_SECONDS
        if self._clock_is_wrong and not was_wrong:
            logger.warning("This machine's clock is %+.0f s from the database's. Keep both in time with NTP.", skew)

    def _take_turn_to_tidy(self) -> bool:
        if is_due := post.only_runs is None and self._swept_at > self._tidy_at:
            self._tidy_at = self._swept_at + TIDY_SECONDS
        return is_due

    def _needs_spare_worker(self) -> bool:
        """Whoever asks for one worker means one step at a time."""
        return post.only_runs is None and self._record.workers > 1 and relief.is_needed()

    def _has_post(self) -> bool:
        """Others leave it to a server where one runs, since they may lack its mail settings."""
        return courier.has_work() and bool(self._listener or not server_url())

    def _has_tending(self) -> bool:
        """A command leaves it to a server where one runs, since the command may end in the middle of a payment."""
        return tending.has_work() and (post.only_runs is None or not server_url())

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
        for spare in self._spares:
            spare.stop()
        sweeper.requeue_lost_steps(own_workers_were_stopped=True)
