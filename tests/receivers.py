"""A mail server and a webhook receiver, on loopback."""

import email
import email.policy
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.installation import free_port


class Mailbox:
    def __init__(self):
        self.port, self.received, self.reply = free_port(), [], "250 OK"
        self.url = f"smtp://127.0.0.1:{self.port}?from=hub@lab.example"

    async def handle_DATA(self, server, session, envelope):
        if self.reply.startswith("250"):
            self.received.append(
                (envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default))
            )
        return self.reply


@contextmanager
def mail_server():
    mailbox = Mailbox()
    controller = Controller(mailbox, hostname="127.0.0.1", port=mailbox.port, server_hostname="localhost")
    controller.start()
    try:
        yield mailbox
    finally:
        controller.stop()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        if server.status == "trickle":  # which no timeout on a single read would end
            with suppress(OSError):
                while not server.closing.wait(0.1):
                    self.wfile.write(b"H")
            return
        self.send_response(server.status)
        self.send_header("Location", server.location)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def web_receiver():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.status, server.location, server.closing = [], 200, "/", threading.Event()
        server.host = f"127.0.0.1:{server.server_port}"
        server.url = f"json://{server.host}/hooks/S3CRET"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
