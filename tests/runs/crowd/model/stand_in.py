"""An OpenAI-compatible server on loopback, as strict about requests as the hosted ones are."""

import json
import re
import subprocess
import sys
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-stand-in-0123456789"


@dataclass
class Reply:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(content, *, finish="stop", refusal=None, usage=(100, 10)):
    text = content if content is None or isinstance(content, str) else json.dumps(content)
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": text, "refusal": refusal},
        "finish_reason": finish,
    }
    tokens = usage and {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage)}
    return Reply({"id": "chatcmpl-1", "model": "tiny-2027-01", "choices": [choice], "usage": tokens})


def error(status, message="Try later.", code=None, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Reply({"error": {"message": message, "type": "error", "code": code}}, status, headers)


def text_of(request):
    content = request["messages"][1]["content"]
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


def item_of(request):
    """The number in an item of `lab.texts`."""
    return int(re.search(r"Animal (\d+)", text_of(request))[1])


def first_allowed(schema):
    """The plainest value that a schema allows. Raises for a schema that strict mode refuses."""
    assert schema.keys() <= {"type", "enum", "anyOf", "items", "properties", "required", "additionalProperties"}
    if "anyOf" in schema:
        return first_allowed(schema["anyOf"][0])
    if schema["type"] == "object":
        assert schema["required"] == list(schema["properties"])
        assert schema["additionalProperties"] is False
        return {name: first_allowed(each) for name, each in schema["properties"].items()}
    if schema["type"] == "array":
        first_allowed(schema["items"])
        return schema["items"].get("enum", [])
    return schema["enum"][0] if "enum" in schema else "Because." if schema["type"] == "string" else 1


def answer_plainly(request):
    return completion(first_allowed(request["response_format"]["json_schema"]["schema"]))


class ModelServer(ThreadingHTTPServer):
    """Set `answer` to a function from a request's body to a `Reply`, or to None to drop the connection."""

    request_queue_size = 512

    def __init__(self, delay=0):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answer, self.delay, self.key = answer_plainly, delay, KEY
        self.requests, self.replies, self.times = [], [], []
        self.in_flight = self.most_in_flight = 0
        self.lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, address)

    def complete(self, request):
        with self.lock:
            self.requests.append(request)
            self.times.append(time.time())
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        time.sleep(self.delay)
        reply = self.answer(request)
        with self.lock:
            self.in_flight -= 1
            self.replies.append(reply)
        return reply

    def tokens(self):
        """What a provider would bill: those read, and those written."""
        used = [reply.body["usage"] for reply in self.replies if reply and reply.status == 200]
        return sum(each["prompt_tokens"] for each in used), sum(each["completion_tokens"] for each in used)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def do_GET(self):
        self.send(self.objection("/v1/models") or Reply({"object": "list", "data": [{"id": "tiny"}, {"id": "large"}]}))

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send(self.objection("/v1/chat/completions") or self.server.complete(request))

    def objection(self, path):
        given = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.server.key and given != self.server.key:
            return error(401, f"Incorrect API key provided: {given}.", "invalid_api_key")
        return None if self.path == path else error(404, "No such path.")

    def send(self, reply):
        if reply is None:
            self.close_connection = True
            return
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def connect(installation, url, **settings):
    options = [part for name, value in settings.items() for part in ("--set", f"{name}={value}")]
    arguments = ("connect", "local", "--kind", "openai", "--url", url, "--secret-stdin", *options)
    command = installation.spawn(*arguments, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    command.communicate(KEY)
    assert command.returncode == 0
