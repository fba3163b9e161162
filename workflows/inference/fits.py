"""What every method for choices gives, and how labels follow from it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from workflows.inference.ties import TIE_TOLERANCE, lots
from workflows.inference.votes import Codes, Flags, Floats, Votes, run_starts


@dataclass(frozen=True)
class Fit:
    """A known truth has taught the model about workers, but its own item's chances are still from the votes."""

    chance: Floats  # for each candidate of `Votes.tally`
    description: str
    is_model: bool = True  # otherwise the chances are shares of the votes, which need no calibration
    held_out: Callable[[], Floats] | None = None  # the chances, had each item taught nothing about its own workers


def choose(votes: Votes, fit: Fit) -> tuple[Codes, Flags]:
    """Each item's likeliest candidate, and whether another was as likely."""
    tally = votes.tally
    leads = fit.chance >= np.maximum.reduceat(fit.chance, tally.starts)[tally.item] * (1 - TIE_TOLERANCE)
    leaders = np.flatnonzero(leads)
    winners = np.empty(len(votes.items), np.intp)
    winners[tally.item[leaders]] = leaders
    tie = np.bincount(tally.item[leaders]) > 1
    if len(leaders) > len(winners):
        answers = np.flatnonzero(tie[votes.item])
        item, backed = votes.item[answers], tally.backed[answers]
        winners[tie] = backed[np.lexsort((lots(votes, answers), ~leads[backed], item))[run_starts(item)]]
    return winners, tie
