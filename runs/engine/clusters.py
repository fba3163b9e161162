"""Which supervisors are alive."""

import socket
import time
from datetime import timedelta

import psutil
from django.db import transaction
from django.utils import timezone

from runs.engine.machine import LEASE_SECONDS
from runs.engine.states import State
from runs.models import Cluster, Step


def process_is_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def is_alive(cluster: Cluster) -> bool:
    heard_lately = timezone.now() - cluster.seen_at < timedelta(seconds=LEASE_SECONDS)
    return heard_lately and (cluster.host != socket.gethostname() or process_is_alive(cluster.pid))


@transaction.atomic
def beat(cluster: Cluster) -> None:
    """After a long gap, as when a laptop has slept, its workers get time to renew the leases that they could not."""
    if timezone.now() - cluster.seen_at > timedelta(seconds=LEASE_SECONDS / 2):
        own = Step.objects.filter(state=State.RUNNING, worker__startswith=f"{cluster.pk}:")
        own.update(due_at=time.time() + LEASE_SECONDS)
    cluster.save()


def live_clusters() -> list[Cluster]:
    return [cluster for cluster in Cluster.objects.all() if is_alive(cluster)]


def served_queues() -> set[str]:
    """By workers that take any run."""
    return {queue for cluster in live_clusters() if cluster.only_runs is None for queue in cluster.queues}


def has_workers() -> bool:
    return bool(served_queues())


def server_url() -> str | None:
    return next((cluster.url for cluster in live_clusters() if cluster.url), None)
