"""channels-redis's layer, for a Redis that may go away.

Each web process reads the events itself, and has groups of its own, so a socket gets each once. What Redis cannot
carry is therefore handed over within the process, and no page freezes or misses the end of a run.
"""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from channels_redis.pubsub import RedisPubSubChannelLayer, RedisSingleShardConnection
from redis import RedisError

TIMEOUT_SECONDS = 2
REST_SECONDS = 3


class Shard(RedisSingleShardConnection):
    _failed_at = float("-inf")

    async def publish(self, channel: str, message: bytes) -> None:
        self._ensure_redis()
        # Straight after a restart Redis answers, but has no subscriber yet.
        if not await self._try(self._redis.publish, channel, message):
            self._receive_message({"channel": channel, "data": message})

    async def subscribe(self, channel: str) -> None:
        await self._try(super().subscribe, channel)

    async def unsubscribe(self, channel: str) -> None:
        await self._try(super().unsubscribe, channel)

    async def _do_receiving(self) -> None:
        """As the original, without a traceback each second. redis-py subscribes again as it reconnects."""
        while True:
            try:
                if self._pubsub and self._pubsub.subscribed:
                    self._receive_message(await self._pubsub.get_message(ignore_subscribe_messages=True, timeout=1))
                else:
                    await asyncio.sleep(0.1)
            except (RedisError, OSError):
                self._failed_at = time.monotonic()
                await asyncio.sleep(1)

    async def _try(self, command: Callable[..., Any], *arguments: Any) -> Any:
        if time.monotonic() - self._failed_at < REST_SECONDS:
            return None
        try:
            return await asyncio.wait_for(command(*arguments), TIMEOUT_SECONDS)
        except (RedisError, OSError):
            self._failed_at = time.monotonic()
            return None


class Layer(RedisPubSubChannelLayer):
    def _get_layer(self) -> Any:
        layer = super()._get_layer()
        if not isinstance(layer._shards[0], Shard):
            layer._shards = [Shard(shard.host, layer) for shard in layer._shards]
        return layer
