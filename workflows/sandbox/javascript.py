"""JavaScript runs in QuickJS, in a process of its own with an empty environment, in a fresh runtime for each call."""

import re
import secrets
import subprocess
import sys
from functools import lru_cache
from multiprocessing import Pipe

import orjson
import quickjs

from workflows.blocks.base import LOG_LIMIT
from workflows.errors import BlockError
from workflows.sandbox import javascript_worker, limits
from workflows.sandbox.process import Call, Sandbox, SandboxDied
from workflows.sandbox.source import error_at
from workflows.values import CHUNK_ROWS

HARNESS_LINE = 2 * limits.CODE_CHARACTERS  # all scripts share one name, so only its line tells whose a frame is
SETTINGS = {
    "memory": limits.MEMORY_BYTES,
    "output": limits.DATA_BYTES,
    "nesting": limits.NESTING,
    "chunk": CHUNK_ROWS,
    "log": LOG_LIMIT,
    "harness_line": HARNESS_LINE,
}
_PARSER_PLACE = re.compile(r"at <input>:(\d+):")
_CALL_PLACE = re.compile(r"\(<input>:(\d+):")


def _as_function(code: str) -> str:
    return f'(function lambda(input) {{"use strict"; {code}\n}})'


@lru_cache(maxsize=16_384)
def syntax_error(code: str) -> tuple[int | None, str] | None:
    try:
        quickjs.Context().compile(_as_function(code))
    except quickjs.JSException as error:
        message, _, stack = str(error).partition("\n")
        place = _PARSER_PLACE.search(stack)
        return int(place[1]) if place else None, message
    return None


class JavaScriptSandbox(Sandbox):
    def __init__(self) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", javascript_worker.__file__, orjson.dumps(SETTINGS).decode()],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                env={"TZ": "UTC"},
                start_new_session=True,
            )
        super().__init__(self._process.pid)

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def release(self) -> None:
        self._process.wait()

    def run(self, call: Call) -> bytes:
        try:
            self._connection.send_bytes(orjson.dumps([_as_function(call.code), call.seed or secrets.token_hex(16)]))
            self._connection.send_bytes(call.input)
            while (reply := self._connection.recv_bytes()).startswith(javascript_worker.LOG):
                call.log.write(reply[1:].decode())
        except (EOFError, OSError):
            raise SandboxDied from None
        if reply.startswith(javascript_worker.OUTPUT):
            return reply[1:]
        raise _explain(orjson.loads(reply[1:]), call.code)


def _explain(fault: dict[str, str], code: str) -> BlockError:
    match fault.get("limit"):
        case "memory":
            return limits.out_of_memory()
        case "output":
            return limits.too_much("output")
        case "nesting":
            return limits.too_deep()
    if unreadable := syntax_error(code):
        return error_at(code, *unreadable, param="code")
    lines = map(int, _CALL_PLACE.findall(fault.get("stack", "")))
    return error_at(code, next((line for line in lines if line < HARNESS_LINE), None), fault["message"])
