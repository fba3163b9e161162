"""The JSON text that goes into a sandbox, and the value that comes out.

A list comes out cut as a table is stored, one chunk to a line, so that a chunk which was seen before is not read again.
"""

import json
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from threading import Lock
from typing import Any

import orjson
from cachetools import LRUCache

from workflows.errors import BlockError
from workflows.sandbox import limits
from workflows.values import CHUNK_ROWS, Value, digest

_NOT_BRACKETS = bytes(set(range(256)) - set(b'[]{}"'))
_BRACES_AS_BRACKETS = bytes.maketrans(b"{}", b"[]")
KEPT_COLUMNS = 100_000

# Chunks that came out just as they are stored, by hash and without their text.
_seen: LRUCache[str, Value] = LRUCache(KEPT_COLUMNS, getsizeof=lambda chunk: min(len(chunk.columns) + 10, KEPT_COLUMNS))
_seen_lock = Lock()


def write_input(inputs: Mapping[str, Value]) -> bytes:
    if sum(value.size for value in inputs.values()) > limits.DATA_BYTES:
        raise limits.too_much("input")
    return b"{%b}" % b",".join([b"%b:%b" % (orjson.dumps(name), value.text()) for name, value in inputs.items()])


def read_output(text: bytes) -> Value:
    if len(text) > limits.DATA_BYTES:  # the sandboxes count characters, which may take several bytes each
        raise limits.too_much("output")
    if b"\n" in text:
        with suppress(BlockError):  # reading it whole tells where the fault is
            if table := _read_table(text.split(b"\n")):
                return table
    return _read(text.replace(b"]\n[", b","))


def _read_table(lines: list[bytes]) -> Value | None:
    parts: list[Value] = []
    for line in lines:
        part = _read_chunk(line)
        if not part.row_count or part.row_count > CHUNK_ROWS or (parts and parts[-1].row_count != CHUNK_ROWS):
            return None
        parts.append(part)
    return Value.of_chunks(
        [part.chunks[0] for part in parts],
        [part.chunk_hashes[0] for part in parts],
        sum(part.row_count or 0 for part in parts),
        dict.fromkeys(chain.from_iterable(part.columns for part in parts)),
    )


def _read_chunk(line: bytes) -> Value:
    line_hash = digest(line)
    with _seen_lock:
        if seen := _seen.get(line_hash):
            return replace(seen, chunks=[line])
    chunk = _read(line)
    if chunk.chunk_hashes == [line_hash]:
        with _seen_lock:
            _seen[line_hash] = replace(chunk, chunks=())
    return chunk


def _read(text: bytes) -> Value:
    if len(text) > 2 * limits.NESTING and _is_too_deep(text):
        raise limits.too_deep()
    try:
        value = Value.parse(text)
    except BlockError:
        if b"NaN" in text or b"Infinity" in text or b"\\ud" in text:
            Value.of(json.loads(text))  # this parser lets them through, so that the error can say where they are
        raise
    # Keys such as 1 and "1" are written alike, and reading keeps only the last: a colon goes missing.
    if text.count(b":") != sum([chunk.count(b":") for chunk in value.chunks]):
        json.loads(text, object_pairs_hook=_refuse_repeated_keys)
    return value


def _is_too_deep(text: bytes) -> bool:
    marks = text.replace(b"\\\\", b"").replace(b'\\"', b"").translate(_BRACES_AS_BRACKETS, _NOT_BRACKETS)
    brackets = b"".join(marks.replace(b'""', b"").split(b'"')[::2])
    for _ in range(limits.NESTING):
        brackets = brackets.replace(b"[]", b"")  # peels off the innermost level
    return bool(brackets)


def _refuse_repeated_keys(pairs: list[tuple[str, Any]]) -> None:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise BlockError(f"Two keys in the output both become “{key}” in JSON. Give the keys one type.")
