from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import NamedTuple


class Level(StrEnum):
    OK = "ok"
    SKIPPED = "skipped"
    WARNING = "warning"  # it works, but somebody should look
    ERROR = "error"  # something does not work, or is unsafe


class Finding(NamedTuple):
    level: Level
    message: str
    remedy: str = ""


Findings = Iterator[Finding]
Check = Callable[[], Findings]


def ok(message: str) -> Finding:
    return Finding(Level.OK, message)


def skipped(message: str) -> Finding:
    return Finding(Level.SKIPPED, message)


def warning(message: str, remedy: str) -> Finding:
    return Finding(Level.WARNING, message, remedy)


def error(message: str, remedy: str) -> Finding:
    return Finding(Level.ERROR, message, remedy)


def some(names: list[str], most: int = 5) -> str:
    return ", ".join(f"“{name}”" for name in names[:most]) + (f" and {len(names) - most:,} more" * (len(names) > most))
