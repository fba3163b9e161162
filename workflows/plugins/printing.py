"""Standard output is for a command's report, so what a plug-in prints goes to its step's log, or to standard error."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from contextvars import ContextVar
from typing import Any

from workflows.blocks.base import Log

_log: ContextVar[Log | None] = ContextVar("log", default=None)
_lock = threading.Lock()  # over the two below, which all threads share as they share the stream
_callers: set[object] = set()
_undo = ExitStack()


class _Printed:
    def write(self, text: str) -> int:
        (_log.get() or sys.stderr).write(text.encode(errors="replace").decode())
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(sys.stderr, name)


@contextmanager
def printing_to(log: Log | None) -> Iterator[None]:
    caller, before = object(), _log.set(log)
    try:
        with _lock:
            _callers.add(caller)
            if len(_callers) == 1:
                _divert()
        yield
    finally:
        _log.reset(before)
        with _lock:
            _callers.discard(caller)
            if not _callers:
                _undo.close()


def _divert() -> None:
    # The descriptor too, for native code and child processes.
    sys.stdout.flush()
    original = os.dup(1)
    _undo.callback(os.close, original)
    _undo.callback(os.dup2, original, 1)
    _undo.callback(sys.stdout.flush)
    os.dup2(2, 1)
    _undo.enter_context(redirect_stdout(_Printed()))
