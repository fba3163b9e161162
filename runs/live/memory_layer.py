"""Channels' in-memory layer, without its expiry by the time of day, which silences sockets when the clock jumps."""

from channels.layers import InMemoryChannelLayer


class Layer(InMemoryChannelLayer):
    def _clean_expired(self) -> None:
        """Each socket is in one group, and leaves it as it ends."""

    async def group_discard(self, group: str, channel: str) -> None:
        await super().group_discard(group, channel)
        self.channels.pop(channel, None)
