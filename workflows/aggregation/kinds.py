"""What kind of answers a column holds, and what each answer stands for."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from itertools import chain, pairwise
from typing import Any

import orjson

from workflows.aggregation.answers import Answers
from workflows.aggregation.params import COUNTS, METHODS, AggregateParams
from workflows.blocks.cells import as_number
from workflows.errors import BlockError
from workflows.values import as_text

DRAW = "tie"  # the answer to a comparison that neither side won
FEW_LABELS = 12  # more than any scale of the task designer has
LARGEST = 1e100  # squares of numbers up to here can be summed
_PADDING = re.compile(r"^\s*0+(?=[0-9])")  # elsewhere 007 is an id, but a typed rating may be 05
NAMES = {
    "choice": "choices",
    "multiple": "multiple choices",
    "rating": "ratings",
    "pairwise": "comparisons",
    "ranking": "rankings",
    "spans": "highlighted passages",
    "boxes": "boxes",
    "text": "free text",
}


def infer_kind(conditions: Collection[Answers], params: AggregateParams, columns: Collection[str]) -> tuple[str, str]:
    """The kind, and the reason for it."""
    if params.method in METHODS["rating"]:
        return "rating", f"the method is {params.method}"
    if params.sides or params.contestants:
        return "pairwise", "sides or contestants are named"
    counts = Counter(chain.from_iterable(answers.labels for answers in conditions))
    if counts and all(label.startswith("[") and list_in(label) is not None for label in counts):
        return kind_of_lists([list_in(label) or [] for label in counts])
    if len(sides := counts.keys() - {DRAW}) == 2 and sides <= set(columns):
        return "pairwise", "they name one of two columns"
    numbers = {label: float(number) for label in counts if (number := as_number(label)) is not None}
    # A stray NA among ratings is then refused by name, where it would have turned them all into classes.
    if params.method == "auto" and sum(counts[label] for label in numbers) > 0.9 * counts.total():
        return _kind_of_numbers(numbers, conditions)
    if params.method in ("auto", *COUNTS) and _is_free_text(counts):
        return "text", "most are different"
    return "choice", "the same labels recur" if params.method == "auto" else f"the method is {params.method}"


def kind_of_lists(lists: list[list[Any]]) -> tuple[str, str]:
    if mark := next((part for part in chain.from_iterable(lists) if isinstance(part, dict)), None):
        return ("boxes", "they have widths") if "width" in mark else ("spans", "they are lists of marks")
    # Ticks always come in the order of the options, so lists that contradict each other were put in order by workers.
    order: TopologicalSorter[str] = TopologicalSorter()
    for earlier, later in {pair for parts in lists for pair in pairwise(map(as_text, parts))}:
        order.add(later, earlier)
    with suppress(CycleError):
        order.prepare()
        return "multiple", "they are lists that keep one order"
    if len(set(map(len, lists))) > 1 and min(map(len, lists)) < 2:
        return "multiple", "they are lists of any length"
    return "ranking", "they are lists in different orders"


def _kind_of_numbers(numbers: dict[str, float], conditions: Iterable[Answers]) -> tuple[str, str]:
    if not all(number.is_integer() for number in numbers.values()):
        return "rating", "they are numbers with fractions"
    if len(numbers) <= FEW_LABELS and max(numbers.values()) - min(numbers.values()) <= FEW_LABELS:
        return "choice", "they are a few small whole numbers. Set `kind: rating` if they are points of a scale"
    places = {label: place for place, label in enumerate(sorted(numbers, key=numbers.__getitem__))}
    pairs = [(one, other) for one, other in _neighbours(conditions) if one in places and other in places]
    apart = [(places[one], places[other]) for one, other in pairs if one != other]
    ends = sorted(chain.from_iterable(apart))
    by_chance = 2 * sum((2 * n + 1 - len(ends)) * end for n, end in enumerate(ends)) / max(len(ends) ** 2, 1)
    is_near = sum(abs(one - other) for one, other in apart) < 0.75 * by_chance * len(apart)
    # Workers who name a class often name the same one, and those who estimate a quantity seldom do.
    agreeing = 1 - len(apart) / len(pairs) if pairs else 0
    if agreeing < 0.15 or (is_near and agreeing < 0.6) or _agree_only_on_one(pairs):
        return "rating", "they are numbers on which workers seldom agree exactly"
    return "choice", "they are whole numbers on which workers agree exactly. Set `kind: rating` if they are quantities"


def _agree_only_on_one(pairs: list[tuple[str, str]]) -> bool:
    """As on a scale where most items are at 0."""
    usual = Counter(chain.from_iterable(pairs)).most_common(1)[0][0]
    others = [one == other for one, other in pairs if usual not in (one, other)]
    return len(others) > 2 * FEW_LABELS and sum(others) < 0.15 * len(others)


def _neighbours(conditions: Iterable[Answers]) -> list[tuple[str, str]]:
    """Pairs of answers to the same item, which do not depend on the order of the rows."""
    return [
        (one[2], other[2])
        for answers in conditions
        for one, other in pairwise(sorted(zip(answers.items, answers.workers, answers.labels, strict=True)))
        if one[0] == other[0]
    ]


def _is_free_text(counts: Counter[str]) -> bool:
    return len(counts) > FEW_LABELS and sum(count == 1 for count in counts.values()) > len(counts) / 2


def list_in(text: str) -> list[Any] | None:
    with suppress(orjson.JSONDecodeError):
        if isinstance(parts := orjson.loads(text), list):
            return parts
    return None


def meanings(labels: Iterable[str], kind: str, params: AggregateParams) -> list[Any]:
    """What each label stands for."""
    read, expected = _READERS[kind]
    found = []
    for label in labels:
        if (meaning := read(label)) is None:
            columns = f"“{params.label}” or “{params.truth}”" if params.truth else f"“{params.label}”"
            raise BlockError(
                f"{NAMES[kind].capitalize()} need {expected}, but {columns} has “{label[:100]}”. "
                "Choose another kind, or filter such rows out.",
                param="kind",
            )
        found.append(meaning)
    return found


def _number(label: str) -> float | None:
    number = as_number(_PADDING.sub("", label))
    return float(number) if number is not None and abs(number) <= LARGEST else None


def _options(label: str, separator: str) -> list[str]:
    parts = list_in(label)
    texts = [part.strip() for part in label.split(separator)] if parts is None else map(as_text, parts)
    return list(dict.fromkeys(filter(None, texts)))


def _marks(label: str, is_sound: Callable[[dict[str, Any]], bool]) -> list[dict[str, Any]] | None:
    marks = list_in(label)
    if marks is None or not all(isinstance(mark, dict) and is_sound(mark) for mark in marks):
        return None
    return [
        mark | {key: as_text(mark[key]) for key in ("label", "text") if mark.get(key) is not None} for mark in marks
    ]


def _is_span(mark: dict[str, Any]) -> bool:
    return type(mark.get("start")) is int and type(mark.get("end")) is int and 0 <= mark["start"] < mark["end"]


def _is_box(mark: dict[str, Any]) -> bool:
    sides = [mark.get(side, math.nan) for side in ("x", "y", "width", "height")]
    return all(type(side) in (int, float) and abs(side) <= LARGEST for side in sides) and min(sides[2:]) > 0


_READERS: dict[str, tuple[Callable[[str], Any], str]] = {
    "rating": (_number, "numbers"),
    "multiple": (lambda label: _options(label, "\n"), "lists"),
    "ranking": (lambda label: _options(label, ">") or None, "lists with something in them"),
    "spans": (lambda label: _marks(label, _is_span), "lists of marks with a `start` before their `end`"),
    "boxes": (lambda label: _marks(label, _is_box), "lists of marks with `x`, `y`, `width` and `height`"),
    "text": (str, "text"),
}
