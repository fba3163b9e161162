"""Vega-Lite charts of results. As in `blocks.plots`, users' text is only ever data or a title."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from workflows.blocks.plots import SCHEMA, Spec
from workflows.values import Row

WIDTH = 280
COLOUR = "#4c78a8"
MAX_INTERVALS = 100
MAX_PANELS = 12


class Point(NamedTuple):
    panel: str
    name: str
    value: float | None
    low: float | None
    high: float | None


def intervals(
    points: Sequence[Point], title: str, confidence: float, *, spanning: Sequence[float] = (), shared: bool = False
) -> Row:
    """Estimates with their intervals. The axis takes in `spanning`, whose first value gets a line."""
    drawn = [point for point in points if point.value is not None]
    notes = [f"With {confidence * 100:g}% confidence intervals."]
    if len(drawn) < len(points):
        notes.append(f"Not defined, and left out: {len(points) - len(drawn):,}.")
    if len(drawn) > MAX_INTERVALS:
        notes.append(f"Showing the first {MAX_INTERVALS} of {len(drawn):,}.")
    panels: dict[str, list[Row]] = {}
    for point in drawn[:MAX_INTERVALS]:
        panels.setdefault(point.panel, []).append(point._asdict())
    scale = {"zero": False, "nice": True, "padding": 8}
    x = {"field": "value", "type": "quantitative", "scale": scale, "axis": {"title": None, "tickCount": 5}}
    y = {"field": "name", "type": "nominal", "sort": None, "axis": {"title": None, "labelLimit": 240, "ticks": False}}
    tooltip = [{"field": name} for name in ("name", "value", "low", "high")]
    layers: list[Spec] = [
        {
            "mark": {"type": "rule", "color": COLOUR, "strokeWidth": 2},
            "encoding": {"y": y, "x": {**x, "field": "low"}, "x2": {"field": "high"}},
        },
        {
            "mark": {"type": "circle", "color": COLOUR, "size": 80, "opacity": 1},
            "encoding": {"y": y, "x": x, "tooltip": tooltip},
        },
    ]
    for number, value in enumerate(spanning):
        mark = {"type": "rule", "color": "#888", "strokeDash": [3, 3], "opacity": int(number == 0), "aria": False}
        layers.append({"data": {"values": [{"value": value}]}, "mark": mark, "encoding": {"x": x}})
    views = {name: {"data": {"values": rows}, "height": {"step": 26}, "layer": layers} for name, rows in panels.items()}
    return _stacked(views, title, notes, {"x": "shared" if shared else "independent"})


def confusion(cells: Mapping[str, list[Row]], classes: Sequence[str], title: str, notes: list[str]) -> Row:
    """A matrix for each condition, from rows of `truth`, `label`, `count` and `share`."""
    side = {"type": "nominal", "scale": {"domain": classes}}
    angle = 0 if max(map(len, classes), default=0) * len(classes) <= 40 else -45
    encoding = {
        "x": {**side, "field": "label", "axis": {"title": "Label", "labelAngle": angle, "labelLimit": 120}},
        "y": {**side, "field": "truth", "axis": {"title": "Truth", "labelLimit": 120}},
        "tooltip": [{"field": name} for name in ("truth", "label", "count", "share")],
    }
    scale = {"domain": [0, 1], "range": ["#f3f7fb", "#17497c"]}
    shade = {"field": "share", "type": "quantitative", "scale": scale, "legend": {"title": "Of the row", "format": "%"}}
    ink = {"condition": {"test": "datum.share > 0.6", "value": "white"}, "value": "black"}
    count = {"field": "count", "type": "quantitative", "format": ","}
    layers = [
        {"mark": "rect", "encoding": {"color": shade}},
        {"mark": "text", "encoding": {"text": count, "color": ink}},
    ]
    size = {"width": max(WIDTH, 36 * len(classes)), "height": max(140, 30 * len(classes))}
    views = {
        name: {"data": {"values": rows}, **size, "encoding": encoding, "layer": layers}
        for name, rows in cells.items()
        if rows
    }
    return _stacked(_first_panels(views, notes), title, notes, {})


def against_truth(points: Mapping[str, list[Row]], title: str, notes: list[str]) -> Row:
    """A scatter plot for each condition, from rows of `truth` and `label`, with the line on which they are equal."""
    side = {"type": "quantitative", "scale": {"zero": False}}
    x, y = ({**side, "field": name, "axis": {"title": name.capitalize()}} for name in ("truth", "label"))
    views = {}
    for name, rows in points.items():
        if truths := [row["truth"] for row in rows]:
            ends = [{"truth": end, "label": end} for end in (min(truths), max(truths))]
            layers = [
                {"data": {"values": rows}, "mark": {"type": "circle", "color": COLOUR, "opacity": 0.5}},
                {"data": {"values": ends}, "mark": {"type": "line", "color": "#888", "strokeDash": [3, 3]}},
            ]
            views[name] = {"height": WIDTH, "encoding": {"x": x, "y": y}, "layer": layers}
    return _stacked(_first_panels(views, notes), title, notes, {"x": "shared", "y": "shared"})


def _first_panels(views: Mapping[str, Spec], notes: list[str]) -> Mapping[str, Spec]:
    if len(views) > MAX_PANELS:
        notes.append(f"Showing the first {MAX_PANELS} of {len(views)} conditions.")
    return dict(list(views.items())[:MAX_PANELS])


def _stacked(views: Mapping[str, Spec], title: str, notes: list[str], scales: Spec) -> Row:
    spec = {"$schema": SCHEMA, "title": {"text": title, "subtitle": notes, "anchor": "start", "offset": 12}}
    if not views:
        notes.append("There is nothing to draw.")
        return {"chart": {**spec, "data": {"values": []}, "mark": "point", "width": WIDTH, "height": 1}}
    panels = [
        {"width": WIDTH, **view, **({"title": {"text": name, "fontSize": 12, "limit": 400}} if name else {})}
        for name, view in views.items()
    ]
    return {"chart": {**spec, "vconcat": panels, "resolve": {"scale": scales}}}
