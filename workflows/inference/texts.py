"""Free text: the answer that is most like the others, by the cosine of their sets of three-character pieces.

This is the "smallest average distance" of Braylan and Lease (2020). Pieces need no dictionary, and no spaces.
"""

import math
from collections import defaultdict
from functools import lru_cache

from workflows.inference.consensus import Ballot, best_of
from workflows.inference.gist import gist


@lru_cache(64)
def _pieces(text: str) -> tuple[str, ...]:
    padded = f" {gist(text)} "
    return tuple(dict.fromkeys(padded[start : start + 3] for start in range(max(len(padded) - 2, 1))))


def likeness(one: str, other: str) -> float:
    if one == other:
        return 1
    first, second = _pieces(one), _pieces(other)
    return len(set(first).intersection(second)) / math.sqrt(len(first) * len(second))


def merge(ballot: Ballot) -> tuple[str, bool]:
    centre: defaultdict[str, float] = defaultdict(float)
    spellings: defaultdict[str, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
    for text, weight in ballot:
        spellings[gist(text)][text] += weight
    written = {best_of(alike)[0]: sum(alike.values()) for alike in spellings.values()}
    for text, weight in written.items():
        for piece in (pieces := _pieces(text)):
            centre[piece] += weight / math.sqrt(len(pieces))
    return best_of({text: sum(map(centre.__getitem__, _pieces(text))) / len(_pieces(text)) ** 0.5 for text in written})
