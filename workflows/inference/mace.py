"""MACE: on each item a worker either knows the answer, or guesses from a habit of their own.

D. Hovy, T. Berg-Kirkpatrick, A. Vaswani and E. Hovy (2013), "Learning whom to trust with MACE", NAACL-HLT, 1120-1130.
This is the paper's smoothed EM. It starts from the vote shares, in place of random restarts, and classes need not
be equally common.
"""

import numpy as np

from workflows.inference.fits import Fit
from workflows.inference.skills import class_shares, posterior, settle, shrunk
from workflows.inference.votes import Floats, Votes, sums

GUESSES = 2.0  # imagined for each worker and label


def mace(votes: Votes) -> Fit:
    worker = votes.responses[0]
    prior = class_shares(votes)
    given = sums(votes.response, votes.lesson)
    seen = sums(worker, given)
    odds = np.full(len(worker), float(votes.classes))  # for each response that is right: known, against guessed

    def improve(chance: Floats) -> Floats:
        knew = sums(votes.response, chance[votes.tally.backed] * votes.lesson) * odds / (1 + odds)
        known = sums(worker, knew)
        competence = shrunk(known, seen)[worker]
        habit = (given - knew + GUESSES) / (seen - known + GUESSES * votes.classes)[worker]
        odds[:] = competence / ((1 - competence) * habit)
        return posterior(votes, np.log1p(odds)[votes.response], prior)

    return Fit(settle(votes, improve), "MACE")
