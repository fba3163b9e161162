"""Pages of a stored table in a column's order. The order is worked out once, on disk, and then costs 8 bytes a row."""

import re
import sqlite3
import threading
from array import array
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import accumulate, groupby
from typing import Any

import orjson

from workflows.values import CHUNK_ROWS, Row, Value

KEPT_ROWS = 8_000_000  # over all remembered orders; the latest is kept whatever its size
KEPT_ORDERS = 200
_NUMBER, _TEXT, _BOOLEAN, _NESTED, _MISSING = range(5)
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


@dataclass(frozen=True)
class Order:
    rows: "array[int]"  # row numbers, ascending, with the missing cells last
    present: int  # how many rows have the cell
    ends: "array[int]"  # where each row's text ends in its chunk, so that a page parses only its own rows

    def row_at(self, place: int, descending: bool) -> int:
        return self.rows[self.present - 1 - place if descending and place < self.present else place]


_orders: dict[tuple[str, str], Order] = {}  # the least recently used first
_remembering, _sorting = threading.Lock(), threading.Lock()


def sorted_rows(value: Value, column: str, *, descending: bool, offset: int, limit: int) -> list[Row]:
    order = _order_of(value, column)
    numbers = [order.row_at(place, descending) for place in range(offset, min(offset + limit, len(order.rows)))]
    rows = {}
    for index, group in groupby(sorted(numbers), key=lambda number: number // CHUNK_ROWS):
        chunk = value.chunks[index]
        for number in group:
            before = order.ends[number - 1] if number % CHUNK_ROWS else 0
            rows[number] = orjson.loads(chunk[before + 1 : order.ends[number]])
    return [rows[number] for number in numbers]


def forget_orders() -> None:
    with _sorting, _remembering:
        _orders.clear()


def _order_of(value: Value, column: str) -> Order:
    key = (value.hash, column)
    if order := _recall(key):
        return order
    # A table asks for several pages at once, and all but the first should find the order made.
    with _sorting:
        order = _recall(key) or _sort(value, column)
        with _remembering:
            _orders[key] = order
            while len(_orders) > KEPT_ORDERS or (
                len(_orders) > 1 and sum(len(kept.rows) for kept in _orders.values()) > KEPT_ROWS
            ):
                del _orders[next(iter(_orders))]
    return order


def _recall(key: tuple[str, str]) -> Order | None:
    with _remembering:
        if order := _orders.pop(key, None):
            _orders[key] = order
        return order


def _sort(value: Value, column: str) -> Order:
    ends = array("I")

    def keys() -> Iterator[tuple[int, Any, str]]:
        for index in range(len(value.chunks)):
            rows = orjson.loads(value.chunks[index])
            # One byte before each row is its comma, or the opening bracket.
            ends.extend(accumulate(len(orjson.dumps(row)) + 1 for row in rows))
            yield from [_key(row.get(column)) for row in rows]

    # A nameless database spills to disk, so memory does not grow with the column's text.
    with closing(sqlite3.connect("")) as scratch:
        scratch.execute("CREATE TABLE cells (kind, key, tie)")
        scratch.executemany("INSERT INTO cells VALUES (?, ?, ?)", keys())
        ordered = scratch.execute("SELECT rowid - 1 FROM cells ORDER BY kind, key, tie, rowid")
        numbers = array("I", (number for (number,) in ordered))
        [(present,)] = scratch.execute("SELECT COUNT(*) FROM cells WHERE kind <> ?", [_MISSING])
    return Order(numbers, present, ends)


def _key(cell: Any) -> tuple[int, Any, str]:
    """Numbers, with text that spells one (ids are text); other text, ignoring case; booleans; lists and objects."""
    if cell is None or cell == "":
        return _MISSING, 0, ""
    if isinstance(cell, str):
        if not (len(cell) < 300 and (spelled := _PLAIN_NUMBER.fullmatch(cell))):
            return _TEXT, cell.casefold(), ""
        cell = float(cell) if spelled[1] else int(cell)
    if isinstance(cell, bool):
        return _BOOLEAN, cell, ""
    if isinstance(cell, int) and not -(2**63) <= cell < 2**63:
        # Past SQLite's integers: the nearest float, and then what rounding left out.
        return _NUMBER, float(cell), f"{cell - int(float(cell)) + 10**300:0301}"
    if isinstance(cell, int | float):
        return _NUMBER, cell, ""
    return _NESTED, orjson.dumps(cell), ""
