"""From a model's probabilities to a confidence that is right about as often as it says.

Every model here takes workers to err independently, so ten votes of which seven agree make it all but certain. Real
items are often ambiguous, and mislead many workers at once. For such an item more votes only measure how opinion
divides, and a label is right about as often as it is given. Confidence is therefore a mixture of the model's
probability and the label's share of the trusted votes: a linear opinion pool (M. Stone, 1961, Ann. Math. Statist.
32(4), 1339-1342).

Answers alone cannot tell a crowd that is wrong together from one that is right, so the mixture has a prior, which items
with a known truth then update.
"""

from typing import NamedTuple

import numpy as np

from workflows.inference.fits import Fit, choose
from workflows.inference.skills import accuracies, trust
from workflows.inference.votes import Codes, Flags, Floats, Votes

AMBIGUITY = (1.5, 3.5)  # a beta prior on the part that the vote share gets, with a mean of 0.3
DOUBT = 0.5  # of a vote, spread over all classes, so that a few voters who agree are not certainty


class Estimate(NamedTuple):
    label: Codes  # by item, like the next two
    confidence: Floats
    tie: Flags
    accuracy: Floats  # by worker


def estimate(votes: Votes, fit: Fit) -> Estimate:
    winners, tie = choose(votes, fit)
    chance = fit.held_out() if fit.held_out else fit.chance
    accuracy = accuracies(votes, chance)
    label, confidence = votes.tally.label[winners], chance[winners]
    if fit.is_model:
        trusted = trust(accuracy, votes.classes)
        share = (votes.shares(trusted)[winners] * votes.voters + DOUBT / votes.classes) / (votes.voters + DOUBT)
        known = votes.known
        part = _ambiguity(confidence[known], share[known], label[known] == votes.truth[known])
        confidence = (1 - part) * confidence + part * share
    label[votes.known], confidence[votes.known], tie[votes.known] = votes.truth[votes.known], 1, False
    return Estimate(label, confidence, tie, accuracy)


def _ambiguity(chance: Floats, share: Floats, is_right: Flags) -> float:
    """The posterior mean of the vote share's part, given how items with a known truth turned out."""
    parts = np.linspace(0.01, 0.99, 50)
    log_density = (AMBIGUITY[0] - 1) * np.log(parts) + (AMBIGUITY[1] - 1) * np.log(1 - parts)
    if len(is_right):
        chance, share = np.where(is_right, chance, 1 - chance), np.where(is_right, share, 1 - share)
        log_density += [np.log((1 - part) * chance + part * share).sum() for part in parts]
    return float(np.average(parts, weights=np.exp(log_density - log_density.max())))
