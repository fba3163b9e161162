"""Tells a busy holder of the write lock from a paused or dead one.

The server ends a transaction that has been silent for a few seconds. While one is open, a thread breaks the silence, so
that long work in Python is not cut. The thread stops when its process does.
"""

import os
import threading
import time
from contextlib import suppress

import psycopg

SILENCE_SECONDS = 5
PING_SECONDS = 0.5


class KeepAlive:
    def __init__(self) -> None:
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()  # held during a ping, so that the connection is not closed under it
        self._since: dict[psycopg.Connection, float] = {}
        self._running = False

    def add(self, connection: psycopg.Connection) -> None:
        with self._lock:
            self._since[connection] = time.monotonic()
            if not self._running:
                self._running = True
                threading.Thread(target=self._ping, name="keep-alive", daemon=True).start()

    def discard(self, connection: psycopg.Connection) -> None:
        with self._lock:
            self._since.pop(connection, None)

    def _ping(self) -> None:
        while True:
            time.sleep(PING_SECONDS)
            with self._lock:
                if not self._since:
                    self._running = False
                    return
                for connection, since in self._since.items():
                    if time.monotonic() - since > PING_SECONDS:
                        with suppress(psycopg.Error):  # its owner meets the error at the next statement
                            connection.execute("")


keep_alive = KeepAlive()
