"""How the table blocks read a cell: as empty, as a number, or as part of a key."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

from workflows.errors import BlockError
from workflows.values import Row, as_text

Number = int | float
Key = str | tuple[str, ...]

# A leading zero marks an id, such as 007.
_NUMBER = re.compile(
    r"[+-]?(?:(?P<whole>0|[1-9][0-9]{0,30})|(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)"
)


def is_empty(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def as_number(cell: Any) -> Number | None:
    """The number that a cell holds or plainly spells, if any. True is 1 and false is 0."""
    if isinstance(cell, int | float):
        return +cell
    if isinstance(cell, str) and (match := _NUMBER.fullmatch(cell.strip())):
        number = int(match[0]) if match["whole"] else float(match[0])
        return number if math.isfinite(number) else None
    return None


def number_in(row: Row, column: str, *, param: str) -> Number | None:
    """The number in a row's column, or None where the cell is empty. Anything else is an error."""
    cell = row.get(column)
    if type(cell) is float or type(cell) is int:
        return cell
    number = as_number(cell)
    if number is None and not is_empty(cell):
        raise BlockError(
            f"It needs numbers in “{column}”, but found “{as_text(cell)[:60]}”. "
            "Choose another column, or filter such rows out first.",
            param=param,
        )
    return number


def key_of(columns: Sequence[str]) -> Callable[[Row], Key]:
    """A function that gives equal keys for rows whose given columns are the same as text."""
    if len(columns) == 1:
        column = columns[0]
        return lambda row: as_text(row.get(column))
    return lambda row: tuple([as_text(row.get(column)) for column in columns])


def has_gap(key: Key) -> bool:
    return not (key.strip() if isinstance(key, str) else all(map(str.strip, key)))
