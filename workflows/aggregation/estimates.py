"""One condition's answers, aggregated as their kind and the method ask."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np

from workflows.aggregation.answers import Answers
from workflows.aggregation.kinds import meanings
from workflows.aggregation.params import AggregateParams
from workflows.errors import BlockError
from workflows.inference import boxes, rankings, ratings, spans, texts
from workflows.inference.blend import blend
from workflows.inference.calibration import Estimate, estimate
from workflows.inference.consensus import consensus
from workflows.inference.dawid_skene import TooManyClasses, dawid_skene
from workflows.inference.fits import Fit
from workflows.inference.glad import glad
from workflows.inference.mace import mace
from workflows.inference.majority import majority, weighted_majority
from workflows.inference.one_coin import one_coin
from workflows.inference.skills import shrunk
from workflows.inference.ticks import TooManyOptions, ticks_of
from workflows.inference.ties import TIE_TOLERANCE
from workflows.inference.votes import UNKNOWN, Codes, Floats, Votes, sums

OFTEN = 0.1  # of the items
FEWEST_OVERRULED = 5
FOR_CHOICES: dict[str, Callable[[Votes], Fit]] = {
    "auto": blend,
    "majority": majority,
    "weighted": weighted_majority,
    "dawid_skene": dawid_skene,
    "one_coin": one_coin,
    "mace": mace,
    "glad": glad,
}
FOR_RATINGS = {
    "auto": ratings.model_or_median,
    "mean": ratings.mean,
    "median": ratings.median,
    "bias_noise": ratings.bias_and_noise,
}
BY_LIKENESS: dict[str, tuple[Any, str]] = {
    "ranking": (rankings, "a Borda count"),
    "spans": (spans, "a vote on each character"),
    "boxes": (boxes, "a vote on each object, and the median of its edges"),
    "text": (texts, "the answer most like the others"),
}


@dataclass
class Estimates:
    """Lists have an entry for each of `votes.items`, or of `votes.workers`."""

    votes: Votes
    description: str
    label: Sequence[Any]
    confidence: Floats
    tie: Sequence[bool]
    quality: Floats  # by worker
    of_items: dict[str, list[Any]] = field(default_factory=dict)  # further columns
    of_workers: dict[str, list[Any]] = field(default_factory=dict)
    note: str = ""  # what to check


def aggregate(answers: Answers, kind: str, params: AggregateParams) -> Estimates:
    votes = Votes.of(answers.items, answers.workers, answers.labels, answers.truth)
    if kind in ("choice", "pairwise"):
        description, found = _choose(votes, params)
        labels = [votes.labels[code] for code in found.label.tolist()]
        note = _of_overruling(votes, found.label)
        return Estimates(votes, description, labels, found.confidence, found.tie.tolist(), found.accuracy, note=note)
    given = meanings(votes.labels, kind, params)
    if kind == "rating":
        return _rate(ratings.Ratings(votes, np.array(given)), params)
    if kind == "multiple":
        return _tick(votes, given, params)
    (module, description), weighted = BY_LIKENESS[kind], params.method != "majority"
    agreed = consensus(votes, given, module.likeness, module.merge, weighted=weighted)
    description += ", weighted by each worker's agreement" if weighted else ""
    return Estimates(votes, description, agreed.answers, np.array(agreed.agreement), agreed.ties, agreed.quality)


def _choose(votes: Votes, params: AggregateParams) -> tuple[str, Estimate]:
    try:
        fit = FOR_CHOICES[params.method](votes)
    except TooManyClasses as error:
        raise BlockError(
            f"“{params.label}” has {error}, which is too many for Dawid-Skene. "
            "Set the method to auto or majority, or check that this is the column of choices.",
            param="method",
        ) from None
    return fit.description, estimate(votes, fit)


def _of_overruling(votes: Votes, label: Codes) -> str:
    """Workers who copy each other look like experts, and answers alone cannot tell the two apart."""
    tally, unknown = votes.tally, votes.truth == UNKNOWN
    against = (votes.shares() > 0.5 + TIE_TOLERANCE) & (tally.label != label[tally.item]) & unknown[tally.item]
    if (overruled := int(against.sum())) < max(OFTEN * unknown.sum(), FEWEST_OVERRULED):
        return ""
    return (
        f"The label goes against most of the votes on {overruled:,} of {int(unknown.sum()):,} items. That is right if "
        "many workers are careless, and wrong if some copy each other or a class is rare: check a few of those items."
    )


def _tick(votes: Votes, given: list[list[str]], params: AggregateParams) -> Estimates:
    count = len(votes.items)
    labels: list[list[str]] = [[] for _ in range(count)]
    if not any(given):
        return Estimates(votes, "majority vote", labels, np.ones(count), [False] * count, np.ones(len(votes.workers)))
    try:
        ticks = ticks_of(votes, given)
    except TooManyOptions as error:
        raise BlockError(f"“{params.label}” holds {error}. Split the items into parts.", param="label") from None
    description, found = _choose(ticks.votes, params)
    for item, option in compress(zip(ticks.item.tolist(), ticks.option, strict=True), found.label.tolist()):
        labels[item].append(option)
    confidence = np.ones(count)
    np.multiply.at(confidence, ticks.item, found.confidence)
    quality = dict(zip(ticks.votes.workers, found.accuracy.tolist(), strict=True))
    return Estimates(
        votes,
        f"{description}, option by option",
        labels,
        confidence,
        (sums(ticks.item, found.tie.astype(float), count) > 0).tolist(),
        np.array([quality.get(worker, found.accuracy.mean()) for worker in votes.workers]),
    )


def _rate(given: ratings.Ratings, params: AggregateParams) -> Estimates:
    votes = given.votes
    value, error, description = ratings.checked(given, FOR_RATINGS[params.method](given))
    tolerance = params.tolerance or ratings.usual_tolerance(given)
    is_near = np.abs(given.given - value[votes.item]) <= tolerance
    bias, noise, is_measured = ratings.habits(given, value)
    return Estimates(
        votes,
        f"{description}; confidence is that of being within {tolerance:g}",
        _plain(value, digits=15),
        ratings.chance_within(tolerance, error),
        [False] * len(value),
        shrunk(sums(votes.worker, votes.lesson * is_near), sums(votes.worker, votes.lesson)),
        {"standard_error": _plain(error)},
        {"bias": _plain(np.where(is_measured, bias, np.inf)), "noise": _plain(np.where(is_measured, noise, np.inf))},
    )


def _plain(numbers: Floats, digits: int = 4) -> list[float | None]:
    """Without rounding noise, and with nothing for what is not known."""
    return [None if number == np.inf else float(f"{number:.{digits}g}") + 0.0 for number in numbers.tolist()]
