"""Rankings: one order for each item, and the pairs that they imply, from which Bradley-Terry scores the options.

H. Azari Soufiani, W. Chen, D. Parkes and L. Xia (2013), "Generalized method-of-moments for rank aggregation", NIPS 26.
An option that a worker ranked beats those that only others ranked.
"""

from collections.abc import Iterable

import numpy as np

from workflows.inference.consensus import Ballot
from workflows.inference.votes import Floats


def likeness(one: list[str], other: list[str]) -> float:
    """From Spearman's footrule for top-k lists (Fagin, Kumar and Sivakumar, 2003)."""
    if one == other:
        return 1
    length = max(len(one), len(other))
    places = {option: place for place, option in enumerate(other)}
    distance = sum(abs(place - places.pop(option, length)) for place, option in enumerate(one))
    distance += sum(length - place for place in places.values())
    options = len({*one, *other})
    furthest = length**2 // 2 if options == length else length * (length + 1)
    return max(1 - distance / max(furthest, 1), 0)


def wins(ballot: Iterable[tuple[list[str], float]]) -> tuple[list[str], Floats]:
    """The options, as they first appear, and the weight with which each (row) was put above each other (column)."""
    weights: dict[tuple[str, ...], float] = {}
    for ranking, weight in ballot:
        weights[tuple(ranking)] = weights.get(tuple(ranking), 0) + weight
    codes = {option: code for code, option in enumerate(dict.fromkeys(o for ranking in weights for o in ranking))}
    above = np.zeros((len(codes), len(codes)))
    for order, weight in weights.items():
        place = np.full(len(codes), len(order))
        place[[codes[option] for option in order]] = np.arange(len(order))
        above += weight * (place[:, None] < place)
    return list(codes), above


def merge(ballot: Ballot) -> tuple[list[str], bool]:
    """By weighted Borda count, which for complete rankings gives Bradley-Terry's order."""
    points: dict[str, float] = dict.fromkeys((option for ranking, _ in ballot for option in ranking), 0)
    for ranking, weight in ballot:
        unranked = (len(points) - len(ranking) - 1) / 2  # these share the last places
        for place, option in enumerate(ranking):
            points[option] += weight * (len(points) - 1 - place - unranked)
    total = sum(weight for _, weight in ballot)
    score = {option: round(each / total, 9) for option, each in points.items()}
    order = sorted(score, key=lambda option: -score[option])
    length = max(len(ranking) for ranking, _ in ballot)
    deciding = [score[option] for option in order[: length + 1]]
    return order[:length], len(set(deciding)) < len(deciding)
