"""Writes an Excel workbook on disk, a row at a time, and then streams it."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import IO, Any

import xlsxwriter

from workflows.errors import Refusal
from workflows.tables.table import quoted
from workflows.values import Row, as_text

EXCEL_ROWS = 1_048_576
EXCEL_COLUMNS = 16_384
EXCEL_CELL_LENGTH = 32_767  # in UTF-16 units
_EXCEL_DIGITS = 15
_REMEDY = "Download it as CSV or JSON."


def write_xlsx(rows: Iterable[Row], columns: Sequence[str]) -> Iterator[bytes]:
    if len(columns) > EXCEL_COLUMNS:
        raise Refusal(f"The table has {len(columns):,} columns, and Excel holds {EXCEL_COLUMNS:,}. {_REMEDY}")
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/table.xlsx"
        with xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": folder, "use_zip64": True}) as workbook:
            sheet = workbook.add_worksheet()
            sheet.freeze_panes(1, 0)
            for number, row in enumerate(chain([{name: name for name in columns}], rows)):
                if number == EXCEL_ROWS:
                    raise Refusal(f"The table has more rows than the {EXCEL_ROWS - 1:,} that Excel holds. {_REMEDY}")
                for place, name in enumerate(columns):
                    _write_cell(sheet, number, place, name, row.get(name))
        return _pieces(open(path, "rb"))  # noqa: PTH123 - the open file outlives its folder


def _write_cell(sheet: Any, number: int, place: int, name: str, cell: Any) -> None:
    if isinstance(cell, bool):
        sheet.write_boolean(number, place, cell)
    elif isinstance(cell, float):
        sheet.write_number(number, place, _Exact(cell))
    elif isinstance(cell, int) and abs(cell) < 10**_EXCEL_DIGITS:
        sheet.write_number(number, place, cell)
    elif text := as_text(cell):
        if len(text) > EXCEL_CELL_LENGTH // 2 and len(text.encode("utf-16-le")) > 2 * EXCEL_CELL_LENGTH:
            raise Refusal(
                f"Row {number:,} of {quoted(name)} is longer than the {EXCEL_CELL_LENGTH:,} characters that an Excel "
                f"cell holds. {_REMEDY}"
            )
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own markup and copy it into the file unescaped.
            sheet.write_rich_string(number, place, text[0], text[1], text[2:])
        else:
            sheet.write_string(number, place, text)


class _Exact(float):
    """XlsxWriter formats a number to 16 digits, and a float can need 17."""

    def __format__(self, spec: str) -> str:
        return repr(float(self))


def _pieces(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while piece := file.read(2**16):
            yield piece
