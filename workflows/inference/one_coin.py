"""One-coin Dawid-Skene: each worker is right with one probability, and otherwise picks any other label.

Y. Zhang, X. Chen, D. Zhou and M. I. Jordan (2016), "Spectral methods meet EM: a provably optimal algorithm for
crowdsourcing", JMLR 17(102), 1-44.
"""

import numpy as np

from workflows.inference.fits import Fit
from workflows.inference.skills import accuracies, class_shares, posterior, settle
from workflows.inference.votes import Floats, Votes


def one_coin(votes: Votes) -> Fit:
    prior = class_shares(votes)

    def improve(chance: Floats) -> Floats:
        accuracy = accuracies(votes, chance)
        return posterior(votes, np.log(accuracy * (votes.classes - 1) / (1 - accuracy))[votes.worker], prior)

    return Fit(settle(votes, improve), "the one-coin model")
