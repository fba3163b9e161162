"""CSV and TSV files: which character separates the cells, and the records that it gives."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import TextIO

from workflows.errors import Refusal
from workflows.tables import formulas, limits
from workflows.tables.cells import TextColumn
from workflows.tables.grid import read_grid
from workflows.tables.headers import HEAD_RECORDS, Record, filled, find_header, is_usual_name
from workflows.tables.table import Source, Table, quoted
from workflows.tables.text import encoding_of, open_text

_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "vertical bars"}  # the first wins a tie
_NO_SEPARATOR = "\0"
_DECLARATION = re.compile(r'"?sep=([^\w"\r\n])"?[,;\t ]*\s*', re.IGNORECASE)
_MARKUP = re.compile(r"\s*<(?:!doctype|html|\?xml|table)", re.IGNORECASE)
_HEAD_CHARACTERS = 2**20


class _BadQuote(Refusal):
    pass


@dataclass(frozen=True)
class _Dialect:
    separator: str
    spaced: bool = False  # a space follows each separator
    quotes: bool = True

    def records(self, source: Source, lines: Iterable[str], *, strict: bool = True) -> Iterator[Record]:
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            skipinitialspace=self.spaced,
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
            strict=strict,
        )
        line, swallowing_line = 1, 0
        try:
            for cells in reader:
                if self.separator == "\t" and (breaks := reader.line_num - line) and not swallowing_line:
                    tabs = sum(cell.count("\t") for cell in cells)
                    swallowing_line = line if tabs == breaks * (len(cells) - 1) else 0
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            if "field limit" in str(error):
                message = f"A cell has over {limits.CELL_CHARACTERS:,} characters. Shorten it, or close its quote."
                raise source.refusal(message, line) from None
            message = 'A cell opens a quote (") and does not end with one. Close it, and double any quote inside it.'
            raise _BadQuote(str(source.refusal(message, line))) from None
        if swallowing_line and strict:
            message = 'A quote (") encloses lines that could be rows of their own. Save the table as CSV or JSON Lines.'
            raise source.refusal(message, swallowing_line)


def read_delimited(source: Source, keep_text: bool) -> Table:
    csv.field_size_limit(limits.CELL_CHARACTERS)
    encoding = encoding_of(source)
    with open_text(source, encoding) as file:
        head = list(_head(_lines(source, file)))
    if head and _MARKUP.match(head[0]):
        raise source.refusal("This is a web page or XML, not a table. Open it in a spreadsheet and save it as CSV.")
    if head and head[0].startswith("```"):
        raise source.refusal("The table is inside a Markdown fence. Delete the lines that start with ```.", 1)
    declared = _DECLARATION.fullmatch(head[0]) if head else None
    if declared:
        head[0] = "\n"
    ours = _is_ours(source, head)
    dialect = _Dialect(",") if ours else _dialect(source, head, declared[1] if declared else None)

    def read(dialect: _Dialect) -> Table:
        with open_text(source, encoding) as file:
            lines = _lines(source, file)
            if declared:
                lines = chain(["\n"], islice(lines, 1, None))
            records = dialect.records(source, lines)
            if ours:
                records = ((line, list(map(formulas.unguard, cells))) for line, cells in records)
            column = partial(TextColumn, keep_text=keep_text, decimal_commas=dialect.separator == ";")
            return read_grid(source, records, column, header_is_first=ours, even=not dialect.quotes)

    notes = list(source.notes)
    try:
        return read(dialect)
    except _BadQuote:
        # Many corpora are tab-separated with no quoting at all. That reading stands only if every line is a full row.
        if dialect.separator == "\t":
            source.notes[:] = [*notes, "Quotes are read as part of the text."]
            with suppress(Refusal):
                return read(replace(dialect, quotes=False))
        raise


def _lines(source: Source, file: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(partial(file.readline, limits.ROW_CHARACTERS + 1), ""), 1):
        if len(line) > limits.ROW_CHARACTERS:
            raise source.refusal(f"The line has over {limits.ROW_CHARACTERS:,} characters. Shorten it.", number)
        if "\0" in line:
            raise source.refusal("This holds binary data (a zero byte). Save the table as CSV UTF-8.", number)
        yield line


def _head(lines: Iterator[str]) -> Iterator[str]:
    size = 0
    for number, line in enumerate(islice(lines, 20 * HEAD_RECORDS)):
        yield line
        size += len(line)
        if size > _HEAD_CHARACTERS and number > 2:
            return


def _is_ours(source: Source, head: list[str]) -> bool:
    _, names = next(_Dialect(",").records(source, head, strict=False), (0, []))
    expected = formulas.header_line(names)
    with source.path.open("rb") as file:
        return any(names) and file.read(len(expected)) == expected


def _dialect(source: Source, head: list[str], declared: str | None) -> _Dialect:
    def sample(dialect: _Dialect) -> list[Record]:
        return list(islice(filter(filled, dialect.records(source, head, strict=False)), HEAD_RECORDS))

    samples = {separator: sample(_Dialect(separator)) for separator in ([declared] if declared else _SEPARATORS)}
    separator = max(samples, key=lambda separator: _fit(samples[separator]))
    records = samples[separator]
    if not records or not all(samples.values()):  # nothing but separators
        return _Dialect(min(samples, key=lambda separator: len(samples[separator])))
    name = _SEPARATORS.get(separator, quoted(separator))
    if len(records[0][1]) == 1 and _is_one_column(source, records):
        if any(len(cells) > 1 for _, cells in records):
            source.notes.append(f"Read as one column, whose text holds {name}.")
        return _Dialect(_NO_SEPARATOR)
    if separator != ",":
        source.notes.append(f"Cells are separated by {name}.")
    return _Dialect(separator, spaced=_is_spaced(records))


def _fit(records: list[Record]) -> tuple[int, int]:
    """How many records a separator splits as it would a table's, and into how many cells."""
    widths = [len(cells) for _, cells in records if len(cells) > 1]
    if not widths:
        return 0, 0
    usual = Counter(widths).most_common(1)[0][0]
    return sum(width <= max(usual, widths[0]) for width in widths), usual


def _is_spaced(records: list[Record]) -> bool:
    """Whether a space follows the separator all along the header, and mostly below it."""
    rows = [[cell.startswith(" ") for cell in cells[1:] if cell] for _, cells in records if len(cells) > 1]
    below = list(chain.from_iterable(rows[1:]))
    return bool(below) and all(rows[0]) and sum(below) * 2 > len(below)


def _is_one_column(source: Source, records: list[Record]) -> bool:
    """Whether a first line with no separator heads a single column, rather than being a title above a table."""
    split = [record for record in records if len(record[1]) > 1]
    if not split or is_usual_name(records[0][1][0]):
        return True
    # Sentences have a space after their commas, and no steady number of them.
    below = [record for record in records if record[0] >= split[0][0]]
    is_prose = any(cell.startswith(" ") for cell in split[0][1][1:])
    is_steady = len(below) > 1 and all(len(cells) == len(split[0][1]) for _, cells in below)
    if is_steady and not is_prose and below[0] is records[1]:
        return False
    return not find_header(source, records, refuse_doubt=False)
