"""Work that may be slow, which the supervisor hands to a process that exists only while there is some."""

import socket
import time
from collections.abc import Callable

from crowdhub.children import Child

PAUSE_SECONDS = 10  # after a crash


class Errand:
    def __init__(self, is_due: Callable[[], bool], work: Callable[[], None], listener: socket.socket | None) -> None:
        self._is_due, self._work, self._listener = is_due, work, listener
        self._child: Child | None = None
        self._not_before = 0.0

    def tick(self) -> None:
        if self._child and not self._child.is_alive():
            self._not_before = time.monotonic() + PAUSE_SECONDS if self._child.has_failed() else 0
            self._child = None
        if not self._child and time.monotonic() >= self._not_before and self._is_due():
            self._child = Child(self._run)

    def finish(self, *, seconds: float) -> None:
        """Goes on until nothing is due, but no longer than this."""
        deadline = time.monotonic() + seconds
        self.tick()
        while self._child and time.monotonic() < deadline:
            time.sleep(0.01)
            self.tick()

    def stop(self) -> None:
        if self._child and self._child.is_alive():
            self._child.stop()

    def _run(self) -> None:
        if self._listener:
            self._listener.close()
        Child.end_with_supervisor()
        self._work()
