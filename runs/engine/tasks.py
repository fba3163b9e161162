"""The one django-q task."""

import os
from contextlib import suppress

from runs.engine import queues, store
from runs.engine.calls import post
from runs.engine.shift import Shift
from runs.models import Run


def work() -> None:
    """Run ready steps until there are none for this process, taking the runs in turn."""
    while turn := queues.next_turn():
        with suppress(store.RunIsGone, Run.DoesNotExist):
            Shift(Run.objects.get(pk=turn.run_id), queue=turn.queue, worker=f"{post.cluster_id}:{os.getpid()}").work()
