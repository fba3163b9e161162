"""The stand-in on loopback: the API, two pages for participants' browsers, and faults on demand."""

import json
import threading
import time
from collections.abc import Callable
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.prolific import spec
from tests.prolific.api import ROUTES, Api
from tests.prolific.books import Refused

TOKEN = "prolific-token-S3CRET"
BASE = "/api/v1"


@dataclass
class Fault:
    """Strikes the call with this number (from 1), or else the calls whose "METHOD /path/" has this text."""

    call: int | str
    after_effect: bool = False
    status: int | None = None  # with none, the connection is dropped
    times: int = 1
    then: Callable[[], object] | None = None  # before any reply: the moment to kill the caller

    def strikes(self, number, line):
        return self.times > 0 and (self.call in line if isinstance(self.call, str) else self.call == number)


def error_body(status, detail):
    if status >= 500:
        return b"<html><h1>Bad gateway</h1></html>"
    if status == 429:
        return {"message": "Too many requests", "detail": detail}
    return {"error": {"status": status, "error_code": 140000 + status, "title": "Request failed", "detail": detail}}


class Prolific(Api):
    def __init__(self, origin):
        super().__init__()
        self.origin, self.url, self.lock = origin, origin + BASE, threading.RLock()
        self.calls, self.faults, self.violations, self.delay = [], [], [], 0

    def answer(self, method, path, query, body, authorization):
        """The status and the body, or None for no reply."""
        time.sleep(self.delay)
        with self.lock:
            self.calls.append(line := f"{method} {path.removeprefix(BASE)}")
            self.violations += [f"{line}: {fault}" for fault in spec.faults_in(method, path, query, body)]
            fault = next((each for each in self.faults if each.strikes(len(self.calls), line)), None)
            if fault is None or fault.after_effect:
                reply = self._carry_out(method, path.removeprefix(BASE), query, body, authorization)
            if fault is None:
                return reply
            fault.times -= 1
        if fault.then:
            fault.then()
        return fault.status and (fault.status, error_body(fault.status, "That did not work."))

    def _carry_out(self, method, path, query, body, authorization):
        if authorization != f"Token {TOKEN}":
            return 401, error_body(401, f"Invalid token: {authorization}")
        for verb, pattern, status, function in ROUTES:
            if verb == method and (match := pattern.fullmatch(path)):
                try:
                    return status, json.dumps(function(self, query, body, *match.groups())).encode() * (status != 204)
                except Refused as refusal:
                    return refusal.status, error_body(refusal.status, refusal.detail)
        return 404, b"Not found"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # callers are killed on purpose
            super().handle()

    def do_GET(self):
        prolific, address = self.server.prolific, urlsplit(self.path)
        query, sent = dict(parse_qsl(address.query)), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not address.path.startswith(BASE):
            with prolific.lock:
                return self._page(prolific, address.path, query)
        body = json.loads(sent) if sent else None
        if reply := prolific.answer(self.command, address.path, query, body, self.headers.get("Authorization")):
            return self._send(*reply)
        self.close_connection = True
        return None

    do_POST = do_PATCH = do_DELETE = do_GET

    def _page(self, prolific, path, query):
        """/start/STUDY takes a place, and /submissions/complete hands it in."""
        if path.startswith("/start/"):
            submission = prolific.take_place(prolific.studies[path.removeprefix("/start/")])
            return self._send(302, b"", {"Location": submission["link"], "Set-Cookie": f"s={submission['id']}; Path=/"})
        if path == "/submissions/complete":
            cookies = dict(each.split("=", 1) for each in self.headers["Cookie"].split("; "))
            prolific.complete(prolific.submissions[cookies["s"]], query["cc"])
            return self._send(200, b"<h1>Submission received</h1>", {"Content-Type": "text/html"})
        return self._send(404, b"")

    def _send(self, status, body, headers=None):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        with suppress(OSError):
            self.send_response(status)
            for name, value in ({"Content-Type": "application/json"} | (headers or {})).items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def prolific_server():
    """Fails at the end if any request broke the specification."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.prolific = Prolific(f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.prolific
        finally:
            server.shutdown()
        assert not server.prolific.violations, server.prolific.violations
