import asyncio
import time

import pytest
from channels.layers import get_channel_layer

from runs.live.consumers import Watcher
from runs.live.tail import tail
from runs.sql import ConnectionLost


def test_a_socket_outlasts_a_jump_of_the_clock_and_leaves_nothing_behind_after_an_error(monkeypatch, settings):
    settings.CHANNEL_LAYERS = {"default": {"BACKEND": "runs.live.memory_layer.Layer"}}
    layer, left, now, heard = get_channel_layer(), [], time.time, []
    monkeypatch.setattr(tail, "watch", lambda *_: None)
    monkeypatch.setattr(tail, "leave", left.append)

    class Fragile(Watcher):
        async def connect(self):
            await self.start_watching(7)
            monkeypatch.setattr(time, "time", lambda: now() + 2 * 86400)
            for _ in range(3):
                await layer.group_send(self._group, {"type": "news", "news": [1]})

        async def is_allowed(self):
            return True

        async def catch_up(self):
            return 0

        async def forward(self, news):
            heard.append(news)
            raise ConnectionLost

        async def dispatch(self, message):  # without Channels' look at the database's connections
            await getattr(self, message["type"].replace(".", "_"))(message)

    async def watch():
        incoming = asyncio.Queue()
        incoming.put_nowait({"type": "websocket.connect"})
        await asyncio.wait_for(Fragile()({"type": "websocket"}, incoming.get, asyncio.Queue().put), 20)

    with pytest.raises(ConnectionLost):
        asyncio.run(watch())
    assert (heard, left, layer.groups, layer.channels) == ([[1]], [7], {}, {})
