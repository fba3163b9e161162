"""How an output differs from the recorded one, in words."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import orjson

from runs.outputs import load_values
from workflows.values import Value

TOLERANCE = 1e-9  # processors and numerical libraries round differently
QUOTED_CHARACTERS = 60
_ABSENT: Any = object()


@dataclass(frozen=True)
class Difference:
    is_rounding: bool
    words: str


@lru_cache(maxsize=256)
def difference(recorded_hash: str | None, replayed_hash: str | None) -> Difference:
    """Of two values whose hashes differ."""
    if not (recorded_hash and replayed_hash):
        return Difference(False, "It gave nothing this time." if recorded_hash else "It gave nothing when recorded.")
    values = load_values([recorded_hash, replayed_hash])
    recorded, replayed = values[recorded_hash], values[replayed_hash]
    is_table = recorded.is_table and replayed.is_table
    count, first, gap = 0, "", 0.0
    for place, before, now in _row_pairs(recorded, replayed) if is_table else [("", recorded.data(), replayed.data())]:
        real = ""
        for path, old, new in _changes(before, now):
            if _is_rounding(old, new):
                gap = max(gap, abs(old - new))
            elif not real:
                where = ", ".join(filter(None, [place, path and f"“{path[:200]}”"])) or "the value"
                real = f"{where} was {_shown(old)} and is {_shown(new)}"
        count, first = count + bool(real), first or real
    words = []
    if is_table and recorded.row_count != replayed.row_count:
        words.append(f"It has {replayed.row_count:,} rows, and had {recorded.row_count:,}.")
    if first:
        words.append(f"Rows that differ: {count:,}. The first: {first}." if is_table else f"The first change: {first}.")
    if words:
        return Difference(False, " ".join(words))
    return Difference(True, f"Numbers differ by at most {gap:.1e}." if gap else "Only the order of keys differs.")


def _row_pairs(recorded: Value, replayed: Value) -> Iterator[tuple[str, Any, Any]]:
    for number, (before, now) in enumerate(zip(recorded.rows(), replayed.rows(), strict=False), 1):
        if orjson.dumps(before) != orjson.dumps(now):  # == would take true for 1
            yield f"row {number:,}", before, now


def _changes(old: Any, new: Any, path: str = "") -> Iterator[tuple[str, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from _changes(old.get(key, _ABSENT), new.get(key, _ABSENT), f"{path}.{key}" if path else key)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _changes(pair[0], pair[1], f"{path}[{index}]")
    elif type(old) is not type(new) or old != new:
        yield path, old, new


def _is_rounding(old: Any, new: Any) -> bool:
    return type(old) is type(new) is float and math.isclose(old, new, rel_tol=TOLERANCE, abs_tol=TOLERANCE**2)


def _shown(cell: Any) -> str:
    text = "absent" if cell is _ABSENT else orjson.dumps(cell).decode()
    return text if len(text) <= QUOTED_CHARACTERS else f"{text[:QUOTED_CHARACTERS]}…"
