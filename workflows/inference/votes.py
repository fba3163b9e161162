"""Answers to a choice question as arrays, and the rule that turns any method's scores into labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.intp]
Floats = NDArray[np.float64]

TIE_TOLERANCE = 1e-9  # scores this close differ by rounding alone


def encode(texts: Sequence[str]) -> tuple[list[str], Codes]:
    """The distinct texts in order, and each text's place among them."""
    names = sorted(set(texts))
    places = {name: place for place, name in enumerate(names)}
    return names, np.fromiter(map(places.__getitem__, texts), np.intp, len(texts))


def run_starts(*columns: Codes) -> Codes:
    """Where each run of equal rows begins, in columns that are sorted together."""
    is_start = np.zeros(len(columns[0]), bool)
    is_start[:1] = True
    for column in columns:
        is_start[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(is_start)


@dataclass(frozen=True)
class Estimate:
    """One entry for each of `Votes.items`."""

    label: Codes
    confidence: Floats
    tie: NDArray[np.bool_]


@dataclass(frozen=True)
class Votes:
    """One entry for each distinct answer, sorted by item, worker and label: not even rounding depends on row order."""

    items: list[str]
    workers: list[str]
    labels: list[str]
    item: Codes
    worker: Codes
    label: Codes
    response: Codes  # numbers the pairs of worker and label that occur, in order
    weight: Floats  # a worker has one vote on an item, which their repeated answers share
    voters: Codes  # for each item, how many workers answered it

    @classmethod
    def of(cls, items: Sequence[str], workers: Sequence[str], labels: Sequence[str]) -> Self:
        item_names, item = encode(items)
        worker_names, worker = encode(workers)
        label_names, label = encode(labels)
        # Sorting one packed number is several times quicker than sorting by three columns.
        responses, response = np.unique(worker * len(label_names) + label, return_inverse=True)
        entries, copies = np.unique(item * len(responses) + response, return_counts=True)
        item, response = np.divmod(entries, len(responses))
        worker, label = np.divmod(responses[response], len(label_names))
        starts = run_starts(item, worker)
        weight = copies / np.repeat(np.add.reduceat(copies, starts), np.diff(starts, append=len(item)))
        voters = np.bincount(item[starts])
        return cls(item_names, worker_names, label_names, item, worker, label, response, weight, voters)

    def tally(self) -> tuple[Codes, Codes, Floats]:
        """Item, label and share of the item's votes, for each label that an item got; sorted by item and label."""
        pairs, pair = np.unique(self.item * len(self.labels) + self.label, return_inverse=True)
        item, label = np.divmod(pairs, len(self.labels))
        return item, label, np.bincount(pair, self.weight) / self.voters[item]


def choose(item: Codes, label: Codes, score: Floats) -> Estimate:
    """Each item's best-scoring label among those in its tally. A tie goes to the label that sorts first."""
    best = np.maximum.reduceat(score, run_starts(item))
    leaders = np.flatnonzero(score >= best[item] * (1 - TIE_TOLERANCE))
    winners = leaders[run_starts(item[leaders])]
    return Estimate(label[winners], score[winners], np.bincount(item[leaders]) > 1)
