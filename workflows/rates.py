"""How often one address may do something.

Counts live in each web process's memory: they cost a request no write, and no participant's address is ever stored.
"""

import ipaddress
import math
import threading
import time
from functools import lru_cache

from cachetools import LRUCache
from django.conf import settings

REMEMBERED = 50_000  # addresses


@lru_cache(maxsize=1000)
def network(address: str) -> str:
    """The address or, since one IPv6 subscriber has billions, its /64."""
    try:
        parsed = ipaddress.ip_address(address)
    except ValueError:
        return ""
    if isinstance(parsed, ipaddress.IPv4Address):
        return str(parsed)
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))


def is_counted(address: str) -> bool:
    """Loopback is the server's own machine, or a proxy that does not say who called, and so stands for everybody."""
    return bool(settings.RATE_FACTOR) and network(address) not in ("", "127.0.0.1", "::/64")


class Rate:
    """A token bucket: `most` may come at once, and the allowance comes back evenly over `seconds`."""

    def __init__(self, most: int, *, seconds: int) -> None:
        self.most, self.seconds = most, seconds
        self._buckets: LRUCache[object, tuple[float, float]] = LRUCache(REMEMBERED)
        self._lock = threading.Lock()

    def take(self, address: str, subject: object = None) -> int:
        """Gives 0 where it may go ahead, and otherwise the seconds to wait. What is refused does not count."""
        if not is_counted(address):
            return 0
        key, now, most = (network(address), subject), time.monotonic(), max(self.most * settings.RATE_FACTOR, 1)
        with self._lock:
            left, then = self._buckets.get(key, (most, now))
            left = min(most, left + (now - then) * most / self.seconds)
            self._buckets[key] = left - (left >= 1), now
        return 0 if left >= 1 else math.ceil((1 - left) * self.seconds / most)
