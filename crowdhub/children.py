"""The processes that the supervisor forks: the web server and the django-q cluster."""

import logging
import multiprocessing
import os
import signal
import socket
import threading
import uuid
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.util import Finalize
from typing import Any

from django.db import connections
from django_q.brokers import get_broker
from django_q.cluster import Sentinel
from django_q.conf import Conf
from django_q.signals import post_spawn

from runs.engine.calls import post

logger = logging.getLogger(__name__)

SOCKET_MESSAGE_BYTES = 4096
FORK = multiprocessing.get_context("fork")


class Child:
    """A forked process in a group of its own, all of which ends when the supervisor does, even by kill -9."""

    _lifeline: tuple[int, int] | None = None  # a pipe whose writing end only the supervisor holds

    def __init__(self, body: Callable[[], None]) -> None:
        self._body = body
        if not Child._lifeline:
            Child._lifeline = os.pipe()
            # An exiting Python waits for its children, so any that an error left running must be told first.
            Finalize(None, os.close, [Child._lifeline[1]], exitpriority=0)
        self.start()

    def start(self) -> None:
        connections.close_all()  # an SQLite connection must not cross a fork
        self._process = FORK.Process(target=self._enter)
        self._process.start()
        self._is_stopped = False

    def is_alive(self) -> bool:
        return self._process.is_alive()

    def has_failed(self) -> bool:
        return bool(self._process.exitcode)

    def ask_to_stop(self) -> None:
        self._process.terminate()

    def stop(self) -> None:
        if self._is_stopped:  # its id may be another's by now
            return
        self._process.kill()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid or 0, signal.SIGKILL)
        self._process.join()
        self._is_stopped = True

    def _enter(self) -> None:
        assert self._lifeline
        os.setsid()
        os.close(self._lifeline[1])
        os.dup2(2, 1)  # standard output is the command's own
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        try:
            self._body()
        except Exception:
            logger.exception("A child of the supervisor failed.")  # multiprocessing would print it past the log
            raise SystemExit(1) from None

    @classmethod
    def end_with_supervisor(cls, **_: Any) -> None:
        def wait() -> None:
            assert cls._lifeline
            os.read(cls._lifeline[0], 1)
            os.killpg(0, signal.SIGKILL)

        threading.Thread(target=wait, daemon=True).start()


def serve_pages(listener: socket.socket) -> None:
    import uvicorn

    from crowdhub.asgi import application
    from crowdhub.security.heads import BoundedHeads

    Child.end_with_supervisor()
    config = uvicorn.Config(
        application,
        http=BoundedHeads,
        lifespan="off",
        proxy_headers=False,
        log_config=None,
        access_log=False,
        ws_max_size=SOCKET_MESSAGE_BYTES,
    )
    uvicorn.Server(config).run(sockets=[listener])


def run_workers(count: int, listener: socket.socket | None) -> None:
    if listener:
        listener.close()
    Conf.WORKERS = count
    post_spawn.connect(Child.end_with_supervisor)
    CarefulSentinel(FORK.Event(), FORK.Event(), uuid.uuid4(), get_broker(post.channel(post.queues[0])))


class CarefulSentinel(Sentinel):
    def reincarnate(self, process: Any) -> None:
        # A process that died between tasks may have held a lock of django-q's queues, which would stall the rest.
        was_busy = process in self.pool and process.timer.value > 0
        if not was_busy:
            os._exit(1)  # the supervisor starts a whole new cluster
        super().reincarnate(process)
