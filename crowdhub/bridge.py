"""From ASGI to Django for task pages, whose requests and responses are small enough to be passed whole.

a2wsgi streams both, which takes five trips between the event loop and a thread. This takes one.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from contextvars import copy_context
from io import BytesIO
from typing import Any

from a2wsgi.wsgi import build_environ

from crowdhub.security.gate import BODY, Message


class WholeBridge:
    """Goes behind `Gate`, which has gathered the body."""

    def __init__(self, application: Any, *, workers: int) -> None:
        self._application = application
        self._threads = ThreadPoolExecutor(workers, "Tasks")

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        environ = build_environ(scope, scope.get(BODY) or BytesIO())  # type: ignore[arg-type]
        loop = asyncio.get_running_loop()
        for message in await loop.run_in_executor(self._threads, copy_context().run, self._respond, environ):
            await send(message)

    def _respond(self, environ: Any) -> list[Message]:
        head: Message = {"type": "http.response.start"}

        def start_response(status: str, headers: list[tuple[str, str]]) -> None:
            head["status"] = int(status[:3])
            head["headers"] = [(name.lower().encode(), value.strip().encode("latin1")) for name, value in headers]

        with closing(self._application(environ, start_response)) as pieces:
            return [head, {"type": "http.response.body", "body": b"".join(pieces)}]
