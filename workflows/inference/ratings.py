"""Numbers: the mean, the median, and a model of each worker's bias and noise.

In the model an answer is the item's value, stretched by its worker's use of the scale, plus their bias and noise. Each
of these is drawn towards the crowd's, and values towards their mean. It follows C. Piech et al. (2013), "Tuned models
of peer assessment in MOOCs", EDM, 153-160, and V. C. Raykar et al. (2010), "Learning from crowds", JMLR 11, 1297-1322,
and is fitted by variational EM.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from workflows.inference.votes import Flags, Floats, Votes, sums

WORKER_ANSWERS = 5.0  # imagined for each worker, with no bias and the crowd's noise and use of the scale
OUTLYING = 8  # times the distance from the item's median that nine disagreeing answers in ten stay within
UNLIKE = 10  # times as much spread in some items as in others: no one bias or noise can suit both
HEDGE = 0.25
LEAST_NOISE = 1e-12  # a variance, where that of all answers is 1
TOLERANCE = 1e-4
MAX_ITERATIONS = 50


@dataclass(frozen=True)
class Ratings:
    votes: Votes
    numbers: Floats  # what each of `votes.labels` stands for

    @cached_property
    def given(self) -> Floats:
        return self.numbers[self.votes.label]

    @cached_property
    def truths(self) -> Floats:
        """Of `votes.known`."""
        return self.numbers[self.votes.truth[self.votes.known]]

    @cached_property
    def variances(self) -> Floats:
        """Of each item's answers."""
        return self.average((self.given - self.average(self.given)[self.votes.item]) ** 2)

    def average(self, by_answer: Floats) -> Floats:
        return sums(self.votes.item, by_answer * self.votes.weight) / self.votes.voters


class Rated(NamedTuple):
    value: Floats  # by item, like the next
    error: Floats  # the standard error. Infinite where no two workers answered the same item
    description: str


def mean(ratings: Ratings) -> Rated:
    value = ratings.average(ratings.given)
    return Rated(value, _error(ratings), "the mean")


def median(ratings: Ratings) -> Rated:
    votes = ratings.votes
    order = np.lexsort((ratings.given, votes.item))
    below, ranked = np.cumsum(votes.weight[order]), ratings.given[order]
    middle = np.cumsum(votes.voters) - votes.voters / 2
    value = (ranked[np.searchsorted(below, middle - 1e-6)] + ranked[np.searchsorted(below, middle + 1e-6)]) / 2
    return Rated(value, _error(ratings) * np.where(votes.voters > 2, math.sqrt(math.pi / 2), 1), "the median")


def _error(ratings: Ratings) -> Floats:
    """Of each item's mean. An item's variance starts from two imagined answers with that of a typical item."""
    voters = ratings.votes.voters
    if voters.max() < 2:
        return np.full(len(voters), np.inf)
    squares = ratings.variances * voters
    variances = squares[voters > 1] / (voters[voters > 1] - 1)
    typical = np.minimum(variances, np.quantile(variances, 0.95, method="higher")).mean()
    return np.asarray(np.sqrt((squares + 2 * typical) / (voters + 1) / voters))


def bias_and_noise(ratings: Ratings) -> Rated:
    votes = ratings.votes
    if not votes.teaches.any():
        return mean(ratings)._replace(description="the mean, as no two workers answered the same item")
    given = _without_outliers(ratings)
    centre, unit = given.mean(), given.std() or 1.0
    value, variance, shared_bias = _fit(ratings, (given - centre) / unit, (ratings.truths - centre) / unit)
    # A model can mistake a worker who barely uses the scale for a precise one, so the plain mean keeps a say.
    value = (1 - HEDGE) * (value * unit + centre) + HEDGE * (ratings.average(given) - shared_bias * unit)
    # Variational EM understates errors, and the scatter of an item's answers, which includes bias, overstates them.
    error = np.hypot(np.sqrt(variance) * unit, _error(ratings)) / math.sqrt(2)
    value = np.clip(value, ratings.numbers.min(), ratings.numbers.max())
    return Rated(value, error, "a model of each worker's bias and noise")


def model_or_median(ratings: Ratings) -> Rated:
    """`auto`."""
    spreads = np.sqrt(ratings.variances)
    spreads = spreads[spreads > 1e-9 * np.abs(ratings.average(ratings.given))]
    if len(spreads) and np.quantile(spreads, 0.8) > UNLIKE * np.quantile(spreads, 0.3):
        return median(ratings)._replace(description="the median, as items differ tenfold in how far answers spread")
    return bias_and_noise(ratings)


