"""Tells a table's header from a title above it, and from data."""

import re
from typing import Any

from workflows.tables.table import Source, quoted

Record = tuple[int, list[Any]]  # the line that a row starts on, and its cells

HEAD_RECORDS = 100
_TITLE_RECORDS = 20
_NUMBER = re.compile(r"\s*[-+]?[0-9]+(?:[.,][0-9]+)?\s*")
_USUAL_NAMES = ("id", "item", "text", "label", "worker", "url")


def filled(record: Record) -> bool:
    return any(not is_blank(cell) for cell in record[1])


def is_blank(cell: Any) -> bool:
    return isinstance(cell, str) and not cell.strip()


def is_number(cell: Any) -> bool:
    return _NUMBER.fullmatch(str(cell)) is not None


def is_usual_name(cell: Any) -> bool:
    return str(cell).strip().lower() in _USUAL_NAMES


def find_header(source: Source, records: list[Record], *, refuse_doubt: bool = True) -> int:
    """The header's place among the first filled records. Those before it are skipped only on clear signs of a title."""
    rows = [{place: cell for place, cell in enumerate(cells) if not is_blank(cell)} for _, cells in records]
    place = _first_wide_row(records, rows)
    if not place:
        return 0
    (line, cells), names, below = records[place], rows[place], rows[place + 1 :]
    left = min(names)
    if any(min(row) > left for row in rows[:place]) and len(records[0][1]) == len(cells) and len(names) == 2:
        return 0  # the header of a table whose first column has no name
    signs = (
        _gap_above(records, place) and not _gap_above(records, place + 1),  # set apart
        all(str(row[min(row)]).startswith("#") for row in rows[:place]),
        len(names) > 2 and len(records[0][1]) >= len(cells),  # as wide as the table, with one cell filled
        any(is_usual_name(str(name).replace(" ", "_").rpartition("_")[2]) for name in names.values()),
        len(below) > 1 and any(all(is_number(row.get(column)) for row in below) for column in names),
    )
    split = sum(len(row) > 1 for row in below)
    # Where the first line is as wide as the table, the rows below may just be sparse.
    is_steady = split * 2 > len(below) or (len(records[0][1]) > 1 and (split * 2 >= len(below) > 0 or sum(signs) > 1))
    could_be_header = not is_number(names[left]) and len(set(names.values())) > 1 and is_steady
    if could_be_header and any(signs) and not any(map(is_usual_name, rows[0].values())):
        return place
    if refuse_doubt and (could_be_header or len(records[0][1]) == 1):
        raise source.refusal(
            f"{quoted(_text(records[0]))} could be a title or the header, as {source.unit} {line} has more cells. "
            "Delete it if it is a title. Otherwise name every column, and put quotes around text that holds "
            "the separator.",
            records[0][0],
        )
    return 0


def _first_wide_row(records: list[Record], rows: list[dict[int, Any]]) -> int:
    """The first row that is too wide for a title; 0 where there is none."""
    for place, row in enumerate(rows[:_TITLE_RECORDS]):
        # "Batch 2, final" is one phrase, although its comma splits it.
        parts = 1 + sum(not str(cell).startswith(" ") for cell in list(row.values())[1:])
        widest = max(map(len, rows[place + 1 :]), default=0)
        is_phrase = parts == 1 and (len(row) == 1 or len(row) < widest)
        first = str(row[min(row)])
        # Such as "Exported:", then a date.
        is_remark = len(row) == 2 < widest and (first.endswith(":") or (place and _gap_above(records, place + 1)))
        if not (is_phrase or is_remark or (first.startswith("# ") and len(row) != widest)):
            return place
    return 0


def _gap_above(records: list[Record], place: int) -> bool:
    if place >= len(records):
        return False
    line, cells = records[place - 1]
    return records[place][0] > line + 1 + sum(str(cell).count("\n") for cell in cells)


def _text(record: Record) -> str:
    return " ".join(str(cell).strip() for cell in record[1] if not is_blank(cell))


def title_note(records: list[Record]) -> str:
    title = "; ".join(quoted(_text(record)) for record in records)
    return f"Skipped the title above the header: {title}."


def check_header(source: Source, header: Record, below: list[Record]) -> None:
    """Refuses a first row that is plainly data, and points out one that may be."""
    line, cells = header
    names = [(place, cell) for place, cell in enumerate(cells) if not is_blank(cell)]
    if is_number(names[0][1]) and (names[0][0] == 0 or all(is_number(name) for _, name in names)):
        raise source.refusal(
            f"The header seems to be missing: {quoted(_text(header))} looks like data. "
            "Add a first row that names each column in words.",
            line,
        )
    if any(is_number(name) or any(row[place : place + 1] == [name] for _, row in below) for place, name in names):
        source.notes.append(f"Took {quoted(_text(header))} as the header. If it is data, add a header above it.")
