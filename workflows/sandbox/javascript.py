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

LIMITS = {"memory": limits.MEMORY_BYTES, "output": limits.DATA_BYTES, "nesting": limits.NESTING, "log": LOG_LIMIT}
_FRAME = re.compile(r"<input>:(\d+):\d+\)?$", re.MULTILINE)


def _as_function(code: str) -> str:
    return f'(function lambda(input) {{"use strict"; {code}\n}})'


@lru_cache(maxsize=16_384)
def syntax_error(code: str) -> tuple[int | None, str] | None:
    try:
        quickjs.Context().compile(_as_function(code))
    except quickjs.JSException as error:
        message, _, stack = str(error).partition("\n")
        return _line(stack), message
    return None


class JavaScriptSandbox(Sandbox):
    def __init__(self) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", javascript_worker.__file__, orjson.dumps(LIMITS).decode()],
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
    return error_at(code, _line(fault.get("stack", "")), fault["message"])


def _line(stack: str) -> int | None:
    frame = _FRAME.search(stack)
    return int(frame[1]) if frame else None
