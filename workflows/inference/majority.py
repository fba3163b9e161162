"""Counting votes: all alike, or weighted by how often each worker agrees with the majority."""

import numpy as np

from workflows.inference.fits import Fit
from workflows.inference.skills import accuracies, first_guess
from workflows.inference.ties import TIE_TOLERANCE
from workflows.inference.votes import Votes, sums


def majority(votes: Votes) -> Fit:
    return Fit(votes.shares(), "majority vote", is_model=False)


def weighted_majority(votes: Votes) -> Fit:
    """Known as Wawa, for "worker agreement with aggregate". A tied majority gives each side part of the credit.

    One step of H. Li and B. Yu (2014), "Error rate bounds and iterative weighted majority voting for crowdsourcing",
    arXiv:1411.4086, with the agreement itself as the weight.
    """
    tally, share = votes.tally, first_guess(votes)
    leads = (share >= np.maximum.reduceat(share, tally.starts)[tally.item] * (1 - TIE_TOLERANCE)).astype(float)
    agreement = accuracies(votes, leads / sums(tally.item, leads)[tally.item])
    return Fit(votes.shares(agreement), "majority vote, weighted by each worker's agreement", is_model=False)
