"""django-q's ORM broker, woken by a doorbell instead of a poll every 0.2 s.

A message is deleted as it is taken, with no acknowledgement: it only says "there is work", and the sweeper says that
again for as long as it is true.
"""

import time
from contextlib import suppress
from typing import Any

from django.db import transaction
from django_q.brokers.orm import ORM
from django_q.models import OrmQ

from runs.engine import doorbell
from runs.engine.calls import post
from runs.sql import Outage, query, query_in
from runs.stopping import is_stopping

PATIENCE_SECONDS = 0.5  # before the pusher gets a chance to see that it should stop
POLL_SECONDS = 0.1  # for a call from another home, or one whose ring another cluster took

_CALLS = "django_q_ormq WHERE key IN ({})"


class Broker(ORM):
    is_in_database = True

    @staticmethod
    def get_connection(list_key: str | None = None) -> Any:
        """Without the original's check of the connection, which mends itself."""
        return OrmQ.objects.all()

    def enqueue(self, task: str) -> None:
        super().enqueue(task)
        transaction.on_commit(doorbell.ring)

    def dequeue(self) -> list[tuple[None, str]]:
        if is_stopping():  # calls are left to other clusters
            time.sleep(PATIENCE_SECONDS)
            return []
        give_up_at = time.monotonic() + PATIENCE_SECONDS
        channels = {post.channel(queue) for queue in post.queues}
        with suppress(Outage):  # or django-q would rest for ten seconds
            while time.monotonic() < give_up_at:
                if any(query_in(f"SELECT 1 FROM {_CALLS}", among=channels)):
                    with transaction.atomic():
                        taken = query_in(f"DELETE FROM {_CALLS} RETURNING payload", among=channels)
                        return [(None, payload) for (payload,) in taken]
                doorbell.wait(POLL_SECONDS)
        return []

    def queue_size(self) -> int:
        return int(query("SELECT COUNT(*) FROM django_q_ormq WHERE key = %s", self.list_key)[0][0])
