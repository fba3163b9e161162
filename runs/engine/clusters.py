"""Which supervisors are alive."""

import socket
from datetime import timedelta

import psutil
from django.utils import timezone

from runs.engine.machine import LEASE_SECONDS
from runs.models import Cluster


def process_is_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def is_alive(cluster: Cluster) -> bool:
    heard_lately = timezone.now() - cluster.seen_at < timedelta(seconds=LEASE_SECONDS)
    return heard_lately and (cluster.host != socket.gethostname() or process_is_alive(cluster.pid))


def live_clusters() -> list[Cluster]:
    return [cluster for cluster in Cluster.objects.all() if is_alive(cluster)]


def served_queues() -> set[str]:
    """By workers that take any run."""
    return {queue for cluster in live_clusters() if cluster.only_runs is None for queue in cluster.queues}


def has_workers() -> bool:
    return bool(served_queues())


def server_url() -> str | None:
    return next((cluster.url for cluster in live_clusters() if cluster.url), None)
