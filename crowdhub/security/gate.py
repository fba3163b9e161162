"""What a request must pass before it gets a thread: its address's rate, and limits on its body's size and silence.

Django reads a body inside one of a few threads, for as long as the sender likes, and takes a chunked one for empty.
So ordinary bodies are gathered here first. Only the API's large uploads are streamed, and it knows the user by then.
"""

import asyncio
import re
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import orjson
from channels.security.websocket import WebsocketDenier
from django.conf import settings
from django.http import HttpRequest, HttpResponseBase, QueryDict

from crowdhub.telemetry.middleware import area_of, note_refusal
from workflows.rates import Rate, is_counted, network
from workflows.tables.limits import FILE_BYTES, MEGABYTE
from workflows.web.api import too_large

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]

TASK_REQUESTS = Rate(30_000, seconds=60)
OTHER_REQUESTS = Rate(12_000, seconds=60)
SOCKETS = 2000  # open at once, from one address
SILENCE_SECONDS = 60
FORM_BYTES = 2**16  # around a file at its limit
PIECE_BYTES = 2**16
BODY = "crowdhub.body"  # in the scope: the gathered body, as a file
TASK_PAGE = re.compile(r"/tasks/[^/]+/")


class Refused(Exception):
    def __init__(self, status: int, message: str, *, wait: int = 0) -> None:
        self.status, self.message, self.wait = status, message, wait


class Gate:
    """Task pages have threads of their own, so that no download or import keeps an answer waiting."""

    def __init__(self, *, tasks: Any, others: Any) -> None:
        self._tasks, self._others = tasks, others

    async def __call__(self, scope: Message, receive: Receive, send: Any) -> None:
        application = self._tasks if TASK_PAGE.fullmatch(scope["path"]) else self._others
        try:
            _count(scope)
            headers = dict(scope["headers"])
            length = int(headers.get(b"content-length", 0))
            if _is_streamed(length):
                _check_upload(scope, length)
                await application(scope, partial(_next_or_end, receive), send)
            elif length or b"transfer-encoding" in headers:
                with SpooledTemporaryFile(PIECE_BYTES) as body:
                    length = await _gather(receive, body)
                    await application(_with_body(scope, body, length), partial(_replay, body, length), send)
            else:
                await application(scope, receive, send)
        except Refused as refused:
            note_refusal(area_of(scope["path"]), refused.status, refused.message)
            await _refuse(refused, scope, send)


class StreamedBodyMiddleware:
    """Leaves a streamed body to the API's parsers. Django's error pages would read anybody's, for a CSRF token."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        length = str(request.META.get("CONTENT_LENGTH", "")).strip()
        if request.path.startswith("/api/") and length.isdecimal() and _is_streamed(int(length)):
            request.POST = QueryDict()
        return self.get_response(request)


class SocketGate:
    def __init__(self, application: Any) -> None:
        self._application = application
        self._open: Counter[str] = Counter()

    async def __call__(self, scope: Message, receive: Receive, send: Any) -> Any:
        address = _address(scope)
        key = network(address)
        if is_counted(address) and (self._open[key] >= SOCKETS * settings.RATE_FACTOR or OTHER_REQUESTS.take(address)):
            note_refusal("sockets", 429, "Too many sockets or requests have come from one address.")
            return await WebsocketDenier()(scope, receive, send)
        self._open[key] += 1
        try:
            return await self._application(scope, receive, send)
        finally:
            self._open[key] -= 1
            if not self._open[key]:
                del self._open[key]


def _address(scope: Message) -> str:
    return str((scope.get("client") or [""])[0])


def _count(scope: Message) -> None:
    rate = TASK_REQUESTS if area_of(scope["path"]) in ("tasks", "static") else OTHER_REQUESTS
    if wait := rate.take(_address(scope)):
        raise Refused(429, "Too many requests have come from your address. Try again in a moment.", wait=wait)


def _is_streamed(length: int) -> bool:
    return length > settings.DATA_UPLOAD_MAX_MEMORY_SIZE


def _check_upload(scope: Message, length: int) -> None:
    if not scope["path"].startswith("/api/"):
        raise Refused(413, too_large())
    if length > FILE_BYTES + FORM_BYTES:
        raise Refused(413, f"The request is over {FILE_BYTES // MEGABYTE:,} MB. Split it into several.")


async def _next_or_end(receive: Receive) -> Message:
    try:
        async with asyncio.timeout(SILENCE_SECONDS):
            return await receive()
    except TimeoutError:
        return {"type": "http.disconnect"}


async def _gather(receive: Receive, body: IO[bytes]) -> int:
    while (message := await _next_or_end(receive))["type"] == "http.request":
        body.write(message.get("body", b""))
        if (length := body.tell()) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            raise Refused(413, f"{too_large()} A larger upload needs a Content-Length.")
        if not message.get("more_body"):
            body.seek(0)
            return length
    raise Refused(408, "The request stopped before its end, and nothing was done. Send it again.")


async def _replay(body: IO[bytes], length: int) -> Message:
    return {"type": "http.request", "body": body.read(PIECE_BYTES), "more_body": body.tell() < length}


def _with_body(scope: Message, body: IO[bytes], length: int) -> Message:
    kept = [header for header in scope["headers"] if header[0] not in (b"content-length", b"transfer-encoding")]
    return scope | {"headers": [*kept, (b"content-length", b"%d" % length)], BODY: body}


async def _refuse(refused: Refused, scope: Message, send: Any) -> None:
    is_api = scope["path"].startswith("/api/")
    body = orjson.dumps({"detail": refused.message}) if is_api else refused.message.encode()
    headers = [
        (b"content-type", b"application/json" if is_api else b"text/plain; charset=utf-8"),
        (b"content-length", b"%d" % len(body)),
        (b"cache-control", b"no-store"),
        *[(b"retry-after", b"%d" % refused.wait)] * bool(refused.wait),
        *[(b"connection", b"close")] * (refused.status == 408),
    ]
    await send({"type": "http.response.start", "status": refused.status, "headers": headers})
    await send({"type": "http.response.body", "body": body})
