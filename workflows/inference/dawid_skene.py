"""Dawid-Skene: learn how each worker confuses the classes, and weigh their votes by it.

A. P. Dawid and A. M. Skene (1979), "Maximum likelihood estimation of observer error-rates using the EM algorithm",
Applied Statistics 28(1), 20-28. As there, EM starts from each item's shares of the votes. Three things differ, so that
little data gives modest results:

- Every count starts from a few imagined answers, so no probability is 0 or 1.
- An item with one voter teaches nothing about workers, since it could only confirm that voter.
- An item's label is always one that somebody gave it.
"""

import numpy as np

from workflows.inference.votes import Estimate, Floats, Votes, choose, run_starts

PRIOR_ANSWERS = 2.0  # imagined for each worker and true class
PRIOR_ACCURACY = 0.7
TOLERANCE = 1e-3  # EM stops when no item's probabilities move further
MAX_ITERATIONS = 100
MAX_CELLS = 10_000_000  # classes * (items + distinct pairs of worker and label), which sets the memory
MAX_WORK = 100_000_000  # classes * answers, which sets the time


class TooManyClasses(ValueError):
    pass


def dawid_skene(votes: Votes, *, max_iterations: int = MAX_ITERATIONS) -> Estimate:
    item, label, share = votes.tally()
    model = _Model(votes)
    belief = np.zeros((model.classes, len(votes.items)))
    belief[label, item] = share
    for _ in range(max_iterations):
        previous, belief = belief, model.expect(*model.maximise(belief))
        previous -= belief
        if np.abs(previous, out=previous).max() < TOLERANCE:
            break
    return choose(item, label, belief[label, item])


class _Model:
    """The two steps of EM. A `belief` is the probability of each class (row) for each item (column).

    Confusion matrices have one column for each response, a pair of worker and label that occurs, so they take no room
    for the labels that a worker never gave.
    """

    def __init__(self, votes: Votes) -> None:
        self.votes = votes
        self.classes = max(len(votes.labels), 2)  # a label that everybody gave could still be wrong
        responses, self.response = np.unique(votes.worker * self.classes + votes.label, return_inverse=True)
        cells = self.classes * (len(votes.items) + len(responses))
        if cells > MAX_CELLS or self.classes * len(votes.item) > MAX_WORK:
            raise TooManyClasses(f"{len(votes.labels):,} different labels in {len(votes.item):,} answers")
        self.worker, self.label = np.divmod(responses, self.classes)
        self.worker_starts = run_starts(self.worker)
        self.is_correct = self.label == np.arange(self.classes)[:, None]
        self.teaches = (votes.voters > 1).astype(float)
        self.teaching_weight = votes.weight * self.teaches[votes.item]

    def maximise(self, belief: Floats) -> tuple[Floats, Floats]:
        """The log of each class's frequency, and of each response's probability given the class."""
        counts = np.empty(self.is_correct.shape)
        for truth, row in enumerate(belief):
            counts[truth] = np.bincount(self.response, row.take(self.votes.item) * self.teaching_weight)
        totals = np.add.reduceat(counts, self.worker_starts, axis=1)
        counts += PRIOR_ANSWERS * np.where(self.is_correct, PRIOR_ACCURACY, (1 - PRIOR_ACCURACY) / (self.classes - 1))
        counts /= (totals + PRIOR_ANSWERS).take(self.worker, axis=1)
        frequency = (belief * self.teaches).sum(axis=1) + 1
        return np.log(frequency / frequency.sum()), np.log(counts, out=counts)

    def expect(self, log_frequency: Floats, log_confusion: Floats) -> Floats:
        belief = np.empty((self.classes, len(self.votes.items)))
        for truth, row in enumerate(log_confusion):
            belief[truth] = np.bincount(self.votes.item, row.take(self.response) * self.votes.weight)
        belief += log_frequency[:, None]
        belief -= belief.max(axis=0)
        np.exp(belief, out=belief)
        belief /= belief.sum(axis=0)
        return belief
