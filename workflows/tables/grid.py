"""Turns rows of cells, from a text file or a sheet, into a table."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any

from workflows.tables.cells import Column, settle
from workflows.tables.headers import HEAD_RECORDS, Record, check_header, filled, find_header, is_blank, title_note
from workflows.tables.table import Source, Spool, Table, quoted
from workflows.values import Row, as_text

_BATCH_CELLS = 5000
_BATCH_CHARACTERS = 2**20


def read_grid(
    source: Source,
    records: Iterator[Record],
    new_column: Callable[[str], Column],
    *,
    header_is_first: bool = False,
    even: bool = False,
) -> Table:
    """Checks and spools every row. `even` refuses rows that are shorter than the header."""
    head = list(islice(filter(filled, records), 1 if header_is_first else HEAD_RECORDS))
    if not head:
        raise source.refusal("The file is empty. Give it a header row and at least one row below.")
    source.check_size(0, max(len(cells) for _, cells in head))
    place = 0
    if not header_is_first:
        if place := find_header(source, head):
            source.notes.append(title_note(head[:place]))
        check_header(source, head[place], head[place + 1 :])
    names = _names(source, head[place])
    columns = [new_column(name) for name in names]

    spool, count = Spool(), 0
    body = _full_rows(source, chain(head[place + 1 :], records), head[place][1][: len(names)], header_is_first, even)
    for lines, batch in _batches(body, len(names)):
        count += len(batch)
        source.check_size(count, len(names))
        by_column = list(zip(*batch, strict=True))
        for column, cells in zip(columns, by_column, strict=True):
            column.observe(cells, lines)
        spool.add(by_column)

    if count > 1 and str(first := batch[-1][0]).strip(" :").lower() in ("total", "totals", "grand total", "sum"):
        source.notes.append(f"The last row starts with {quoted(first)}. If it sums the others, delete it.")

    kept = [(place, column) for place, column in enumerate(columns) if column.name or column.has_values]
    _name_the_nameless(source, kept)
    settle(source, [column for _, column in kept])
    kept_names = [column.name for _, column in kept]

    def rows() -> Iterator[Row]:
        for by_column in spool:
            for values in zip(*(column.values(by_column[place]) for place, column in kept), strict=True):
                yield dict(zip(kept_names, values))  # noqa: B905 - equal by construction, and the check is slow

    return Table(kept_names, count, rows, source.notes, [])


def _names(source: Source, header: Record) -> list[str]:
    line, cells = header
    names = [as_text(cell).replace("\ufeff", "").strip() for cell in cells]
    while names and not names[-1]:
        names.pop()
    places: dict[str, int] = {}
    for place, name in enumerate(names, 1):
        if name and places.setdefault(name, place) != place:
            message = f"Columns {places[name]} and {place} are both named {quoted(name)}. Rename one of them."
            raise source.refusal(message, line)
    return names


def _name_the_nameless(source: Source, columns: list[tuple[int, Column]]) -> None:
    taken = {column.name for _, column in columns}
    for place, column in columns:
        if not column.name:
            column.name = f"column_{place + 1}"
            while column.name in taken:
                column.name += "_"
            source.notes.append(f"Column {place + 1} has no header, and is named {quoted(column.name)}.")


def _full_rows(
    source: Source, records: Iterator[Record], header: list[Any], may_repeat: bool, even: bool
) -> Iterator[Record]:
    """The filled records, each as wide as the header."""
    width, short, first_short = len(header), 0, 0
    for record in records:
        line, cells = record
        if (not cells or is_blank(cells[0])) and not filled(record):
            continue
        if len(cells) > width:
            if extra := [cell for cell in cells[width:] if not is_blank(cell)]:
                remedy = ", or put quotes around text that holds the separator" if source.unit == "line" else ""
                message = (
                    f"{quoted(extra[0])} lies beyond the header's last column. Name every column in one row{remedy}."
                )
                raise source.refusal(message, line)
            del cells[width:]
        elif len(cells) < width:
            if even:
                raise source.refusal("The row is shorter than the header. Add its missing cells.", line)
            short, first_short = short + 1, first_short or line
            cells += [""] * (width - len(cells))
        if cells == header and width > 1 and not may_repeat:
            raise source.refusal("The header appears again. Delete this row.", line)
        yield record
    if short:
        source.notes.append(
            f"Rows shorter than the header: {short:,}, the first on line {first_short}. Their last cells are empty."
        )


def _batches(records: Iterator[Record], width: int) -> Iterator[tuple[tuple[int, ...], tuple[list[Any], ...]]]:
    size = 1
    while batch := list(islice(records, size)):
        lines, rows = zip(*batch, strict=True)
        yield lines, rows
        # Long cells make for short batches, so that a batch's memory stays small.
        characters = sum(len(cell) for cell in rows[-1] if isinstance(cell, str))
        size = 1 + min(2 * size, _BATCH_CELLS // width, _BATCH_CHARACTERS // (characters + 1))
