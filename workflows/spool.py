"""Values whose chunks wait in a temporary file, so that a large table takes no more memory than a small one."""

import os
import tempfile
import weakref
from collections.abc import Iterable, Sequence
from typing import Any

from workflows.values import Row, Value


class Spool:
    """The file goes when the last of its values does."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(prefix="crowdhub-")  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def table(self, rows: Iterable[Row]) -> Value:
        return Value.of_rows(rows, into=_Chunks(self))

    def value(self, data: Any) -> Value:
        whole, chunks = Value.of(data), _Chunks(self)
        for chunk in whole.chunks:
            chunks.append(chunk)
        return Value(whole.hash, chunks, whole.chunk_hashes, whole.size, whole.row_count, whole.columns)

    def write(self, data: bytes) -> tuple[int, int]:
        start = self._file.tell()
        self._file.write(data)
        self._file.flush()
        return start, len(data)

    def read(self, start: int, size: int) -> bytes:
        return os.pread(self._file.fileno(), size, start)  # several threads may read


class _Chunks(Sequence[bytes]):
    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._places: list[tuple[int, int]] = []

    def append(self, chunk: bytes) -> None:
        self._places.append(self._spool.write(chunk))

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: Any) -> Any:
        return self._spool.read(*self._places[index])
