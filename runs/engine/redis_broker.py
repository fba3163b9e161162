"""django-q's Redis broker, for several queues at once, and for a Redis that may go away.

Nothing is acknowledged and nothing in Redis matters: a message only says "there is work", and the sweeper says that
again for as long as it is true. While Redis is down, each cluster looks in the tables instead.
"""

import logging
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import redis
from django.conf import settings
from django_q.brokers import redis_broker
from django_q.tasks import async_task
from redis.backoff import NoBackoff
from redis.retry import Retry

from runs.engine.calls import WORK, post
from runs.engine.queues import next_turn
from runs.stopping import is_stopping
from workflows.keys import key_fingerprint

logger = logging.getLogger(__name__)

PATIENCE_SECONDS = 0.5
TIMEOUT_SECONDS = 2
REST_SECONDS = 3  # after a failure, so that a Redis that hangs does not slow every commit


@cache
def _client() -> redis.Redis:
    """Its pool notices a fork. One retry replaces a connection from before a restart."""
    return redis.Redis.from_url(
        settings.REDIS_URL,
        socket_timeout=TIMEOUT_SECONDS,
        socket_connect_timeout=TIMEOUT_SECONDS,
        retry=Retry(NoBackoff(), 1, supported_errors=(redis.ConnectionError,)),
    )


class Broker(redis_broker.Redis):
    is_in_database = False
    _failed_at: float | None = None  # for the whole process

    def __init__(self, list_key: str | None = None) -> None:
        super().__init__(f"{key_fingerprint()}:{list_key}")  # installations may share a Redis
        self._unsent: str | None = None

    @staticmethod
    def get_connection(list_key: str | None = None) -> redis.Redis:
        return _client()

    def enqueue(self, task: str) -> None:
        if not self._try(self.connection.rpush, self.list_key, task):
            self._unsent = task

    def dequeue(self) -> list[tuple[None, Any]]:
        if is_stopping():  # calls are left to other clusters
            time.sleep(PATIENCE_SECONDS)
            return []
        keys = list({Broker(post.channel(queue)).list_key for queue in post.queues})
        if taken := self._try(self.connection.blpop, keys, PATIENCE_SECONDS):
            return [(None, taken[1])]
        if Broker._failed_at is not None:
            time.sleep(PATIENCE_SECONDS)
            if next_turn():
                async_task(WORK, broker=self)
        unsent, self._unsent = self._unsent, None
        return [(None, unsent)] if unsent else []

    def queue_size(self) -> int:
        return self._try(self.connection.llen, self.list_key) or 0

    def purge_queue(self) -> None:
        self._try(self.connection.delete, self.list_key)

    def ping(self) -> bool:
        return bool(self._try(self.connection.ping))

    def set_stat(self, key: str, value: str, timeout: int) -> None:
        """Who is alive is in our own tables."""

    @staticmethod
    def _try(command: Callable[..., Any], *arguments: Any) -> Any:
        if Broker._failed_at is not None and time.monotonic() - Broker._failed_at < REST_SECONDS:
            return None
        try:
            reply = command(*arguments)
        except redis.RedisError as error:
            if Broker._failed_at is None:
                logger.warning("Redis does not answer, so work starts more slowly until it does: %s", error)
            Broker._failed_at = time.monotonic()
            return None
        Broker._failed_at = None
        return reply
