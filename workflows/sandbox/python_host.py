"""What the preludes ask of CPython. A lambda can call these too, so each is pure and bounds its own work."""

import builtins
import importlib
import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from functools import cache
from typing import Any

from workflows.sandbox import python_regex
from workflows.sandbox.python_code import MODULES

DATE_CHARACTERS = 200
DATE_TYPES: dict[str, Any] = {"datetime": datetime, "date": date, "time": time}
ALWAYS_GAPS = {"NotImplementedError", "ImportError", "ModuleNotFoundError"}
LIMIT_ERRORS = {"MemoryError", "RecursionError"}
_GAP_WORDS = re.compile(
    r"(?i)monty|not yet supported|unknown encoding|keyword argument|\) takes |backtrack|^pow\(\) 2nd|no such group"
)
_NO_ATTRIBUTE = re.compile(r"(?:module |type object )?'(?:[\w.]+\.)?(\w+)'(?: object)? has no attribute '(\w+)'")
_NO_NAME = re.compile(r"name '(\w+)' is not defined")
_OTHER_DIGITS = re.compile(r"^(?:invalid literal|could not convert)[^']*'[-+\d\s._]*[^\D0-9][\d\s._]*'$")


def is_gap(kind: str, message: str) -> bool:
    """Whether an error may come from what Monty lacks, where CPython would have gone on."""
    message = message[:500]
    if kind == "AttributeError" and (found := _NO_ATTRIBUTE.match(message)):
        return hasattr(_owners().get(found[1]), found[2])
    if kind == "NameError" and (found := _NO_NAME.match(message)):
        return hasattr(builtins, found[1])
    if kind == "OverflowError":
        return "C ssize_t" in message
    return kind in ALWAYS_GAPS or bool(_GAP_WORDS.search(message) or _OTHER_DIGITS.match(message))


@cache
def _owners() -> dict[str, Any]:
    modules = {name: importlib.import_module(name) for name in ("builtins", *MODULES)}
    types = {name: part for module in modules.values() for name, part in vars(module).items() if isinstance(part, type)}
    # `datetime` and `time` each name a module and a type.
    both = {name: type(name, (), dict.fromkeys(dir(types[name]) + dir(modules[name]))) for name in ("datetime", "time")}
    return types | modules | both


def read_date(kind: str, text: str, format: str | None = None) -> datetime | date | time:
    if len(text) + len(format or "") > DATE_CHARACTERS:
        raise ValueError(f"time data {text[:DATE_CHARACTERS]!r} is too long to be a date")
    return DATE_TYPES[kind].fromisoformat(text) if format is None else datetime.strptime(text, format)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "__host_is_gap": lambda kind, message: kind in LIMIT_ERRORS or is_gap(kind, message),
    "__host_read_date": read_date,
    "__host_timedelta": timedelta,
    "__host_read_pattern": python_regex.read_pattern,
    "__host_spell_pattern": python_regex.spell_pattern,
    "__host_spell_template": python_regex.spell_template,
}
