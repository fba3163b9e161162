"""The life of a sandbox process: started on first use, kept between calls, and killed to end a call early."""

import math
import os
import subprocess
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field
from weakref import WeakSet

from workflows.blocks.base import Log
from workflows.errors import BlockError

WATCH_SECONDS = 0.1
RETIRE_AFTER_SECONDS = 2.0  # a long call may leave its process holding much memory, and a new one is cheap beside it


class SandboxDied(Exception):
    """The process ended in the middle of a call."""


class Sandbox:
    """One process, which serves one call at a time and keeps nothing from one to the next."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.deadline = math.inf
        self.killed = threading.Event()
        # Code in an endless loop never notices that we are gone. This shell does, even after kill -9: its input ends.
        self._tether = subprocess.Popen(
            ["/bin/sh", "-c", f"read line; kill -9 {pid}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={},
            start_new_session=True,
        )
        _started.add(self)
        threading.Thread(target=self._watch, name="sandbox", daemon=True).start()

    def run(self, call: "Call") -> bytes:
        """The output as JSON text. Raises BlockError for a fault in the code, after which the process is fit to use."""
        raise NotImplementedError

    def is_alive(self) -> bool:
        raise NotImplementedError

    def release(self) -> None:
        """Free what is left of the process once it is killed."""

    def cut_tether(self) -> None:
        assert self._tether.stdin
        self._tether.stdin.close()

    def _watch(self) -> None:
        while not self.killed.wait(WATCH_SECONDS):
            if time.monotonic() > self.deadline:
                self.killed.set()
        self.cut_tether()
        self._tether.wait()
        self.release()


@dataclass(slots=True)
class Call:
    code: str
    input: bytes  # JSON text
    seed: str | None
    timeout: float | None
    log: Log
    _interrupted: bool = False
    # Whoever pops the sandbox owns it, so an interrupt that comes late cannot kill the next call. No lock is used,
    # because an exception from a signal handler could leave one held.
    _held: list[Sandbox] = field(default_factory=list)

    def run_in(self, kind: type[Sandbox]) -> bytes:
        sandbox, reusable = _take(kind), False
        start = time.monotonic()
        deadline = start + (self.timeout or math.inf)
        try:
            self._held.append(sandbox)
            sandbox.deadline = deadline
            if self._interrupted:
                raise SandboxDied
            output = sandbox.run(self)
            reusable = True
            return output
        except BlockError:
            reusable = True
            raise
        except SandboxDied:
            raise self._ended_early(deadline) from None
        finally:
            sandbox.deadline = math.inf
            if reusable and time.monotonic() < min(deadline, start + RETIRE_AFTER_SECONDS) and _pop(self._held):
                _idle[kind].append(sandbox)
            else:
                sandbox.killed.set()

    def interrupt(self) -> None:
        self._interrupted = True
        if sandbox := _pop(self._held):
            sandbox.killed.set()

    def _ended_early(self, deadline: float) -> BlockError:
        if time.monotonic() >= deadline:
            return BlockError(
                f"The code timed out after {self.timeout:g} s. If it needs longer, raise the block's `timeout`."
            )
        if self._interrupted:
            return BlockError("The code was stopped before it finished.")
        return BlockError("The process that ran the code died. Check that the machine has memory to spare, and retry.")


_idle: defaultdict[type[Sandbox], list[Sandbox]] = defaultdict(list)
_started: WeakSet[Sandbox] = WeakSet()
_inherited: list[Sandbox] = []  # the parent's, which would be stopped if a child freed them


def warm(kind: type[Sandbox]) -> None:
    if not any(isinstance(sandbox, kind) and not sandbox.killed.is_set() for sandbox in list(_started)):
        _idle[kind].append(kind())  # type: ignore[call-arg]


def _take(kind: type[Sandbox]) -> Sandbox:
    while sandbox := _pop(_idle[kind]):
        if sandbox.is_alive():
            return sandbox
        sandbox.killed.set()
    return kind()  # type: ignore[call-arg]


def _pop(sandboxes: list[Sandbox]) -> Sandbox | None:
    try:
        return sandboxes.pop()
    except IndexError:
        return None


def _disown_after_fork() -> None:
    for sandbox in _started:
        sandbox.cut_tether()  # only this copy of the pipe, which would keep the parent's sandboxes alive after it
    _inherited.extend(_started)
    _idle.clear()


os.register_at_fork(after_in_child=_disown_after_fork)
