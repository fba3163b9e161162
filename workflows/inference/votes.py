"""Answers to a choice question, as arrays."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from operator import itemgetter
from struct import pack
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.intp]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

UNKNOWN = -1


def encode(texts: Sequence[str], also: Iterable[str] = ()) -> tuple[list[str], Codes]:
    """The distinct texts in order, and each text's place among them."""
    # One pass over the texts numbers them as they come, which is most of the time that a majority vote takes.
    seen: defaultdict[str, int] = defaultdict(count().__next__)
    arrivals = itemgetter(*texts)(seen) if len(texts) > 1 else [seen[text] for text in texts]
    names = sorted([*seen, *(text for text in set(also) if text not in seen)])
    places = np.empty(len(names), np.intp)
    places[_as_codes([seen[name] for name in names])] = np.arange(len(names))
    return names, places[_as_codes(arrivals)]


def _as_codes(numbers: Sequence[int]) -> Codes:
    return np.frombuffer(pack(f"{len(numbers)}n", *numbers), np.intp)  # twice as quick as NumPy's own conversion


def run_starts(*columns: Codes) -> Codes:
    """Where each run of equal rows begins, in columns that are sorted together."""
    is_start = np.zeros(len(columns[0]), bool)
    is_start[:1] = True
    for column in columns:
        is_start[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(is_start)


def renumber(keys: Codes, size: int) -> tuple[Codes, Codes]:
    """The distinct keys in order, and each key's place among them. Keys are below `size`."""
    if size > 4 * len(keys):
        return np.unique(keys, return_inverse=True)
    occurs = np.zeros(size, bool)  # a table is several times quicker than sorting
    occurs[keys] = True
    distinct, places = np.flatnonzero(occurs), np.empty(size, np.intp)
    places[distinct] = np.arange(len(distinct))
    return distinct, places[keys]


def sums(groups: Codes, values: Floats, size: int = 0) -> Floats:
    return np.asarray(np.bincount(groups, values, size), float)


class Tally(NamedTuple):
    """The candidates, which are the labels that each item got, sorted by item and label."""

    item: Codes
    label: Codes
    starts: Codes  # each item's first candidate
    backed: Codes  # for each answer, its candidate


@dataclass(frozen=True)
class Votes:
    """One entry for each distinct answer, sorted by item, worker and label: not even rounding depends on row order."""

    items: Sequence[str]
    workers: Sequence[str]
    labels: Sequence[str]
    item: Codes
    worker: Codes
    label: Codes
    response: Codes  # numbers the pairs of worker and label that occur, in order
    responses: tuple[Codes, Codes]  # the worker and the label of each such pair
    weight: Floats  # a worker has one vote on an item, which their repeated answers share
    voters: Codes  # for each item, how many workers answered it
    truth: Codes  # for each item, its label if that is known, or else UNKNOWN

    @classmethod
    def of(
        cls, items: Sequence[str], workers: Sequence[str], labels: Sequence[str], truth: Mapping[str, str] | None = None
    ) -> Self:
        """From at least one answer, and the right labels of any items."""
        by_item, by_label = encode(items), encode(labels, truth.values() if truth else ())
        known = np.full(len(by_item[0]), UNKNOWN)
        if truth:
            codes = {label: code for code, label in enumerate(by_label[0])}
            known[:] = [codes[truth[item]] if item in truth else UNKNOWN for item in by_item[0]]
        return cls.of_codes(by_item, encode(workers), by_label, known)

    @classmethod
    def of_codes(
        cls,
        items: tuple[Sequence[str], Codes],
        workers: tuple[Sequence[str], Codes],
        labels: tuple[Sequence[str], Codes],
        truth: Codes,
    ) -> Self:
        """From columns as `encode` gives them. Every item and worker has an answer."""
        classes = len(labels[0])
        # Sorting one packed number is several times quicker than sorting by three columns.
        pairs, response = renumber(workers[1] * classes + labels[1], len(workers[0]) * classes)
        entries, copies = np.unique(items[1] * len(pairs) + response, return_counts=True)
        item, response = np.divmod(entries, len(pairs))
        responses = np.divmod(pairs, classes)
        worker, label = responses[0][response], responses[1][response]
        starts = run_starts(item, worker)
        weight = copies / np.repeat(np.add.reduceat(copies, starts), np.diff(starts, append=len(item)))
        voters = np.bincount(item[starts])
        return cls(items[0], workers[0], labels[0], item, worker, label, response, responses, weight, voters, truth)

    @property
    def classes(self) -> int:
        return max(len(self.labels), 2)  # a label that everybody gave could still be wrong

    @cached_property
    def tally(self) -> Tally:
        pairs, backed = renumber(self.item * self.classes + self.label, len(self.items) * self.classes)
        item, label = np.divmod(pairs, self.classes)
        return Tally(item, label, run_starts(item), backed)

    @cached_property
    def known(self) -> Codes:
        """The items whose truth is known."""
        return np.flatnonzero(self.truth != UNKNOWN)

    @cached_property
    def teaches(self) -> Flags:
        """The items that say something about workers. One with a single voter could only confirm that voter."""
        return np.asarray((self.voters > 1) | (self.truth != UNKNOWN))

    @cached_property
    def lesson(self) -> Floats:
        """How much each answer says about its worker."""
        return self.weight * self.teaches[self.item]

    def shares(self, trust: Floats | None = None) -> Floats:
        """Each candidate's share of its item's votes, which may be weighted by worker."""
        tally = self.tally
        support = sums(tally.backed, self.weight if trust is None else self.weight * trust[self.worker])
        return support / (self.voters if trust is None else sums(tally.item, support))[tally.item]

    def anchored(self, chance: Floats) -> Floats:
        """The candidates' chances, with certainty where the truth is known."""
        if not len(self.known):
            return chance
        truth = self.truth[self.tally.item]
        return np.where(truth == UNKNOWN, chance, truth == self.tally.label)
