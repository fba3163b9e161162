"""Values in the database, by content hash: a backup is one file, and other machines need no shared disk."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import zstandard
from django.db import transaction

from runs import clock
from runs.engine.states import Outputs
from runs.sql import from_json, insert_many, query, query_in, to_json
from workflows.values import Value

INLINE_BYTES = 2000
CHUNKS_PER_COMMIT = 100  # so that a participant's answer never waits long behind a large output


class StoredChunks(Sequence[bytes]):
    def __init__(self, hashes: Sequence[str]) -> None:
        self._hashes = hashes

    def __len__(self) -> int:
        return len(self._hashes)

    def __getitem__(self, index: Any) -> Any:
        [(data,)] = query("SELECT data FROM runs_chunk WHERE hash = %s", self._hashes[index])
        return zstandard.decompress(data)


def save_value(value: Value) -> str:
    save_values([value])
    return value.hash


def save_values(values: Collection[Value]) -> None:
    for value in values:
        save_chunks(value)
    with transaction.atomic():
        save_headers(values)
        for value in values:
            query("UPDATE runs_output SET saved_at = %s WHERE hash = %s", clock.now(), value.hash)


def save_chunks(value: Value) -> None:
    """Call this before the transaction that refers to the value. A chunk that nothing refers to does no harm."""
    if _is_inline(value):
        return
    missing = {chunk_hash: index for index, chunk_hash in enumerate(value.chunk_hashes)}
    for (stored,) in list(query_in("SELECT hash FROM runs_chunk WHERE hash IN ({})", among=missing)):
        del missing[stored]
    compressor, todo = zstandard.ZstdCompressor(level=1), list(missing.items())
    for start in range(0, len(todo), CHUNKS_PER_COMMIT):
        rows = [(name, compressor.compress(value.chunks[at])) for name, at in todo[start : start + CHUNKS_PER_COMMIT]]
        with transaction.atomic():
            insert_many("runs_chunk (hash, data)", rows, "ON CONFLICT DO NOTHING")


def save_headers(values: Collection[Value]) -> None:
    for value in values:
        save_chunks(value)  # finds nothing to do, unless housekeeping has just removed a chunk
    insert_many(
        "runs_output (hash, size, row_count, columns, chunk_hashes, inline)",
        [
            (
                v.hash,
                v.size,
                v.row_count,
                to_json(v.columns),
                to_json(v.chunk_hashes),
                v.chunks[0] if _is_inline(v) else None,
            )
            for v in values
        ],
        "ON CONFLICT DO NOTHING",
    )


def load_value(value_hash: str) -> Value:
    return load_values([value_hash])[value_hash]


def load_values(hashes: Iterable[str]) -> dict[str, Value]:
    """Reads no chunk until it is asked for."""
    values = {}
    sql = "SELECT hash, size, row_count, columns, chunk_hashes, inline FROM runs_output WHERE hash IN ({})"
    for value_hash, size, row_count, columns, chunk_list, inline in query_in(sql, among=set(hashes)):
        chunk_hashes = from_json(chunk_list)
        chunks = StoredChunks(chunk_hashes) if inline is None else [bytes(inline)]
        values[value_hash] = Value(value_hash, chunks, chunk_hashes, size, row_count, from_json(columns))
    return values


def load_outputs(entries: Iterable[tuple[Any, str]]) -> dict[Any, Outputs]:
    """Each (name, a cache entry's `outputs` as JSON text) as name: outputs."""
    ports = {name: from_json(outputs) for name, outputs in entries}
    values = load_values(value_hash for pairs in ports.values() for _, value_hash in pairs if value_hash)
    return {
        name: {port: value_hash and values[value_hash] for port, value_hash in pairs} for name, pairs in ports.items()
    }


def _is_inline(value: Value) -> bool:
    return value.size <= INLINE_BYTES and len(value.chunks) == 1
