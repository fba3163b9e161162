"""Statistics on groups of rows, for `summarise` and `chart`."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from workflows.blocks.cells import Key, Number, is_empty, key_of, number_in
from workflows.errors import BlockError
from workflows.values import Row, as_text


def _sum(numbers: list[Number]) -> Number:
    total = sum(numbers)
    return total if isinstance(total, int) else math.fsum(numbers)


def _mean(numbers: list[Number]) -> float:
    return _sum(numbers) / len(numbers)


def _sd(numbers: list[Number]) -> float | None:
    """The sample's standard deviation. `statistics.stdev` works in fractions, which is many times slower."""
    if len(numbers) < 2:
        return None
    # Measured from the first number, equal numbers give exactly 0.
    offsets = [number - numbers[0] for number in numbers]
    mean = _mean(offsets)
    return math.sqrt(math.fsum([(offset - mean) ** 2 for offset in offsets]) / (len(numbers) - 1))


OF_TEXTS: dict[str, Callable[[list[Any]], int]] = {"count": len, "distinct": lambda texts: len(set(texts))}
OF_NUMBERS: dict[str, Callable[[list[Any]], Number | None]] = {
    "sum": _sum,
    "mean": _mean,
    "median": statistics.median,
    "min": min,
    "max": max,
    "sd": _sd,
}


def summarise(
    rows: Iterable[Row], group_by: Sequence[str], measures: Sequence[tuple[str, str]], *, param: str
) -> Iterator[list[Any]]:
    """For each group in order of appearance: its `group_by` cells, then each measure (function, column).

    Empty cells are left out, and a count with no column counts rows.
    """
    group_of = key_of(group_by)
    groups: dict[Key, int] = {} if group_by else {(): 0}  # a whole table has a summary even with no rows
    headings: list[tuple[Any, ...]] = [()] * len(groups)
    sizes = [0] * len(groups)
    texts: dict[str, defaultdict[int, list[Any]]] = {}
    numbers: dict[str, defaultdict[int, list[Any]]] = {}
    for function, column in measures:
        if column:
            (texts if function in OF_TEXTS else numbers)[column] = defaultdict(list)

    for row in rows:
        group = groups.setdefault(group_of(row), len(sizes))
        if group == len(sizes):
            headings.append(tuple(map(row.get, group_by)))
            sizes.append(0)
        sizes[group] += 1
        for column, cells in texts.items():
            if not is_empty(cell := row.get(column)):
                cells[group].append(as_text(cell))
        for column, cells in numbers.items():
            if (number := number_in(row, column, param=param)) is not None:
                cells[group].append(number)

    def measure(group: int, function: str, column: str) -> Number | None:
        if function in OF_TEXTS:
            return OF_TEXTS[function](texts[column].get(group, [])) if column else sizes[group]
        try:
            return OF_NUMBERS[function](found) if (found := numbers[column].get(group)) else None
        except OverflowError:
            raise BlockError(f"The numbers in “{column}” are too large for a {function}. Scale them down.") from None

    for group, heading in enumerate(headings):
        yield [*heading, *[measure(group, function, column) for function, column in measures]]
