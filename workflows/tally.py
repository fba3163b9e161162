"""How many cells of each kind each column has, which tells a table's columns without reading its rows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, Self

from workflows.values import Row

_KINDS = {str: "text", int: "number", float: "number", bool: "boolean", type(None): "empty"}


class Tally:
    def __init__(self, stored: Iterable[Sequence[Any]] = ()) -> None:
        self._counts = Counter({(column, kind): count for column, kind, count in stored})

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Self:
        tally = cls()
        types = map(type, chain.from_iterable(map(dict.values, rows)))
        for (column, cell_type), count in Counter(zip(chain.from_iterable(rows), types, strict=True)).items():
            tally._counts[column, _KINDS.get(cell_type, "json")] += count
        return tally

    def add(self, other: "Tally") -> None:
        self._counts.update(other._counts)

    def subtract(self, other: "Tally") -> None:
        self._counts.subtract(other._counts)

    def stored(self) -> list[list[Any]]:
        """Grouped by column, so that a column keeps its place when its cells change kind."""
        by_column: dict[str, list[list[Any]]] = {}
        for (column, kind), count in self._counts.items():
            by_column.setdefault(column, []).extend([[column, kind, count]] if count > 0 else [])
        return list(chain.from_iterable(by_column.values()))

    def kinds(self) -> dict[str, str]:
        """Each column in order, as text, number, boolean, json, mixed or empty."""
        kinds: dict[str, str] = {}
        for column, kind, _ in self.stored():
            if kinds.setdefault(column, kind) == "empty":
                kinds[column] = kind
            elif kind != "empty" and kind != kinds[column]:
                kinds[column] = "mixed"
        return kinds
