"""Writes rows as a file to download."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any, Literal

import orjson

from workflows.errors import Refusal, suggest
from workflows.tables import formulas
from workflows.values import Row, as_text

Format = Literal["csv", "xlsx", "json"]

CONTENT_TYPES: dict[str, str] = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "json": "application/json",
}
_PIECE = 2**16


def write_table(rows: Iterable[Row], columns: Sequence[str], format: Format) -> Iterator[bytes]:
    """The file, in pieces. This call itself raises any Refusal, so a response has not begun by then."""
    if format == "csv":
        return _csv(rows, columns)
    if format == "json":
        return _json(rows, columns)
    if format == "xlsx":
        from workflows.tables.xlsx_writing import write_xlsx

        return write_xlsx(rows, columns)
    raise Refusal(f"There is no format “{format}”. {suggest(format, CONTENT_TYPES)}")


def _csv(rows: Iterable[Row], columns: Sequence[str]) -> Iterator[bytes]:
    yield formulas.header_line([formulas.guard(name) for name in columns])
    buffer = io.StringIO()
    # With one column there is no comma to show that a semicolon in the text is not the separator.
    writer = csv.writer(buffer, quoting=csv.QUOTE_ALL if len(columns) == 1 else csv.QUOTE_MINIMAL)
    for row in rows:
        writer.writerow([_csv_cell(row.get(name)) for name in columns])
        if buffer.tell() > _PIECE:
            yield buffer.getvalue().encode()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue().encode()


def _csv_cell(cell: Any) -> str:
    if isinstance(cell, str):
        return formulas.guard(cell)
    text = as_text(cell)
    # 1e-7 would be read back as text.
    return f"{Decimal(text):f}" if isinstance(cell, float) and "e-" in text else text


def _json(rows: Iterable[Row], columns: Sequence[str]) -> Iterator[bytes]:
    buffer, separator = bytearray(b"["), b"\n"
    for row in rows:
        buffer += separator + orjson.dumps({name: row[name] for name in columns if name in row})
        separator = b",\n"
        if len(buffer) > _PIECE:
            yield bytes(buffer)
            buffer.clear()
    yield bytes(buffer + b"\n]\n")
