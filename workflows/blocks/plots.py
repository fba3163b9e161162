"""Rows to Vega-Lite specifications whose data is already summarised, under fixed field names.

Vega-Lite reads field names, and the titles of fields, as parts of expressions. So users' column names appear only as
the titles of axes and legends, which stay text.
"""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from workflows.blocks.cells import Number, as_number, is_empty, number_in
from workflows.blocks.summaries import summarise
from workflows.blocks.table_block import shuffled
from workflows.errors import BlockError
from workflows.values import Row, as_text

Spec = dict[str, Any]

SCHEMA = "https://vega.github.io/schema/vega-lite/v6.json"
MAX_CATEGORIES = 50
MAX_SERIES = 20
MAX_POINTS = 5000
MAX_TICKS = 8


@dataclass
class Plot:
    """Draws one chart of the given columns; `y` and `series` may be empty."""

    x: str
    y: str = ""
    series: str = ""
    title: str = ""
    _notes: list[str] = field(default_factory=list)

    def bar(self, rows: Iterable[Row], function: str) -> Spec:
        marks = self._summarise(rows, function)
        sizes: Counter[str] = Counter()
        for x, _, _, size in marks:
            sizes[x] += size
        if len(sizes) > MAX_CATEGORIES:
            self._notes.append(f"Showing the {MAX_CATEGORIES} commonest of {len(sizes):,} categories.")
        shown = {x for x, _ in sizes.most_common(MAX_CATEGORIES)}
        values = [{"x": x, "series": series, "y": y} for x, series, y, _ in marks if x in shown]
        encoding = {"x": self._categories(shown), "y": self._heights(values, function, zero=True)}
        if self.series:
            names = in_order({series for x, series, _, _ in marks if x in shown})
            encoding["xOffset"] = {"field": "series", "type": "nominal", "scale": {"domain": names}}
        return self._spec({"type": "bar"}, values, encoding)

    def line(self, rows: Iterable[Row], function: str) -> Spec:
        marks = self._summarise(self._complete(rows, [self.x]), function)
        xs = {x: as_number(x) for x, *_ in marks}
        is_numeric = None not in xs.values()
        lines: dict[str, list[tuple[Any, Number]]] = {}
        for x, series, y, _ in marks:
            lines.setdefault(series, []).append((xs[x] if is_numeric else x, y))
        values = [
            {"x": x, "series": series, "y": y}
            for series, points in lines.items()
            for x, y in _evenly(sorted(points), MAX_POINTS // len(lines))
        ]
        if len(values) < len(marks):
            self._notes.append(f"Showing an evenly spaced sample of {len(values):,} of {len(marks):,} points.")
        x_axis = {"field": "x", "type": "ordinal", "axis": {"title": self.x, "labelOverlap": True}}
        encoding = {"x": _numbers("x", self.x) if is_numeric else x_axis, "y": self._heights(values, function)}
        return self._spec({"type": "line", "point": len(values) <= 200}, values, encoding)

    def scatter(self, rows: Iterable[Row]) -> Spec:
        points = [
            (number_in(row, self.x, param="x"), number_in(row, self.y, param="y"), self._series_of(row))
            for row in self._complete(rows, [self.x, self.y])
        ]
        self._limit_series(series for _, _, series in points)
        if len(points) > MAX_POINTS:
            self._notes.append(f"Showing a random sample of {MAX_POINTS:,} of {len(points):,} points.")
            points = [points[number] for number in shuffled(len(points), seed="chart")[:MAX_POINTS]]
        values = [{"x": x, "y": y, "series": series} for x, y, series in points]
        encoding = {"x": _numbers("x", self.x), "y": _numbers("y", self.y)}
        return self._spec({"type": "circle", "opacity": 0.6}, values, encoding)

    def histogram(self, rows: Iterable[Row], bins: int) -> Spec:
        samples: dict[str, list[Any]] = {}
        for row in self._complete(rows, [self.x]):
            samples.setdefault(self._series_of(row), []).append(number_in(row, self.x, param="x"))
        self._limit_series(samples)
        edges = bin_edges([number for sample in samples.values() for number in sample] or [0], bins)
        values = []
        for series, sample in samples.items():
            counts = Counter(bisect_right(edges, number, 1, len(edges) - 1) for number in sample)
            values += [{"x": edges[end - 1], "x2": edges[end], "series": series, "y": counts[end]} for end in counts]
        encoding = {
            "x": {**_numbers("x", self.x), "bin": "binned"},
            "x2": {"field": "x2"},
            "y": {**self._heights(values, "count"), "stack": "zero"},
        }
        return self._spec({"type": "bar"}, sorted(values, key=lambda value: value["x"]), encoding)

    def _complete(self, rows: Iterable[Row], columns: Sequence[str]) -> Iterator[Row]:
        """The rows in which these columns are filled in. The chart says how many others there were."""
        left_out = 0
        for row in rows:
            if any(map(is_empty, map(row.get, columns))):
                left_out += 1
            else:
                yield row
        if left_out:
            self._notes.append(f"Rows left out for an empty {' or '.join(columns)}: {left_out:,}.")

    def _summarise(self, rows: Iterable[Row], function: str) -> list[tuple[str, str, Number, int]]:
        """X, series, Y and number of rows, for each mark."""
        group_by = [self.x, self.series] if self.series else [self.x]
        measures = [(function, self.y) if self.y else ("count", ""), ("count", "")]
        groups = summarise(self._complete(rows, [self.y]) if self.y else rows, group_by, measures, param="y")
        marks = [(_name(group[0]), _name(group[1]) if self.series else "", group[-2], group[-1]) for group in groups]
        self._limit_series(mark[1] for mark in marks)
        return marks

    def _series_of(self, row: Row) -> str:
        return _name(row.get(self.series)) if self.series else ""

    def _limit_series(self, names: Iterable[str]) -> None:
        if (count := len(set(names))) > MAX_SERIES:
            raise BlockError(
                f"“{self.series}” has {count:,} different values, and a chart can tell {MAX_SERIES} series apart. "
                "Choose another column, or filter the rows first.",
                param="series",
            )

    def _heights(self, values: list[Any], function: str, *, zero: bool = False) -> Spec:
        if self.y:
            return _numbers("y", f"{function.capitalize()} of {self.y}", zero=zero)
        # No more ticks than rows, so that none falls on a fraction. Vega's `tickMinStep` lets halves through.
        ticks = min(max((value["y"] for value in values), default=1), MAX_TICKS)
        return _numbers("y", "Rows", zero=True) | {"axis": {"title": "Rows", "tickCount": ticks}}

    def _categories(self, names: set[str]) -> Spec:
        angle = 0 if sum(map(len, names)) <= 60 else -45
        axis = {"title": self.x, "labelAngle": angle}
        return {"field": "x", "type": "nominal", "scale": {"domain": in_order(names)}, "axis": axis}

    def _spec(self, mark: Spec, values: list[Any], encoding: Spec) -> Spec:
        if self.series:
            names = in_order({value["series"] for value in values})
            scale = {"domain": names, "scheme": "tableau10" if len(names) <= 10 else "tableau20"}
            encoding["color"] = {"field": "series", "type": "nominal", "scale": scale, "legend": {"title": self.series}}
        spec = {
            "$schema": SCHEMA,
            "width": "container",
            "height": 320,
            "data": {"values": values},
            "mark": {**mark, "tooltip": True},
            "encoding": encoding,
        }
        notes = self._notes if values else [*self._notes, "There is nothing to draw."]
        if self.title or notes:
            # Vega-Lite drops a subtitle that has no title.
            title = self.title or f"{self.y or 'Rows'} by {self.x}"
            spec["title"] = {"text": title, "subtitle": notes, "anchor": "start"}
        return spec


def bin_edges(numbers: Sequence[Number], bins: int) -> list[float]:
    """Round edges, 1, 2 or 5 times a power of ten apart. A bin holds its lower edge, and the last both."""
    low, high = Decimal(str(min(numbers))), Decimal(str(max(numbers)))
    is_whole = all(number % 1 == 0 for number in numbers)
    least = max((high - low) / bins, Decimal(is_whole)) or abs(low)
    power = Decimal(10) ** least.adjusted()
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    first = math.floor(low / step)
    # The highest rating on a scale gets a bin of its own, rather than sharing the one below.
    last = math.floor(high / step) + 1 if is_whole else max(math.ceil(high / step), first + 1)
    return [float(step * edge) for edge in range(first, last + 1)]


def _numbers(name: str, title: str, *, zero: bool = False) -> Spec:
    return {"field": name, "type": "quantitative", "scale": {"zero": zero}, "axis": {"title": title}}


def _name(cell: Any) -> str:
    return as_text(cell) or "(empty)"


def in_order(names: set[str]) -> list[str]:
    """Numbers by size, then text."""
    return sorted(names, key=lambda name: (math.inf if (number := as_number(name)) is None else number, name))


def _evenly(points: list[Any], limit: int) -> list[Any]:
    if len(points) <= limit:
        return points
    return [points[turn * (len(points) - 1) // (limit - 1)] for turn in range(limit)]
