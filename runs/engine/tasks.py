"""The one django-q task."""

import ctypes
import os
from contextlib import suppress

from runs.engine import queues, store
from runs.engine.calls import post
from runs.engine.shift import Shift
from runs.models import Run
from runs.sql import Outage

_libc = ctypes.CDLL(None)


def work() -> None:
    """Run ready steps until there are none for this process, taking the runs in turn."""
    with suppress(Outage):  # met between shifts, with nothing claimed; the sweeper calls again
        while turn := queues.next_turn():
            take(turn)
    # glibc keeps the gaps that threads leave in its heaps, so a busy worker would grow by half a megabyte a minute.
    if hasattr(_libc, "malloc_trim"):
        _libc.malloc_trim(0)


def take(turn: queues.Turn) -> None:
    with suppress(store.RunIsGone, Run.DoesNotExist):
        Shift(Run.objects.get(pk=turn.run_id), queue=turn.queue, worker=f"{post.cluster_id}:{os.getpid()}").work()
