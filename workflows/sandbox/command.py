"""Running a program in a process group that ends with the call, or with this process."""

import codecs
import math
import os
import selectors
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO

from workflows.blocks.base import Log
from workflows.errors import BlockError
from workflows.sandbox.limits import MB

OUTPUT_BYTES = 250 * MB
TAIL_CHARACTERS = 1500
POLL_SECONDS = 0.05
DRAIN_SECONDS = 1.0  # a daemon that has left the group may never stop writing


@dataclass
class Command:
    words: Sequence[str]
    env: Mapping[str, str]
    folder: str
    timeout: float | None
    log: Log
    interrupted: bool = False
    _tail: str = ""

    def run(self, stdin: IO[bytes], stdout: IO[bytes]) -> None:
        with _process_group() as group, self._start(stdin, group) as process:
            try:
                self._follow(process, group, stdout)
            finally:
                _kill(group)
                process.kill()  # it may have left the group
        if (code := process.returncode) < 0:
            raise self._failure(f"The command was ended by signal {-code} ({signal.strsignal(-code)}).")
        if code:
            raise self._failure(f"The command exited with status {code}.")

    def _start(self, stdin: IO[bytes], group: int) -> subprocess.Popen[bytes]:
        pipe = subprocess.PIPE
        try:
            return subprocess.Popen(
                self.words, stdin=stdin, stdout=pipe, stderr=pipe, env=self.env, cwd=self.folder, process_group=group
            )
        except OSError as error:
            remedy = "Check `folder`." if error.filename == self.folder else "Check `program` and `arguments`."
            raise BlockError(f"The command cannot start. {error.strerror}: “{error.filename}”. {remedy}") from None

    def _follow(self, process: subprocess.Popen[bytes], group: int, stdout: IO[bytes]) -> None:
        assert process.stdout and process.stderr
        deadline, drained_by = time.monotonic() + (self.timeout or math.inf), math.inf
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        with selectors.DefaultSelector() as pipes:
            pipes.register(process.stdout, selectors.EVENT_READ)
            pipes.register(process.stderr, selectors.EVENT_READ)
            while process.returncode is None or (pipes.get_map() and time.monotonic() < drained_by):
                if process.returncode is None:
                    self._require_time(deadline)
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(0 if pipes.get_map() else POLL_SECONDS)
                        _kill(group)  # what it left in the background would hold the pipes open
                        drained_by = time.monotonic() + DRAIN_SECONDS
                for key, _ in pipes.select(POLL_SECONDS if pipes.get_map() else 0):
                    if not (data := os.read(key.fd, 1 << 20)):
                        pipes.unregister(key.fileobj)
                    elif key.fileobj is process.stderr:
                        self.log.write(text := decoder.decode(data))
                        self._tail = (self._tail + text)[-TAIL_CHARACTERS:]
                    elif stdout.write(data) and stdout.tell() > OUTPUT_BYTES:
                        raise BlockError(f"The command printed over {OUTPUT_BYTES // MB} MB. Have it write to a file.")

    def _require_time(self, deadline: float) -> None:
        if self.interrupted:
            raise BlockError("The command was stopped before it finished.")
        if time.monotonic() > deadline:
            raise self._failure(f"The command timed out after {self.timeout:g} s. Raise the block's `timeout`.")

    def _failure(self, message: str) -> BlockError:
        tail = "\n".join(self._tail.strip().splitlines()[-10:])
        return BlockError(f"{message} Its standard error ends:\n{tail}" if tail else message)


@contextmanager
def _process_group() -> Iterator[int]:
    """Its leader kills the group when its input ends, as that does even if this process is killed with -9."""
    with subprocess.Popen(
        ["/bin/sh", "-c", "trap '' HUP INT TERM; echo; read line; kill -9 0"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={},
        process_group=0,
    ) as leader:
        assert leader.stdout
        leader.stdout.readline()  # the trap is set
        yield leader.pid


def _kill(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS refuses a group of which only zombies are left
        os.killpg(group, signal.SIGKILL)
