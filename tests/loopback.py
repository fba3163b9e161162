"""A small HTTP server on loopback, which answers with whatever its `reply` gives."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit


class Loopback:
    def __init__(self):
        self.requests = []
        owner = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                address = urlsplit(self.path)
                request = SimpleNamespace(
                    method=self.command,
                    path=address.path,
                    query=dict(parse_qsl(address.query, keep_blank_values=True)),
                    headers=self.headers,
                    body=self.rfile.read(int(self.headers.get("Content-Length", 0))),
                    socket=self.wfile,
                )
                owner.requests.append(request)
                with suppress(OSError):
                    if reply := owner.reply(request):
                        status, body, *headers = reply
                        self.send_response(status)
                        for header in [*headers, ("Content-Length", len(body.encode()))]:
                            self.send_header(*header)
                        self.end_headers()
                        self.wfile.write(body.encode())

            do_GET = do_POST = do_PUT = do_DELETE = answer

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def reply(self, request):
        """The status, the body and any headers; or None, to hang up."""
        return 200, "{}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
