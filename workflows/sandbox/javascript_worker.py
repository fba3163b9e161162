"""The script of a JavaScript sandbox process. It imports nothing of the product, so that it starts quickly.

A request is two messages: JSON `[code, seed]`, then the input. A reply starts with one of the tags below.
"""

import json
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

import _quickjs  # type: ignore[import-not-found]

LOG, OUTPUT, FAULT = b"L", b"O", b"F"
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"000000000")


def serve(requests: Connection, replies: Connection, settings_text: str) -> None:
    settings = json.loads(settings_text)
    source = Path(__file__).with_name("harness.js").read_text(encoding="utf-8")
    harness = _quickjs.Context().compile("\n" * settings["harness_line"] + source)
    while True:
        # A whole new runtime for each call, made while the caller is busy with the last reply.
        context = _quickjs.Context()
        context.set_memory_limit(settings["memory"])
        context.add_callable("writeLog", lambda text: replies.send_bytes(LOG + text.encode()))
        run = context.eval_bytecode(harness)(settings_text)

        code, seed = json.loads(requests.recv_bytes())
        text = requests.recv_bytes()
        has_long_numbers = b"0" * 16 in text.translate(_DIGITS_AS_ZERO)
        try:
            replies.send_bytes(run(code, text.decode(), has_long_numbers, seed).encode())
        except _quickjs.JSException:  # the harness catches everything, unless there is no memory left to do it with
            replies.send_bytes(FAULT + b'{"limit": "memory"}')
        del run, context, text


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        serve(Connection(0), Connection(1), sys.argv[1])
