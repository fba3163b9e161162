"""When an item has had votes enough, and which of the others should get the next one.

A sequential test on the label's calibrated confidence (A. Wald, 1945, Ann. Math. Statist. 16(2), 117-186), truncated at
the most votes allowed. Its boundary closes in towards that limit, as in T. W. Anderson (1960, the same, 31(1),
165-197), because the last few votes could do little to change a label. The least sure items go first, which is the
uncertainty sampling of V. S. Sheng, F. Provost and P. G. Ipeirotis (2008), "Get another label?", KDD, 614-622.
"""

from typing import NamedTuple

import numpy as np
import orjson

from workflows.inference import ratings
from workflows.inference.blend import blend
from workflows.inference.calibration import estimate
from workflows.inference.ticks import ticks_of
from workflows.inference.votes import Codes, Floats, Votes

CLOSING = 0.3  # the boundary, in log odds, shrinks with this power of the share of further votes that is left
SMALLEST_ROUND = 50


def of_choices(votes: Votes) -> Floats:
    """Each item's confidence, like the next two."""
    return estimate(votes, blend(votes)).confidence


def of_ticks(votes: Votes) -> Floats:
    """That of its least sure option. Labels are lists, as JSON."""
    ticks = ticks_of(votes, [orjson.loads(label) for label in votes.labels])
    confidence = np.ones(len(votes.items))
    np.minimum.at(confidence, ticks.item, of_choices(ticks.votes))
    return confidence


def of_ratings(votes: Votes) -> Floats:
    given = ratings.Ratings(votes, np.array(votes.labels, float))
    return ratings.chance_within(ratings.usual_tolerance(given), ratings.model_or_median(given).error)


class Rule(NamedTuple):
    least: int
    most: int
    confidence: float

    def votes_wanted(self, confidence: Floats, had: Codes, asked: Codes, *, is_stalled: bool) -> Codes:
        """For each item, given the votes that it has and those asked for so far.

        Only so many places are open at once, since the other items may settle as more is learnt about their workers.
        `is_stalled`: nobody is left to take those that are open now.
        """
        left = np.clip((self.most - had) / (self.most - self.least), 0, 1)
        boundary = 1 / (1 + (1 / self.confidence - 1) ** (left**CLOSING))
        is_unsettled = (had >= self.least) & (had < self.most) & (confidence < boundary)
        wanted = np.maximum(had + (is_unsettled & (asked > had)), self.least)
        room = max(len(had) // 4, SMALLEST_ROUND) - (0 if is_stalled else (wanted - had).sum())
        waiting = np.flatnonzero(is_unsettled & (asked <= had))
        wanted[waiting[np.argsort(confidence[waiting], kind="stable")][: max(room, 0)]] += 1
        return wanted
