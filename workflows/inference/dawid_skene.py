"""Dawid-Skene: learn how each worker confuses the classes, and weigh their votes by it.

A. P. Dawid and A. M. Skene (1979), "Maximum likelihood estimation of observer error-rates using the EM algorithm",
Applied Statistics 28(1), 20-28. As there, EM starts from each item's shares of the votes. Four things differ, so that
little data gives modest results:

- Every count starts from a few imagined answers, so no probability is 0 or 1.
- An item with one voter teaches nothing about workers, since it could only confirm that voter.
- In the last step an item is left out of its own workers' counts, so that it cannot vouch for itself.
- An item's label is always one that somebody gave it.
"""

import numpy as np

from workflows.inference.votes import Estimate, Floats, Votes, choose

PRIOR_ANSWERS = 2.0  # imagined for each worker and true class
PRIOR_ACCURACY = 0.7
TOLERANCE = 1e-4  # EM stops when the average item's probabilities move less
MAX_ITERATIONS = 100
MAX_CELLS = 10_000_000  # classes * items, which sets the memory
MAX_WORK = 100_000_000  # classes * answers, which sets the time


class TooManyClasses(ValueError):
    pass


def dawid_skene(votes: Votes, *, max_iterations: int = MAX_ITERATIONS) -> Estimate:
    item, label, share = votes.tally()
    model = _Model(votes)
    belief = np.zeros((model.classes, len(votes.items)))
    belief[label, item] = share
    for _ in range(max_iterations):
        previous, belief = belief, model.improve(belief)
        previous -= belief
        if np.abs(previous, out=previous).sum() < TOLERANCE * len(votes.items):
            break
    return choose(item, label, model.judge(belief)[label, item])


class _Model:
    """A `belief` is the probability of each class (row) for each item (column).

    Confusion matrices are worked out one true class at a time, and only for the responses that occur, so they take no
    more room than the answers do.
    """

    def __init__(self, votes: Votes) -> None:
        self.votes = votes
        self.classes = max(len(votes.labels), 2)  # a label that everybody gave could still be wrong
        if self.classes * len(votes.items) > MAX_CELLS or self.classes * len(votes.item) > MAX_WORK:
            raise TooManyClasses(f"{len(votes.labels):,} different labels in {len(votes.item):,} answers")
        self.worker, self.label = np.empty((2, votes.response.max() + 1), np.intp)  # of each response
        self.worker[votes.response], self.label[votes.response] = votes.worker, votes.label
        self.teaches = votes.voters > 1

    def improve(self, belief: Floats) -> Floats:
        """One iteration of EM."""
        scores = np.empty_like(belief)
        for truth, row in enumerate(belief):
            lesson = row * self.teaches
            counts, totals = self._confusion(truth, lesson)
            scores[truth] = np.log(lesson.sum() + 1) + self._sum_by_item(np.log(counts / totals)[self.votes.response])
        return _normalise(scores)

    def judge(self, belief: Floats) -> Floats:
        """Like `improve`, but each item is judged by what the other items say of its workers."""
        votes, scores = self.votes, np.empty_like(belief)
        for truth, row in enumerate(belief):
            lesson = row * self.teaches
            counts, totals = self._confusion(truth, lesson)
            own = lesson[votes.item]
            chances = (counts[votes.response] - own * votes.weight) / (totals[votes.response] - own)
            scores[truth] = np.log(lesson.sum() - lesson + 1) + self._sum_by_item(np.log(chances))
        return _normalise(scores)

    def _confusion(self, truth: int, lesson: Floats) -> tuple[Floats, Floats]:
        """For each response: how often it was given to items of this class, and how many of them its worker saw."""
        answers = lesson[self.votes.item]
        answers *= self.votes.weight
        counts = np.bincount(self.votes.response, answers)
        imagined = np.where(self.label == truth, PRIOR_ACCURACY, (1 - PRIOR_ACCURACY) / (self.classes - 1))
        return counts + PRIOR_ANSWERS * imagined, np.bincount(self.worker, counts)[self.worker] + PRIOR_ANSWERS

    def _sum_by_item(self, answers: Floats) -> Floats:
        answers *= self.votes.weight
        return np.asarray(np.bincount(self.votes.item, answers), float)


def _normalise(log_scores: Floats) -> Floats:
    log_scores -= log_scores.max(axis=0)
    belief = np.exp(log_scores, out=log_scores)
    belief /= belief.sum(axis=0)
    return belief
