"""A named pipe in the home that wakes a waiting cluster at once. A ring that is missed costs only a poll's delay."""

import os
import select
from contextlib import suppress
from functools import cache

from django.conf import settings

NAME = "doorbell"


def ring() -> None:
    with suppress(OSError):  # nobody is listening, or it is ringing already
        bell = os.open(settings.HOME / NAME, os.O_WRONLY | os.O_NONBLOCK)
        try:
            os.write(bell, b".")
        finally:
            os.close(bell)


def wait(seconds: float) -> None:
    for bell in select.select(_listen(), [], [], seconds)[0]:
        with suppress(BlockingIOError):  # another cluster heard it too
            os.read(bell, 4096)


@cache
def _listen() -> list[int]:
    """Nothing, on a file system that has no named pipes."""
    with suppress(OSError):
        os.mkfifo(settings.HOME / NAME, 0o600)
    # Opened for writing too, or it would read as ended whenever no ringer has it open.
    return [os.open(settings.HOME / NAME, os.O_RDWR | os.O_NONBLOCK)] if (settings.HOME / NAME).is_fifo() else []
