"""Boxes: those that overlap are taken for one object, which stays if over half of the weight drew it.

As in R. Solovyev, W. Wang and T. Gabruseva (2021), "Weighted boxes fusion", Image and Vision Computing 107, 104117, but
each edge is the weighted median, which one careless hand cannot move, and a worker has one box in each object.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from workflows.inference.consensus import Ballot, best_of, carries
from workflows.inference.ties import TIE_TOLERANCE
from workflows.inference.votes import Floats

Box = dict[str, Any]  # x, y, width, height and perhaps label
Edges = tuple[float, ...]  # left, top, right, bottom
SAME_OBJECT = 0.3  # intersection over union
DECIMALS = 5


def _edges(box: Box) -> Edges:
    return box["x"], box["y"], box["x"] + box["width"], box["y"] + box["height"]


def _pair_off(some: Sequence[Edges], others: Sequence[Edges]) -> dict[int, tuple[int, float]]:
    """For those of `some` that have a partner in `others`: which, and their overlap. The closest pair first."""
    if not (some and others):
        return {}
    first: Floats = np.array(some, float)[:, None]
    second: Floats = np.array(others, float)[None]
    shared = (np.minimum(first, second)[..., 2:] - np.maximum(first, second)[..., :2]).clip(0).prod(axis=2)
    areas = (first[..., 2:] - first[..., :2]).prod(axis=2) + (second[..., 2:] - second[..., :2]).prod(axis=2)
    overlap = shared / np.maximum(areas - shared, 1e-300)
    rows, columns = np.nonzero(overlap >= SAME_OBJECT)
    pairs: dict[int, tuple[int, float]] = {}
    taken = set()
    for gap, one, other in sorted(
        zip((-overlap[rows, columns]).tolist(), rows.tolist(), columns.tolist(), strict=True)
    ):
        if one not in pairs and other not in taken:
            pairs[one] = other, -gap
            taken.add(other)
    return pairs


def likeness(one: list[Box], other: list[Box]) -> float:
    """The mean overlap of a box with its partner, which must have the same label."""
    if one == other:
        return 1
    pairs = _pair_off(list(map(_edges, one)), list(map(_edges, other))).items()
    matched = sum(overlap for n, (m, overlap) in pairs if one[n].get("label") == other[m].get("label"))
    return min(2 * matched / (len(one) + len(other)), 1)


def merge(ballot: Ballot) -> tuple[list[Box], bool]:
    objects: list[dict[int, Box]] = []  # each by its answer's place in the ballot
    centres: list[Edges] = []
    for who, (boxes, _) in enumerate(ballot):
        edges = list(map(_edges, boxes))
        partners = _pair_off(edges, centres)
        for which, box in enumerate(boxes):
            if which not in partners:
                objects.append({who: box})
                centres.append(edges[which])
                continue
            drawn = objects[at := partners[which][0]]
            drawn[who] = box
            centres[at] = tuple(
                old + (new - old) / len(drawn) for old, new in zip(centres[at], edges[which], strict=True)
            )
    total, any_tie, merged = sum(weight for _, weight in ballot), False, []
    for drawn in objects:
        weights = [ballot[who][1] for who in drawn]
        passes, tie = carries(sum(weights), total, first_agrees=0 in drawn)
        if passes:
            box, label_tie = _fuse(list(drawn.values()), weights)
            merged.append(box)
            tie |= label_tie
        any_tie |= tie
    return sorted(merged, key=lambda box: (box["x"], box["y"])), any_tie


def _fuse(boxes: list[Box], weights: list[float]) -> tuple[Box, bool]:
    left, top, right, bottom = (_median(edge, weights) for edge in zip(*map(_edges, boxes), strict=True))
    sides = {"x": left, "y": top, "width": right - left, "height": bottom - top}
    labels: defaultdict[str | None, float] = defaultdict(float)
    for box, weight in zip(boxes, weights, strict=True):
        labels[box.get("label")] += weight
    label, tie = best_of(labels)
    fused = {name: round(side, DECIMALS) for name, side in sides.items()}
    return fused | ({} if label is None else {"label": label}), tie


def _median(numbers: Sequence[float], weights: list[float]) -> float:
    half, below, middle = sum(weights) / 2, 0.0, []
    for number, weight in sorted(zip(numbers, weights, strict=True)):
        if below <= half * (1 + TIE_TOLERANCE) and below + weight >= half * (1 - TIE_TOLERANCE):
            middle.append(number)
        below += weight
    return (middle[0] + middle[-1]) / 2