def _without_outliers(ratings: Ratings) -> Floats:
    """A slip of the keyboard is drawn in, since it would pass for the spread of the items."""
    middle = median(ratings).value[ratings.votes.item]
    distance = np.abs(ratings.given - middle)
    reach = OUTLYING * np.quantile(distance[distance > 0], 0.9, method="lower") if distance.any() else 0
    return np.asarray(np.clip(ratings.given, middle - reach, middle + reach))


def _fit(ratings: Ratings, given: Floats, truths: Floats) -> tuple[Floats, Floats, float]:
    """Each item's value and its variance, and the bias that all workers share, which only known truths can show."""
    votes = ratings.votes
    item, worker, lesson, known = votes.item, votes.worker, votes.lesson, votes.known
    seen, on_gold = sums(worker, lesson), lesson * (votes.truth[item] >= 0)
    value = ratings.average(given)
    scatter = (votes.weight * (given - value[item]) ** 2).sum() / max((votes.voters - 1).sum(), 1)
    variance, stretch, shared = scatter / votes.voters, np.ones(len(seen)), 0.0
    for _ in range(MAX_ITERATIONS):
        previous = value.copy()
        value[known], variance[known] = truths, 0
        centre, spread = value.mean(), value.var() + variance.mean() + LEAST_NOISE
        offset, doubt = (value - centre)[item], variance[item]
        residual = given - centre - stretch[worker] * offset
        bias = sums(worker, lesson * residual) / (seen + WORKER_ANSWERS)
        bias -= np.average(bias, weights=seen)
        if len(known):
            shared = float(np.average(residual - bias[worker], weights=on_gold)) * len(known) / (len(known) + 1)
        unbiased = given - centre - shared - bias[worker]
        stretch = sums(worker, lesson * unbiased * offset) + WORKER_ANSWERS * spread
        stretch /= sums(worker, lesson * (offset**2 + doubt)) + WORKER_ANSWERS * spread
        stretch /= max(np.average(stretch, weights=seen), 0.1)
        squares = sums(worker, lesson * ((unbiased - stretch[worker] * offset) ** 2 + stretch[worker] ** 2 * doubt))
        noise = (squares + WORKER_ANSWERS * squares.sum() / seen.sum()) / (seen + WORKER_ANSWERS) + LEAST_NOISE
        pull = votes.weight * (stretch / noise)[worker]
        # Among a few items, the spread of their values is too unsure to shrink them much.
        variance = 1 / (sums(item, pull * stretch[worker]) + max(1 - 3 / len(value), 0.01) / spread)
        value = centre + sums(item, pull * unbiased) * variance
        if np.abs(value - previous).mean() < TOLERANCE:
            break
    return value, variance, shared


def checked(ratings: Ratings, rated: Rated) -> Rated:
    """With the known truths in place, and errors widened by as much as those items' estimates were further off."""
    known, value, error = ratings.votes.known, rated.value.copy(), rated.error
    if len(known):
        unexplained = ((value[known] - ratings.truths) ** 2 - error[known] ** 2).sum() / (len(known) + 1)
        error = np.sqrt(error**2 + max(unexplained, 0))
        value[known], error[known] = ratings.truths, 0
    return Rated(value, error, rated.description)


def chance_within(tolerance: float, error: Floats) -> Floats:
    """For normal errors."""
    return np.array([math.erf(tolerance / math.sqrt(2) / each) if each else 1.0 for each in error.tolist()])


def habits(ratings: Ratings, value: Floats) -> tuple[Floats, Floats, Flags]:
    """By worker: the mean and the standard deviation of their answers' distance from the values, and who has any."""
    votes = ratings.votes
    seen, distance = sums(votes.worker, votes.lesson), ratings.given - value[votes.item]
    bias = sums(votes.worker, votes.lesson * distance) / np.maximum(seen, 1)
    squares = sums(votes.worker, votes.lesson * (distance - bias[votes.worker]) ** 2)
    return bias, np.sqrt(squares / np.maximum(seen - 1, 1)), seen > 1.5


def usual_tolerance(ratings: Ratings) -> float:
    """A tenth of the answers' range, without their extremes, and at least half a step of the scale."""
    low, high = np.quantile(ratings.given, [0.01, 0.99], method="nearest")
    steps = np.diff(np.unique(ratings.numbers))
    return float(f"{max((high - low) / 10, steps.min() / 2 if len(steps) else 0.5):.3g}")
