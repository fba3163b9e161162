"""Requests, added up over one server's web processes through the client library's shared files."""

import os
import shutil
from functools import cache
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Histogram, multiprocess, values
from prometheus_client.registry import Collector

FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)

_own = CollectorRegistry()


def share_between_processes(folder: Path) -> None:
    """Before the web processes are forked. Counts begin at 0, and outlive a process that is replaced."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    os.environ[FOLDER_VARIABLE] = str(folder)
    values.ValueClass = values.get_value_class()  # it chose when django-q imported it
    _instruments()  # or two threads' first requests would race to make them


@cache
def _instruments() -> tuple[Counter, Histogram]:
    return (
        Counter("crowdhub_requests", "Requests that this server answered.", ["area", "status"], registry=_own),
        Histogram("crowdhub_request_seconds", "Until the reply began.", ["area"], buckets=BUCKETS, registry=_own),
    )


def count(area: str, status: int, seconds: float | None = None) -> None:
    requests, times = _instruments()
    requests.labels(area, str(status)).inc()
    if seconds is not None:
        times.labels(area).observe(seconds)


def collector() -> Collector:
    return multiprocess.MultiProcessCollector(None) if FOLDER_VARIABLE in os.environ else _own
