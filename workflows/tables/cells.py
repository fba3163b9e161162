"""Whether a column holds numbers or text, and its cells' values. An empty cell is null among numbers, "" among text."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from workflows.tables.table import Source, quoted
from workflows.values import as_text

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,15}")
_DECIMAL = re.compile(r"0|-?[1-9][0-9]{0,15}|-?(?:0|[1-9][0-9]{0,15})[.,][0-9]+")
_MAYBE_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")
_ID_NAME = re.compile(r"(?i:(?:.*[_ .-])?(?:id|item|worker))|.*[a-z]I[dD]")
_EXACT_DIGITS = 15  # any number of this many digits survives as a float


class Column:
    """A sheet's column, whose cells come typed."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.has_values = False
        self.is_text = False
        self.odd_cell: tuple[int, Any] | None = None  # what made text of a column that is mostly numbers
        self._types: set[type] = set()

    def observe(self, cells: Sequence[Any], lines: Sequence[int]) -> None:
        if self.is_text:
            return
        self._types.update(type(cell) for cell in cells if cell != "")
        if not (self._types <= {int, float} or self._types == {bool}):
            self._become_text(cells, lines, [type(cell) in (int, float) for cell in cells])
        self.has_values = bool(self._types)

    def values(self, cells: Sequence[Any]) -> Iterable[Any]:
        if self.is_text or not self.has_values:
            return map(as_text, cells)
        return [None if cell == "" else cell for cell in cells]

    def _become_text(self, cells: Sequence[Any], lines: Sequence[int], are_numbers: list[bool]) -> None:
        others = [(line, cell) for line, cell, ok in zip(lines, cells, are_numbers, strict=True) if not ok and cell]
        if others and (self.has_values or any(are_numbers)):
            self.odd_cell = others[0]
        self.is_text = True


class TextColumn(Column):
    """A text file's column, which holds numbers only if every filled cell is plainly one."""

    def __init__(self, name: str, *, keep_text: bool, decimal_commas: bool) -> None:
        super().__init__(name)
        self.is_text = keep_text
        self.decimal_commas = decimal_commas
        self.marks: set[str] = set()  # the decimal marks seen
        self.doubtful: str | None = None  # a cell such as 1,234, until another shows what the mark means
        self.has_sure_mark = False
        # An id must keep its spelling, and 1.10 would become 1.1.
        self._pattern = _INTEGER if _ID_NAME.fullmatch(name) else _DECIMAL

    def observe(self, cells: Sequence[str], lines: Sequence[int]) -> None:
        if not self.is_text:
            spellings = set(cells) - {""}
            if all(map(self._is_number, spellings)):
                self._observe_marks(spellings)
            else:
                self._become_text(cells, lines, list(map(self._is_number, cells)))
        self.has_values = self.has_values or any(cells)

    def values(self, cells: Sequence[str]) -> Iterable[Any]:
        if self.is_text or not self.has_values:
            return cells
        if not self.marks:
            return [int(cell) if cell else None for cell in cells]
        (mark,) = self.marks
        return [float(cell.replace(",", ".")) if mark in cell else int(cell) if cell else None for cell in cells]

    def _is_number(self, cell: str) -> bool:
        if not self._pattern.fullmatch(cell) or ("," in cell and not self.decimal_commas):
            return False
        if len(cell) <= _EXACT_DIGITS:
            return True
        cell = cell.replace(",", ".")
        number = float(cell)
        return abs(number) < 2**53 and (repr(number) == cell or Decimal(repr(number)) == Decimal(cell))

    def _observe_marks(self, spellings: set[str]) -> None:
        joined = "".join(spellings)
        self.marks.update(mark for mark in ".," if mark in joined)
        self.is_text = len(self.marks) > 1
        if self.decimal_commas and not self.has_sure_mark:
            marked = sorted(cell for cell in spellings if not _INTEGER.fullmatch(cell))
            self.has_sure_mark = not all(map(_MAYBE_THOUSANDS.fullmatch, marked))
            self.doubtful = None if self.has_sure_mark else self.doubtful or next(iter(marked), None)


def settle(source: Source, columns: list[Column]) -> None:
    """Decides what one column could not decide alone, and notes what the user might not expect."""
    numeric = [column for column in columns if isinstance(column, TextColumn) and not column.is_text]
    sure_marks = {mark for column in numeric if column.has_sure_mark for mark in column.marks}
    for column in numeric:
        if column.doubtful and column.marks != sure_marks:
            column.is_text = True
            source.notes.append(
                f"{quoted(column.name)} is kept as text: {quoted(column.doubtful)} could be a decimal or thousands. "
                "To have numbers, save the file as an Excel workbook."
            )
    if with_commas := [quoted(column.name) for column in numeric if column.marks == {","} and not column.is_text]:
        source.notes.append(f"Commas are read as decimal marks in {', '.join(with_commas)}.")
    source.notes.extend(
        f"{quoted(column.name)} is kept as text: {quoted(odd[1])} ({source.unit} {odd[0]}) is not a plain number."
        for column in columns
        if (odd := column.odd_cell)
    )
