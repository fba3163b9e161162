"""Which supervisors are alive."""

import socket
from contextlib import suppress
from datetime import timedelta
from functools import cache
from pathlib import Path

import psutil
from django.db import transaction

from runs import clock
from runs.engine.machine import LEASE_SECONDS
from runs.engine.states import State
from runs.models import Cluster, Step
from runs.sql import Outage

_FROZEN = (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP, psutil.STATUS_DISK_SLEEP)


@cache
def own_pid_space() -> str:
    """Equal for processes that can see each other's ids. Containers and cloned machines may share a host name."""
    with suppress(OSError):
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()} {Path('/proc/self/ns/pid').readlink()}"
    return f"{socket.gethostname()} {psutil.boot_time():.0f}"


def process_is_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def end_if_frozen(pid: int) -> None:
    """One of this supervisor's workers. Were it to wake, it might begin a step that another has since done."""
    with suppress(psutil.NoSuchProcess):
        worker = psutil.Process(pid)
        if worker.status() in _FROZEN and psutil.Process() in worker.parents():
            worker.kill()


def is_alive(cluster: Cluster) -> bool:
    heard_lately = clock.moment() - cluster.seen_at < timedelta(seconds=LEASE_SECONDS)
    return heard_lately and (cluster.pid_space != own_pid_space() or process_is_alive(cluster.pid))


def beat(cluster: Cluster) -> None:
    """After a long gap, as when a laptop has slept or the database was away, workers get time to renew their leases.

    That goes for all clusters' workers, since whichever supervisor is back first would take their steps.
    """
    last_stored = cluster.seen_at
    try:
        with transaction.atomic():
            now = clock.moment()
            if last_stored and now - last_stored > timedelta(seconds=LEASE_SECONDS / 2):
                Step.objects.filter(state=State.RUNNING).update(due_at=now.timestamp() + LEASE_SECONDS)
            cluster.started_at, cluster.seen_at = cluster.started_at or now, now
            cluster.save_base(raw=True)  # or Django would stamp it with this machine's clock
    except Outage:
        cluster.seen_at = last_stored
        raise


def live_clusters() -> list[Cluster]:
    return [cluster for cluster in Cluster.objects.all() if is_alive(cluster)]


def served_queues() -> set[str]:
    """By workers that take any run."""
    return {queue for cluster in live_clusters() if cluster.only_runs is None for queue in cluster.queues}


def has_workers() -> bool:
    return bool(served_queues())


def server_url() -> str | None:
    return next((cluster.url for cluster in live_clusters() if cluster.url), None)
