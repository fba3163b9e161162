"""Made-up experiments with known effects, for checking error rates."""

from dataclasses import dataclass

import numpy as np

from workflows.inference.effects import difference_of_proportions
from workflows.inference.repeated import Sample, estimate


@dataclass(frozen=True)
class Design:
    participants: int  # in each condition
    items: int
    kind: str = "between"  # or within, or counterbalanced: everyone meets half of the items in each condition
    unbalanced: bool = False  # workloads with a long tail, and a second condition of twice the size or with drop-outs
    binary: bool = False
    participant_sd: float = 1.5
    item_sd: float = 1.0
    slope_sd: float = 0.5  # of each item's, and each participant's, own response to a condition

    def answers(self, random, effect=0.0):
        """Values, workers and items for each of two conditions. The noise has a standard deviation of 1."""
        people = random.normal(0, self.participant_sd, 3 * self.participants)
        things = random.normal(0, self.item_sd, self.items)
        for condition in (0, 1):
            ids = np.arange(self.participants)
            if condition and self.kind == "between":
                ids = self.participants + np.arange(self.participants * (1 + self.unbalanced))
            elif condition and self.unbalanced:
                ids = ids[: self.participants * 4 // 5]
            loads = np.ceil(self.items * random.random(len(ids)) ** 3) if self.unbalanced else [self.items] * len(ids)
            ranks = random.random((len(ids), self.items)).argsort(axis=1)
            rows, items = np.nonzero(ranks < np.array(loads)[:, None])
            if self.kind == "counterbalanced":
                dealt = ((ids[rows] + items) % 2 == condition) | (np.bincount(rows)[rows] == 1)
                rows, items = rows[dealt], items[dealt]
            values = people[ids[rows]] + things[items] + random.normal(size=len(rows)) + effect * condition
            values += random.normal(0, self.slope_sd, self.items)[items]
            values += random.normal(0, self.slope_sd, len(ids))[rows]
            yield (values > -1).astype(float) if self.binary else values, ids[rows], items

    def difference(self, random, effect=0.0, by_worker=True):
        baseline, treated = (Sample.of(*each, by_worker=by_worker) for each in self.answers(random, effect))
        return (difference_of_proportions if self.binary else estimate)(treated, baseline)

    def rejections(self, trials, effect=0.0, seed=0, by_worker=True):
        random = np.random.default_rng(seed)
        return np.mean([(self.difference(random, effect, by_worker).p_value() or 1) < 0.05 for _ in range(trials)])
