"""django-q's ORM broker, woken by commits instead of a poll every 0.2 s.

A message is deleted as it is taken, with no acknowledgement: it only says "there is work", and the sweeper says that
again for as long as it is true.
"""

import time

from django.db import transaction
from django_q.brokers.orm import ORM

from runs.engine.calls import post
from runs.engine.changes import POLL_SECONDS, CommitWatch
from runs.sql import query, query_in

PATIENCE_SECONDS = 0.5  # before the pusher gets a chance to see that it should stop
BUSY_SECONDS = 3  # after the last call; then it looks less often
IDLE_POLL_SECONDS = 0.025


class Broker(ORM):
    _called_at = float("-inf")

    def dequeue(self) -> list[tuple[None, str]]:
        watch, give_up_at = CommitWatch(), time.monotonic() + PATIENCE_SECONDS
        channels = {post.channel(queue) for queue in post.queues}
        while time.monotonic() < give_up_at:
            if watch.changed() and any(query_in("SELECT 1 FROM django_q_ormq WHERE key IN ({})", among=channels)):
                self._called_at = time.monotonic()
                with transaction.atomic():
                    taken = query_in("DELETE FROM django_q_ormq WHERE key IN ({}) RETURNING payload", among=channels)
                    return [(None, payload) for (payload,) in taken]
            is_busy = time.monotonic() - self._called_at < BUSY_SECONDS
            time.sleep(POLL_SECONDS if is_busy else IDLE_POLL_SECONDS)
        return []

    def queue_size(self) -> int:
        return int(query("SELECT COUNT(*) FROM django_q_ormq WHERE key = %s", self.list_key)[0][0])
