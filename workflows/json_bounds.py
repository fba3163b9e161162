"""JSON from outside, refused before parsing it could exhaust the stack or memory."""

import json
import math
import re
from itertools import accumulate, islice
from typing import Any

from workflows.errors import Refusal
from workflows.values import INTEGERS

MAX_DEPTH = 100
MAX_VALUES = 2_000_000

_NOT_MARKS = bytes(set(range(256)) - set(b'[]{},"'))
_STEP = dict(zip(b"[]{}", (1, -1, 1, -1), strict=True))
_MAYBE_SURROGATE = re.compile(rb"\\u[dD][89a-fA-F]")


def read_json(text: bytes, *, what: str) -> Any:
    """Gives only what can be stored and written again: no NaN, integer over 64 bits or half of a character."""
    marks = text.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_MARKS).replace(b'""', b"")
    parts, structure = marks.split(b'"', 2 * MAX_VALUES), bytearray()
    for outside_texts in islice(parts, 0, None, 2):  # `join` would take 80 bytes for each
        structure += outside_texts
    brackets = structure.replace(b",", b"")
    if len(parts) > 2 * MAX_VALUES or structure.count(b",") + len(brackets) // 2 > MAX_VALUES:
        raise Refusal(f"{what} holds over {MAX_VALUES:,} values. Send less at a time.")
    if max(accumulate(map(_STEP.__getitem__, brackets)), default=0) > MAX_DEPTH:
        raise Refusal(f"{what} is nested over {MAX_DEPTH} deep. Flatten it.")
    try:
        data = json.loads(text.decode(), parse_int=_integer, parse_float=_finite, parse_constant=_finite)
        if _MAYBE_SURROGATE.search(text):
            json.dumps(data, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise Refusal(f"{what} holds half of a character (a lone surrogate). Cut text between characters.") from None
    except ValueError as error:
        raise Refusal(f"{what} is not valid JSON: {error}.") from None
    return data


def _integer(text: str) -> int:
    if len(text) > 20 or (number := int(text)) not in INTEGERS:
        raise ValueError("an integer is over 64 bits, and must be given as text")
    return number


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("a number is NaN or infinite")
    return number
