"""A checked table file."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from workflows.values import Row


@dataclass(frozen=True)
class Table:
    columns: list[str]
    row_count: int
    rows: Callable[[], Iterator[Row]]
    notes: list[str] = field(default_factory=list)
    sheets: list[str] = field(default_factory=list)
