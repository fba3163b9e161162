"""What passes between blocks: any JSON value, usually a table (a list of objects).

A value is held as JSON text, so no block can alter another's input, and it is known by the hash of that text. A table
is cut into chunks of rows, so that a page of it reads one chunk and unchanged chunks are stored once.
"""

import hashlib
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Self, TypeVar

import orjson

from workflows.errors import BlockError, Refusal

Row = dict[str, Any]
T = TypeVar("T")

CHUNK_ROWS = 1000
TABLE_BYTES = 2048 * 2**20  # of JSON text, which a worker holds whole while it makes the table
INTEGERS = range(-(2**63), 2**64)
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"000000000")
_SURROGATE = re.compile("[\ud800-\udfff]")


class TableTooLarge(BlockError, Refusal):
    """Both, because a run's items are made into a table before any block runs."""


def require_room(size: float) -> None:
    if size > TABLE_BYTES:
        raise TableTooLarge(f"The table would be over {TABLE_BYTES // 2**20:,} MB as JSON. Use fewer rows or columns.")


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def batches(things: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(things)
    while batch := list(islice(remaining, size)):
        yield batch


def as_text(cell: Any) -> str:
    """The spelling in which ids and choices compare: 1, 1.0 and "1" are the same, and a missing cell is empty."""
    if isinstance(cell, str):
        return cell
    if cell is None:
        return ""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return str(int(cell))
    return orjson.dumps(cell).decode()


@dataclass(frozen=True, slots=True)
class Value:
    hash: str
    chunks: Sequence[bytes]  # JSON texts; a stored value's are read on demand
    chunk_hashes: Sequence[str]
    size: int
    row_count: int | None = None  # None where the value is not a table
    columns: Sequence[str] = ()

    @classmethod
    def of(cls, data: Any) -> Self:
        if isinstance(data, list) and all(isinstance(row, dict) for row in data):
            return cls.of_rows(data)
        text = _encode(data)
        text_hash = digest(text)
        return cls(text_hash, [text], [text_hash], len(text))

    @classmethod
    def of_rows(cls, rows: Iterable[Row], into: Any = None) -> Self:
        """A table from rows, of which only one chunk is held decoded at a time. `into` takes the chunks, as a list."""
        chunks = [] if into is None else into
        columns: dict[str, None] = {}
        count = size = 0
        for batch in batches(rows, CHUNK_ROWS):
            chunks.append(chunk := _encode(batch, first_row=count))
            size += len(chunk)
            if into is None:
                require_room(size)
            columns.update(dict.fromkeys(chain.from_iterable(batch)))
            count += len(batch)
        return cls.of_chunks(chunks, [digest(chunk) for chunk in chunks], count, columns)

    @classmethod
    def of_chunks(cls, chunks: Sequence[bytes], hashes: list[str], count: int, columns: Iterable[str]) -> Self:
        return cls(digest(f"table {hashes}".encode()), chunks, hashes, sum(map(len, chunks)), count, list(columns))

    @classmethod
    def parse(cls, text: bytes) -> Self:
        # orjson would read an integer over 64 bits as a rounded float, without a word.
        may_overflow = b"0" * 19 in text.translate(_DIGITS_AS_ZERO)
        try:
            return cls.of(json.loads(text) if may_overflow else orjson.loads(text))
        except (ValueError, RecursionError) as error:
            raise BlockError(f"The output cannot be stored as JSON: {error}.") from None

    @property
    def is_table(self) -> bool:
        return self.row_count is not None

    def text(self) -> bytes:
        if not self.is_table:
            return self.chunks[0]
        return b"[%b]" % b",".join(memoryview(chunk)[1:-1] for chunk in self.chunks)

    def data(self) -> Any:
        """A fresh copy, the caller's to change."""
        return list(self.rows()) if self.is_table else orjson.loads(self.chunks[0])

    def rows(self, start: int = 0, stop: int | None = None) -> Iterator[Row]:
        count = self.row_count or 0
        stop = count if stop is None else min(stop, count)
        for first in range(start - start % CHUNK_ROWS, stop, CHUNK_ROWS):
            yield from orjson.loads(self.chunks[first // CHUNK_ROWS])[max(start - first, 0) : stop - first]


def _encode(data: Any, first_row: int = 0) -> bytes:
    try:
        text = orjson.dumps(data)
    except orjson.JSONEncodeError as error:
        raise BlockError(_fault(data, first_row) or f"The output cannot be stored as JSON: {error}.") from None
    # orjson writes NaN and infinity as null. Reading back is the quick way to tell those from None.
    if b"null" in text and orjson.loads(text) != data and (fault := _fault(data, first_row)):
        raise BlockError(fault)
    return bytes(memoryview(text))  # without the spare capacity of orjson's buffer


def _fault(data: Any, first_row: int) -> str | None:
    """Names the first part of `data` that JSON cannot hold."""
    parts = [(f"output[{first_row + i}]", row) for i, row in enumerate(data)] if isinstance(data, list) else []
    stack, seen = parts[::-1] or [("output", data)], set()
    while stack:
        path, part = stack.pop()
        if isinstance(part, float) and not math.isfinite(part):
            return f"{path} is {'NaN' if math.isnan(part) else 'infinite'}, which JSON cannot hold. Give None instead."
        if isinstance(part, int) and not INTEGERS.start <= part < INTEGERS.stop:
            return f"{path} is an integer over 64 bits, which JSON cannot hold. Give it as text instead."
        if isinstance(part, str) and _SURROGATE.search(part):
            return f"{path} holds half of a character (a lone surrogate). Cut text between characters."
        if isinstance(part, dict | list | tuple) and id(part) not in seen:
            seen.add(id(part))
            children = part.items() if isinstance(part, dict) else enumerate(part)
            stack.extend(reversed([(f"{path}[{key!r}]", child) for key, child in children]))
    return None
