"""GLAD: an answer is right with log odds of its worker's ability times its item's easiness.

J. Whitehill, P. Ruvolo, T. Wu, J. Bergsma and J. Movellan (2009), "Whose vote should count more: optimal integration of
labels from labelers of unknown expertise", NIPS 22, 2035-2043. Ability is normal around 1 and log easiness around 0.
Each M step is one step of Fisher scoring on either.
"""

import numpy as np

from workflows.inference.fits import Fit
from workflows.inference.skills import class_shares, posterior, settle
from workflows.inference.votes import Codes, Floats, Votes, sums


def glad(votes: Votes) -> Fit:
    prior = class_shares(votes)
    ability, log_easiness = np.ones(len(votes.workers)), np.zeros(len(votes.items))

    def log_odds() -> Floats:
        return np.clip(ability[votes.worker] * np.exp(log_easiness)[votes.item], -30, 30)

    def step(owner: Codes, slope: Floats, right: Floats, past_prior: Floats) -> Floats:
        expected = 1 / (1 + np.exp(-log_odds()))
        gradient = sums(owner, votes.lesson * slope * (right - expected)) - past_prior
        information = sums(owner, votes.lesson * slope**2 * expected * (1 - expected)) + 1
        return np.clip(gradient / information, -0.5, 0.5)

    def improve(chance: Floats) -> Floats:
        right = chance[votes.tally.backed]
        ability[:] += step(votes.worker, np.exp(log_easiness)[votes.item], right, ability - 1)
        log_easiness[:] += step(votes.item, log_odds(), right, log_easiness)
        return posterior(votes, log_odds() + np.log(votes.classes - 1), prior)

    return Fit(settle(votes, improve), "GLAD")
