"""Work that may be slow, which the supervisor hands to a process that exists only while there is some."""

import socket
import time
from collections.abc import Callable

from crowdhub.children import Child
from runs.sql import Outage
from runs.stopping import is_stopping

PAUSE_SECONDS = 10  # after the second crash in a row


class Errand:
    def __init__(self, is_due: Callable[[], bool], work: Callable[[], None], listener: socket.socket | None) -> None:
        self._is_due, self._work, self._listener = is_due, work, listener
        self._child: Child | None = None
        self._not_before, self._crashes = 0.0, 0

    def tick(self) -> None:
        if self._child and not self._child.is_alive():
            self._crashes = self._crashes + 1 if self._child.has_failed() else 0
            self._not_before = time.monotonic() + PAUSE_SECONDS if self._crashes > 1 else 0
            self._child = None
        if not self._child and time.monotonic() >= self._not_before and not is_stopping() and self._is_due():
            self._child = Child(self._run)

    def finish(self, *, seconds: float) -> None:
        """Goes on until nothing is due, but no longer than this."""
        deadline = time.monotonic() + seconds
        self.tick()
        while self._child and time.monotonic() < deadline:
            time.sleep(0.01)
            self.tick()

    def is_under_way(self) -> bool:
        return bool(self._child and self._child.is_alive())

    def stop(self) -> None:
        if self._child and self._child.is_alive():
            self._child.stop()

    def _run(self) -> None:
        if self._listener:
            self._listener.close()
        Child.end_with_supervisor()
        try:
            self._work()
        except* Outage:
            pass  # the supervisor reports it, and starts the errand again afterwards
