"""What answers share that are alike by degrees, not just equal or unequal: rankings, marks and free text.

A worker is trusted as far as their answers resemble those of others, and the truth where it is known: A. Braylan and
M. Lease (2020), "Modeling and aggregation of complex annotations via annotation distances", WWW, 1807-1818.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from workflows.inference.skills import shrunk
from workflows.inference.ties import TIE_TOLERANCE, lots
from workflows.inference.votes import UNKNOWN, Floats, Votes, run_starts, sums

NEIGHBOURS = 4  # of an item's other answers that each is compared with, so that the cost follows the answers
DOUBT = 0.5  # of a vote, which is half like any answer

Ballot = list[tuple[Any, float]]  # an item's answers with their weights, in the order of their workers' lots
Likeness = Callable[[Any, Any], float]  # from 0 to 1
Merge = Callable[[Ballot], tuple[Any, bool]]  # gives the combined answer, and whether a tie was settled


class Consensus(NamedTuple):
    answers: list[Any]  # by item, like the next two
    agreement: list[float]  # how like the combined answer the given ones are
    ties: list[bool]
    quality: Floats  # by worker


def consensus(votes: Votes, answers: Sequence[Any], likeness: Likeness, merge: Merge, *, weighted: bool) -> Consensus:
    """`answers` holds what each of `votes.labels` stands for."""
    order = np.lexsort((lots(votes, np.arange(len(votes.item))), votes.item))
    given = [answers[code] for code in votes.label[order].tolist()]
    spans = list(pairwise([*run_starts(votes.item).tolist(), len(order)]))
    truths = [None if code == UNKNOWN else answers[code] for code in votes.truth.tolist()]
    alike = np.fromiter(_likenesses(given, spans, truths, likeness), float, len(order))
    lesson = votes.lesson[order]
    quality = shrunk(sums(votes.worker[order], alike * lesson), sums(votes.worker[order], lesson))
    weights = (votes.weight * (quality[votes.worker] ** 2 if weighted else 1))[order].tolist()
    result = Consensus([], [], [], quality)
    for (start, stop), truth, voters in zip(spans, truths, votes.voters.tolist(), strict=True):
        answer, agreement, tie = truth, 1.0, False
        if truth is None:
            ballot = list(zip(given[start:stop], weights[start:stop], strict=True))
            answer, tie = merge(ballot)
            share = sum(weight * likeness(each, answer) for each, weight in ballot) / sum(weights[start:stop])
            agreement = (share * voters + DOUBT / 2) / (voters + DOUBT)
        result.answers.append(answer)
        result.agreement.append(agreement)
        result.ties.append(tie)
    return result


def _likenesses(
    given: list[Any], spans: list[tuple[int, int]], truths: list[Any], likeness: Likeness
) -> Iterator[float]:
    for (start, stop), truth in zip(spans, truths, strict=True):
        ring = given[start:stop] * 2
        for place in range(stop - start):
            others = ring[place + 1 : place + min(stop - start, NEIGHBOURS + 1)] if truth is None else [truth]
            yield sum(likeness(ring[place], other) for other in others) / max(len(others), 1)


def carries(support: float, total: float, *, first_agrees: bool) -> tuple[bool, bool]:
    """Whether over half of the weight is in favour, and whether it was a tie, which the first by lot settles."""
    tie = abs(2 * support - total) <= total * TIE_TOLERANCE
    return (first_agrees if tie else 2 * support > total), tie


def best_of(scores: dict[Any, float]) -> tuple[Any, bool]:
    """The first key with the highest score, and whether there was another."""
    least = max(scores.values()) * (1 - TIE_TOLERANCE)
    leaders = [key for key, score in scores.items() if score >= least]
    return leaders[0], len(leaders) > 1
