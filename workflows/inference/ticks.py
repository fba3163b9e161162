"""Multiple choice as one yes-or-no question for each item and option, known as binary relevance.

M.-L. Zhang et al. (2018), "Binary relevance for multi-label learning: an overview", Frontiers of Computer Science
12(2). The options share one model, which so learns who ticks too much and who too little.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workflows.inference.votes import UNKNOWN, Codes, Votes, run_starts

MAX_DECISIONS = 20_000_000


class TooManyOptions(ValueError):
    pass


class Ticks(NamedTuple):
    votes: Votes  # label 1 is a tick
    item: Codes  # for each of its items: the item, and the option
    option: list[str]


def ticks_of(votes: Votes, answers: Sequence[Sequence[str]]) -> Ticks:
    """`answers` holds what each of `votes.labels` stands for. Options that nobody ticked for an item are left out."""
    options = sorted({option for answer in answers for option in answer})
    codes = {option: code for code, option in enumerate(options)}
    sizes = np.array([len(answer) for answer in answers])
    ticked = np.array([codes[option] for answer in answers for option in answer], np.intp)
    named_item = np.concatenate([votes.tally.item, votes.known])
    named = np.concatenate([votes.tally.label, votes.truth[votes.known]])
    each = _ranges((np.cumsum(sizes) - sizes)[named], sizes[named])
    item, option = np.divmod(np.unique(np.repeat(named_item, sizes[named]) * len(options) + ticked[each]), len(options))
    counts = np.bincount(votes.item)[item]
    if counts.sum() > MAX_DECISIONS:
        raise TooManyOptions(f"{counts.sum():,} decisions to tick or not, and the most is {MAX_DECISIONS:,}")
    question, answer = np.repeat(np.arange(len(item)), counts), _ranges(run_starts(votes.item)[item], counts)
    ticks = np.repeat(np.arange(len(answers)), sizes) * len(options) + ticked
    label = np.isin(votes.label[answer] * len(options) + option[question], ticks).astype(np.intp)
    truth = np.where(votes.truth[item] == UNKNOWN, UNKNOWN, np.isin(votes.truth[item] * len(options) + option, ticks))
    # Each question keeps its item's name, so that one worker's lot settles all of the item's ties.
    names = [votes.items[code] for code in item.tolist()]
    workers, worker = np.unique(votes.worker[answer], return_inverse=True)
    by_worker = [votes.workers[code] for code in workers.tolist()], worker
    decisions = Votes.of_codes((names, question), by_worker, (["no", "yes"], label), truth)
    return Ticks(decisions, item, [options[code] for code in option.tolist()])


def _ranges(starts: Codes, lengths: Codes) -> Codes:
    """The ranges that these describe, end to end."""
    return np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())
