"""The installation's state, read from the database at each scrape, so that every machine gives the same figures.

No query reads the answers or finished steps, and no label holds anything that a user chose.
"""

import logging
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import DatabaseError, connection
from django.db.models import Count, Min, Sum
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from runs import clock
from runs.connections.holds import effects_are_held
from runs.crowd.models import Order, Recruit
from runs.crowd.platforms.prolific.models import Bonus
from runs.crowd.recruiting import settling
from runs.engine.clusters import live_clusters
from runs.engine.states import State
from runs.models import Run, Source
from runs.notifications.models import Delivery
from runs.sql import query

logger = logging.getLogger(__name__)

UNSERVED = "(no worker)"
RUN_STATES = [state.value for state in State if state not in (State.NOT_STARTED, State.READY, State.SKIPPED)]


class Gauges(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield _gauge("disk_free_bytes", "Where this machine's home is.", shutil.disk_usage(settings.HOME).free)
        try:
            found = [*_of_runs(), *_of_workers(), *_of_the_crowd(), _gauge("database_bytes", "Its size.", _size())]
        except DatabaseError as error:
            logger.warning("The metrics could not be read: %s", error)
            found = []
        yield _gauge("database_up", "1 if the database answered.", bool(found))
        yield from found


def undecided_payments() -> int:
    """Those that CrowdHub will not send again until a person says so."""
    credits = Recruit.objects.filter(credit__in=settling.NEEDS_PERSON).count()
    return credits + Bonus.objects.filter(state=Bonus.State.DOUBTFUL).count()


def steps_by_queue(state: State) -> dict[str, int]:
    # Spelt out, because SQLite uses a partial index only for a literal.
    return dict(query(f"SELECT queue, COUNT(*) FROM runs_step WHERE state = '{state.value}' GROUP BY queue"))


def _of_runs() -> Iterator[GaugeMetricFamily]:
    runs = dict.fromkeys(product(RUN_STATES, Source.values), 0)
    counted = Run.objects.order_by().values_list("state", "source").annotate(Count("pk"))
    runs |= {(state, source): count for state, source, count in counted}
    yield _labelled("runs", "Runs that are stored.", ["state", "source"], runs)
    yield _gauge("steps_waiting", "For people, a time or a product.", sum(steps_by_queue(State.WAITING).values()))
    since = Run.objects.filter(ready_since__isnull=False).aggregate(since=Min("ready_since"))["since"]
    waited = max(clock.now() - since, 0) if since else 0
    yield _gauge("longest_ready_seconds", "The longest that a run has now been waiting for a worker.", waited)


def _of_workers() -> Iterator[GaugeMetricFamily]:
    clusters = live_clusters()
    workers: Counter[str] = Counter()
    for cluster in clusters:
        workers.update(dict.fromkeys(cluster.queues if cluster.only_runs is None else (), cluster.workers))
    yield _gauge("clusters", "Live `serve` and `worker` processes, and commands with workers.", len(clusters))
    yield _labelled("workers", "That serve the queue.", ["queue"], {(name,): count for name, count in workers.items()})
    for state in (State.READY, State.RUNNING):
        steps = {(name,): 0 for name in (*workers, UNSERVED)}
        for name, count in steps_by_queue(state).items():
            steps[(name if name in workers else UNSERVED,)] += count
        yield _labelled(f"steps_{state.value}", f"Steps that are {state.value}.", ["queue"], steps)


def _of_the_crowd() -> Iterator[GaugeMetricFamily]:
    collected = dict(Order.objects.values_list("run__source").annotate(Sum("collected")))
    answers = {(source,): collected.get(source, 0) for source in Source.values}
    yield _labelled("answers_collected", "By the runs that are stored.", ["source"], answers)
    [(pages,)] = query("SELECT COUNT(*) FROM crowd_page WHERE state = 'open' AND expires_at > %s", clock.now())
    yield _gauge("pages_open", "Task pages that are handed out and still in time.", pages)
    yield _gauge("payments_undecided", "Credits and bonuses that need a person.", undecided_payments())
    yield _gauge("effects_held", "1 while nothing is published or paid.", effects_are_held())
    unsent = Delivery.objects.filter(due_at__isnull=False).count()
    yield _gauge("deliveries_pending", "Notifications that are yet to be sent.", unsent)


def _size() -> int:
    if connection.vendor == "sqlite":
        return Path(connection.settings_dict["NAME"]).stat().st_size
    return int(query("SELECT pg_database_size(current_database())")[0][0])


def _gauge(name: str, meaning: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"crowdhub_{name}", meaning, value=float(value))


def _labelled(name: str, meaning: str, labels: list[str], values: Mapping[Any, int]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"crowdhub_{name}", meaning, labels=labels)
    for key, value in values.items():
        family.add_metric(key, value)
    return family
