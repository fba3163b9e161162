"""The one HTTP client for connections. httpx is slow to load, so import this module only where it is needed.

It goes only to the connection's own server, and only at an address that it has just checked. The secret is added below
httpx's client and masked in the reply, so that no caller, log line or traceback ever has it.
"""

import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import httpx
from django.views.decorators.debug import sensitive_variables

from runs.addresses import is_public
from runs.connections.errors import NotAllowed, NotSent, Unanswered
from runs.connections.kinds import find_kind
from runs.connections.models import Connection
from runs.connections.secrets import Mask, secret_of

CONNECT_SECONDS = 10
# Uncompressed, so that the limit on a reply's size is a limit on memory.
HEADERS = {"Accept-Encoding": "identity", "User-Agent": "CrowdHub"}

_tls = cache(httpx.create_ssl_context)


class Route:
    """All that requests need of a connection, read while the database may still be used."""

    def __init__(self, connection: Connection, seconds: float, max_bytes: int) -> None:
        self.name, self.url, self.allow_private = connection.name, httpx.URL(connection.url), connection.allow_private
        self.seconds, self.max_bytes = seconds, max_bytes
        self._kind, self._secret = find_kind(connection.kind), secret_of(connection)
        self.mask = Mask(self._secret)

    async def addresses(self) -> list[str]:
        host = self.url.raw_host.decode()
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
        addresses = list(dict.fromkeys(str(each[4][0]) for each in found))
        if not (self.allow_private or all(map(is_public, addresses))):
            raise NotAllowed(f"“{self.name}” leads to a private address, which only an administrator can allow.")
        return addresses

    @sensitive_variables()
    def signed(self, request: httpx.Request, address: str, progress: Any) -> httpx.Request:
        """Aimed at the address itself, so that a second look-up cannot give another."""
        extensions = {
            "timeout": {"connect": min(CONNECT_SECONDS, self.seconds)},
            "sni_hostname": self.url.raw_host.decode(),
            "trace": progress,
        }
        url = request.url.copy_with(host=address)
        copy = httpx.Request(request.method, url, headers=request.headers, stream=request.stream, extensions=extensions)
        copy.headers["Host"] = self.url.netloc.decode()
        if self._secret:
            self._kind.sign(copy, self._secret)
        return copy


class _Progress:
    has_begun_sending = False

    async def __call__(self, event: str, _: Any) -> None:
        self.has_begun_sending |= event.endswith("send_request_headers.started")


class AsyncTransport(httpx.AsyncBaseTransport):
    def __init__(self, route: Route) -> None:
        self._route, self._addresses = route, list[str]()
        # One socket to a pool, since httpcore's work for each request grows with the square of its pool's size.
        self._idle: list[httpx.AsyncHTTPTransport] = []

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        route, progress = self._route, _Progress()
        if (request.url.scheme, request.url.netloc) != (route.url.scheme, route.url.netloc):
            raise NotAllowed(f"“{route.name}” is not for that server, so nothing was sent to it.")
        await request.aread()
        line = self._idle.pop() if self._idle else httpx.AsyncHTTPTransport(verify=_tls())
        try:
            async with asyncio.timeout(route.seconds):
                return await self._read(await self._send(line, request, progress))
        except (TimeoutError, httpx.TimeoutException):
            fault = f"did not answer within {route.seconds:g} seconds"
        except (OSError, UnicodeError, httpx.TransportError) as error:
            detail = route.mask(str(error).encode(errors="replace")).decode()[:200] or type(error).__name__
            fault = f"{'broke off its reply' if progress.has_begun_sending else 'could not be reached'} ({detail})"
        finally:
            self._idle.append(line)
        # Out here, so that the error has no link to one that quotes the request.
        raise (Unanswered if progress.has_begun_sending else NotSent)(f"The server of “{route.name}” {fault}.")

    async def aclose(self) -> None:
        while self._idle:
            await self._idle.pop().aclose()

    async def _send(self, line: httpx.AsyncHTTPTransport, request: httpx.Request, progress: Any) -> httpx.Response:
        addresses = self._addresses or await self._route.addresses()
        for address in addresses:
            try:
                response = await line.handle_async_request(self._route.signed(request, address, progress))
            except (httpx.ConnectError, httpx.ConnectTimeout):
                self._addresses = []
                if address == addresses[-1]:
                    raise
            else:
                self._addresses = [address]
                break
        return response

    async def _read(self, response: httpx.Response) -> httpx.Response:
        route, body = self._route, bytearray()
        try:
            if response.headers.get("Content-Encoding", "identity").lower() != "identity":
                raise Unanswered(f"The server of “{route.name}” compressed its reply, though asked not to.")
            async for part in response.aiter_raw():
                body += part
                if len(body) > route.max_bytes:
                    raise Unanswered(f"The server of “{route.name}” sent more than {route.max_bytes:,} bytes.")
        finally:
            await response.aclose()
        is_error = not response.is_success
        headers = [
            (name, route.mask(value, is_error=is_error))
            for name, value in response.headers.raw
            if name.lower() not in (b"content-length", b"transfer-encoding")
        ]
        return httpx.Response(response.status_code, headers=headers, content=route.mask(bytes(body), is_error=is_error))


class Transport(httpx.BaseTransport):
    """Runs the other on a thread, since only an event loop can put one deadline on a whole request.

    Each request has a new socket: on one that has gone stale, nobody could tell whether a payment had been sent.
    """

    def __init__(self, route: Route) -> None:
        self._route = route

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        request.read()
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, self._once(request)).result()

    async def _once(self, request: httpx.Request) -> httpx.Response:
        async with AsyncTransport(self._route) as transport:
            return await transport.handle_async_request(request)


def client(route: Route) -> httpx.Client:
    return httpx.Client(base_url=route.url, headers=HEADERS, transport=Transport(route), trust_env=False)


def async_client(route: Route) -> httpx.AsyncClient:
    return httpx.AsyncClient(base_url=route.url, headers=HEADERS, transport=AsyncTransport(route), trust_env=False)
