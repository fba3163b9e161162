"""The league table: a Bradley-Terry score for each contestant of the comparisons, or each option of the rankings."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from workflows.aggregation.answers import Answers
from workflows.aggregation.kinds import DRAW, meanings
from workflows.aggregation.params import AggregateParams
from workflows.errors import BlockError
from workflows.inference import rankings
from workflows.inference.bradley_terry import bradley_terry
from workflows.inference.votes import Votes, encode, run_starts, sums
from workflows.values import Row, as_text

SCORES = ("contestant", "score", "rank", "wins", "comparisons")
MAX_PAIRS = 50_000_000
Bout = tuple[str, str, float]  # winner, loser, times


class TooManyPairs(ValueError):
    pass


def _comparison_bouts(
    answers: Answers, votes: Votes, params: AggregateParams, columns: Sequence[str]
) -> Iterator[Bout]:
    """`columns` are those that are constant within each item."""
    sides = params.sides or [column for column in columns if column in votes.labels] or params.contestants
    if len(sides) != 2:
        raise BlockError("It cannot tell which two columns were compared. Name them in `sides`.", param="sides")
    for param, named in (("sides", sides), ("contestants", params.contestants)):
        if varying := [column for column in named if column not in columns]:
            raise BlockError(f"“{varying[0]}” varies within an item. Give each pair an item of its own.", param=param)
    cells = {item: [as_text(row[side]) for side in sides] for item, row in answers.first_rows.items()}
    names = cells
    if params.contestants:
        names = {item: [as_text(row[each]) for each in params.contestants] for item, row in answers.first_rows.items()}
    elif {*votes.labels} <= {*sides, DRAW} and _are_unrelated(list(cells.values())):
        names = dict.fromkeys(cells, sides)
    tally = votes.tally
    for code, label, times in zip(tally.item, tally.label, sums(tally.backed, votes.weight).tolist(), strict=True):
        if (item := votes.items[code]) not in cells:
            continue  # a gold item
        answer, (first, second) = votes.labels[label], names[item]
        if pair := next((pair for pair in (sides, cells[item], names[item]) if answer in pair), None):
            yield (first, second, times) if answer == pair[0] else (second, first, times)
        elif answer == DRAW:
            yield from ((first, second, times / 2), (second, first, times / 2))
        else:
            raise BlockError(
                f"Item “{item}” has the answer “{answer[:60]}”, which is not “{sides[0]}”, “{sides[1]}”, what they "
                f"hold, or “{DRAW}”. Check `sides`.",
                param="sides",
            )


def _are_unrelated(pairs: list[list[str]]) -> bool:
    """Most of what was compared appears once, as when each column is one system's output: the columns compete."""
    return len(pairs) > 1 and len({cell for pair in pairs for cell in pair}) > 1.5 * len(pairs)


def _ranking_bouts(answers: Answers, votes: Votes, params: AggregateParams) -> Iterator[Bout]:
    given = meanings(votes.labels, "ranking", params)
    weighted = [(given[code], weight) for code, weight in zip(votes.label.tolist(), votes.weight.tolist(), strict=True)]
    spans = zip(votes.items, pairwise([*run_starts(votes.item), len(weighted)]), strict=True)
    ballots = [weighted[start:stop] for item, (start, stop) in spans if item in answers.first_rows]
    pairs = sum(len(ballot) * len({o for ranking, _ in ballot for o in ranking}) ** 2 // 2 for ballot in ballots)
    if pairs > MAX_PAIRS:
        raise TooManyPairs(f"the rankings imply {pairs:,} comparisons, and the most is {MAX_PAIRS:,}")
    for options, above in map(rankings.wins, ballots):
        for (winner, loser), times in zip(np.argwhere(above).tolist(), above[above > 0].tolist(), strict=True):
            yield options[winner], options[loser], times


def league_table(
    answers: Answers, votes: Votes, kind: str, params: AggregateParams, columns: Sequence[str]
) -> list[Row]:
    if kind == "ranking":
        return _scored(_ranking_bouts(answers, votes, params))
    return _scored(_comparison_bouts(answers, votes, params, columns)) if kind == "pairwise" else []


def _scored(bouts: Iterator[Bout]) -> list[Row]:
    totals: dict[tuple[str, str], float] = {}
    for first, second, times in bouts:
        if first != second:
            totals[first, second] = totals.get((first, second), 0) + times
    if not totals:
        return []
    names, codes = encode([name for pair in totals for name in pair])
    winner, loser, won = codes[::2], codes[1::2], np.array(list(totals.values()))
    score = bradley_terry(winner, loser, won, len(names)).round(3) + 0.0
    rank = np.searchsorted(np.sort(-score), -score) + 1
    wins = sums(winner, won, len(names))
    met = wins + sums(loser, won, len(names))
    rows = zip(names, score.tolist(), rank.tolist(), wins.round(6).tolist(), met.round(6).tolist(), strict=True)
    return [dict(zip(SCORES, row, strict=True)) for row in sorted(rows, key=lambda row: row[2])]
