"""What the models share that give each worker one accuracy. Their cost does not grow with the number of classes."""

from collections.abc import Callable

import numpy as np

from workflows.inference.votes import Floats, Votes, sums

PRIOR_ACCURACY = 0.7  # of a crowd about which nothing is known
CROWD_ANSWERS = 2.0  # imagined at that accuracy
WORKER_ANSWERS = 4.0  # imagined for each worker, at the crowd's accuracy
LEAST_TRUST = 0.02
TOLERANCE = 2e-3  # EM stops when the average item's probabilities move less
MAX_ITERATIONS = 50


def crowd_accuracy(right: Floats, seen: Floats) -> float:
    return float((right.sum() + CROWD_ANSWERS * PRIOR_ACCURACY) / (seen.sum() + CROWD_ANSWERS))


def shrunk(right: Floats, seen: Floats) -> Floats:
    """Each worker's share of right answers, drawn towards the crowd's where they gave few."""
    return (right + WORKER_ANSWERS * crowd_accuracy(right, seen)) / (seen + WORKER_ANSWERS)


def accuracies(votes: Votes, chance: Floats) -> Floats:
    """By worker, given the chance of each candidate."""
    right = sums(votes.worker, votes.anchored(chance)[votes.tally.backed] * votes.lesson)
    return shrunk(right, sums(votes.worker, votes.lesson))


def trust(accuracy: Floats, classes: int) -> Floats:
    """How far above guessing each accuracy is, from about 0 to 1."""
    return np.maximum((accuracy * classes - 1) / (classes - 1), LEAST_TRUST)


def first_guess(votes: Votes) -> Floats:
    """The shares of the votes, weighted by results on gold: a wrong majority would otherwise confirm itself."""
    if not len(votes.known):
        return votes.shares()
    truth = votes.truth[votes.item]
    right = sums(votes.worker, votes.weight * (truth == votes.label))
    return votes.shares(trust(shrunk(right, sums(votes.worker, votes.weight * (truth >= 0))), votes.classes))


def class_shares(votes: Votes) -> Floats:
    """A prior that is taken from the votes and then left alone. A fitted one can run away with a biased crowd."""
    counts = sums(votes.label, votes.lesson / votes.voters[votes.item], votes.classes) + 1
    return counts / float(counts.sum())


def posterior(votes: Votes, evidence: Floats, prior: Floats) -> Floats:
    """The candidates' chances, where each answer adds its evidence to the log odds of its own label."""
    tally = votes.tally
    score = sums(tally.backed, evidence * votes.weight)
    top = np.maximum(np.maximum.reduceat(score, tally.starts), 0)
    before = prior[tally.label]
    odds = before * np.exp(np.maximum(score - top[tally.item], -600))
    unnamed = np.maximum(1 - sums(tally.item, before), 0) * np.exp(-top)
    return np.asarray(odds / (sums(tally.item, odds) + unnamed)[tally.item])


def settle(votes: Votes, improve: Callable[[Floats], Floats]) -> Floats:
    """EM on the candidates' chances."""
    chance = first_guess(votes)
    for _ in range(MAX_ITERATIONS):
        previous, chance = chance, improve(votes.anchored(chance))
        if np.abs(chance - previous).sum() < TOLERANCE * len(votes.items):
            break
    return chance
