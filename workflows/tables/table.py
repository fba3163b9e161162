"""A checked table, and what the readers of all formats share."""

import marshal
import os
import tempfile
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from workflows.errors import Refusal
from workflows.tables import limits
from workflows.values import Row


@dataclass(frozen=True)
class Table:
    columns: list[str]
    row_count: int
    rows: Callable[[], Iterator[Row]]  # streams; may be called again, and after the file is gone
    notes: list[str]  # what was assumed, for the user to check
    sheets: list[str]  # a workbook's sheets
    sheet: str | None = None  # the one that was read
    encoding: str | None = None  # a text file's


class SheetRefusal(Refusal):
    """One sheet is refused, and another may do."""

    def __init__(self, message: str, sheets: list[str]) -> None:
        super().__init__(message)
        self.sheets = sheets


@dataclass
class Source:
    """The file being read."""

    path: Path
    name: str
    encoding: str | None = None  # as given by the user, or else once it is guessed
    unit: str = "line"
    notes: list[str] = field(default_factory=list)

    def refusal(self, message: str, line: int | None = None) -> Refusal:
        return Refusal(f"{self.name}, {self.unit} {line}: {message}" if line else f"{self.name}: {message}")

    def check_size(self, rows: int, columns: int) -> None:
        for count, limit, what in (
            (rows, limits.ROWS, "rows"),
            (columns, limits.COLUMNS, "columns"),
            (rows * columns, limits.CELLS, "cells"),
        ):
            if count > limit:
                raise self.refusal(f"The table has more than {limit:,} {what}. Split it into smaller files.")


class Spool:
    """Checked batches of rows, parked in a nameless temporary file so that memory does not grow with the table."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - lives as long as the spool
        self._spans: list[tuple[int, int]] = []
        weakref.finalize(self, self._file.close)

    def add(self, batch: Any) -> None:
        start = self._file.tell()
        self._spans.append((self._file.write(marshal.dumps(batch)), start))
        self._file.flush()

    def __iter__(self) -> Iterator[Any]:
        for size, start in self._spans:
            yield marshal.loads(os.pread(self._file.fileno(), size, start))


def quoted(text: object) -> str:
    """A user's text, short enough for a message."""
    line = " ".join(str(text)[:200].split())
    return f"“{line[:60]}…”" if len(line) > 60 else f"“{line}”"
