"""Dawid-Skene: learn how each worker confuses the classes, and weigh their votes by it.

A. P. Dawid and A. M. Skene (1979), "Maximum likelihood estimation of observer error-rates using the EM algorithm",
Applied Statistics 28(1), 20-28. The priors are hierarchical, in the spirit of S. Paun et al. (2018), "Comparing
Bayesian models of annotation", TACL 6, 571-585: each row of a worker's confusion matrix is drawn towards that worker's
overall accuracy and the crowd's pattern of mistakes, and that accuracy towards the crowd's.
"""

from typing import NamedTuple

import numpy as np

from workflows.inference.fits import Fit
from workflows.inference.skills import MAX_ITERATIONS, TOLERANCE, crowd_accuracy, first_guess
from workflows.inference.votes import Floats, Votes, run_starts, sums

MAX_CELLS = 10_000_000  # classes * items, and classes * responses, which set the memory
MAX_WORK = 100_000_000  # classes * answers, which sets the time
MISTAKES = 2.0  # imagined for the crowd, for each pair of true and given class


class Priors(NamedTuple):
    """In imagined answers. The more there are, the more it takes for a worker to stand out."""

    by_class: float = 2.0  # for each worker and true class, at that worker's accuracy
    by_worker: float = 4.0  # for each worker, at the crowd's accuracy


class TooManyClasses(ValueError):
    pass


def is_within_limits(votes: Votes, *, most_work: int = MAX_WORK) -> bool:
    widest = max(len(votes.items), len(votes.responses[0]), votes.classes)
    return votes.classes * widest <= MAX_CELLS and votes.classes * len(votes.item) <= most_work


def dawid_skene(votes: Votes) -> Fit:
    model = DawidSkene(votes, Priors())
    belief, tally = model.fit(), votes.tally
    return Fit(
        belief[tally.label, tally.item],
        "Dawid-Skene",
        held_out=lambda: model.hold_out(belief)[0][tally.label, tally.item],
    )


class _Counts(NamedTuple):
    """Expected numbers. In those with rows, a row is a true class."""

    lessons: Floats  # by item: its belief, or nothing where it does not teach
    given: Floats  # by response
    seen: Floats  # by worker
    right: Floats  # by worker, over all classes, with the imagined answers
    mistakes: Floats  # by given label: its share of the crowd's wrong answers


class DawidSkene:
    """A `belief` is the probability of each class (row) for each item (column).

    Confusion matrices are held only for the responses that occur, and answers are visited one class at a time.
    """

    def __init__(self, votes: Votes, priors: Priors) -> None:
        if not is_within_limits(votes):
            raise TooManyClasses(f"{len(votes.labels):,} different labels in {len(votes.item):,} answers")
        self.votes, self.priors = votes, priors
        self.worker, self.label = votes.responses
        self._has_repeats = len(votes.item) > votes.voters.sum()
        self._answered = sums(votes.worker, votes.lesson) + priors.by_worker
        self._diagonal = self.label, np.arange(len(self.label))
        self._starts = run_starts(votes.item)

    def fit(self) -> Floats:
        votes = self.votes
        belief = np.zeros((votes.classes, len(votes.items)))
        belief[votes.tally.label, votes.tally.item] = first_guess(votes)
        for _ in range(MAX_ITERATIONS):
            previous, belief = belief, self.improve(belief)
            previous -= belief
            if np.abs(previous, out=previous).sum() < TOLERANCE * len(votes.items):
                break
        return belief

    def improve(self, belief: Floats) -> Floats:
        """One iteration of EM."""
        counts, strength = self._count(belief), self.priors.by_class
        accuracy = (counts.right / self._answered)[self.worker]
        confusion = counts.mistakes.take(self.label, axis=1) * (1 - accuracy)
        confusion[self._diagonal] = accuracy
        confusion = (counts.given + strength * confusion) / (counts.seen + strength).take(self.worker, axis=1)
        scores = np.array([self._sum_by_item(row.take(self.votes.response)) for row in np.log(confusion)])
        scores += np.log(counts.lessons.sum(axis=1, keepdims=True) + 1)
        return _normalise(scores)[0]

    def hold_out(self, belief: Floats) -> tuple[Floats, Floats]:
        """Judges each item by what the other items say of its workers, so that it cannot vouch for itself.

        Gives that belief, and the log probability of each item's answers, by which models can be compared.
        """
        votes, counts, strength = self.votes, self._count(belief), self.priors.by_class
        right = counts.right[votes.worker] - counts.lessons[votes.label, votes.item] * votes.weight
        accuracy = right / (self._answered[votes.worker] - votes.lesson)
        scores = np.log(counts.lessons.sum(axis=1, keepdims=True) - counts.lessons + 1)
        scores -= np.log(votes.teaches.sum() - votes.teaches + votes.classes)
        for truth, lesson in enumerate(counts.lessons):
            own = lesson[votes.item] * votes.weight
            expected = np.where(votes.label == truth, accuracy, counts.mistakes[truth][votes.label] * (1 - accuracy))
            given = counts.given[truth][votes.response] - own + strength * expected
            scores[truth] += self._sum_by_item(np.log(given / (counts.seen[truth][votes.worker] - own + strength)))
        of_truth = scores[votes.truth[votes.known], votes.known]
        belief, likelihood = _normalise(scores)
        likelihood[votes.known] = of_truth
        return belief, likelihood

    def _count(self, belief: Floats) -> _Counts:
        votes = self.votes
        lessons = belief * votes.teaches
        if len(votes.known):
            lessons[:, votes.known] = 0
            lessons[votes.truth[votes.known], votes.known] = 1
        given = np.array([sums(votes.response, self._weighted(row.take(votes.item))) for row in lessons])
        seen = np.array([sums(self.worker, row) for row in given])
        right = sums(self.worker, given[self._diagonal])
        right += self.priors.by_worker * crowd_accuracy(right, seen)
        mistakes = np.array([sums(self.label, row, votes.classes) for row in given]) + MISTAKES
        np.fill_diagonal(mistakes, 0)
        return _Counts(lessons, given, seen, right, mistakes / mistakes.sum(axis=1, keepdims=True))

    def _weighted(self, by_answer: Floats) -> Floats:
        return by_answer * self.votes.weight if self._has_repeats else by_answer

    def _sum_by_item(self, by_answer: Floats) -> Floats:
        return np.add.reduceat(self._weighted(by_answer), self._starts)


def _normalise(log_scores: Floats) -> tuple[Floats, Floats]:
    """Each column as probabilities, in place, and the log of what it summed to."""
    top = log_scores.max(axis=0)
    log_scores -= top
    belief = np.exp(np.maximum(log_scores, -600, out=log_scores), out=log_scores)
    total = belief.sum(axis=0)
    belief /= total
    return belief, top + np.log(total)
