"""Responses that come from somewhere other than a form: recordings, gold columns and simulated people."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

import orjson

from runs.crowd.task import Element, Question
from workflows.errors import Refusal
from workflows.values import as_text

Shown = Mapping[str, str]  # an item's shown columns


def read_cell(question: Question, cell: Any, shown: Shown | None) -> Any:
    """The response that a cell of a recording stands for. `shown` is None before the item is known. Raises Refusal."""
    try:
        if getattr(question, "multiple", False) and isinstance(cell, str) and cell.startswith("["):
            cell = orjson.loads(cell)  # as a downloaded spreadsheet holds a list
    except orjson.JSONDecodeError as error:
        raise Refusal(str(error)) from None
    return question.clean([as_text(part) for part in (cell if isinstance(cell, list) else [cell])])


def read_gold(question: Question, cell: Any, shown: Shown) -> list[Any]:
    """The responses that a filled gold cell accepts. Raises Refusal."""
    return [read_cell(question, cell, shown)]


def is_right(question: Question, response: Any, accepted: Sequence[Any]) -> bool:
    return response in accepted


def describe(question: Question, response: Any, shown: Shown) -> str:
    """A response in the words that participants see, for feedback in training."""
    return as_text(response)


def make_up(
    elements: Sequence[Element],
    shown: Shown,
    *,
    truth: str,
    person: Random,
    skill: float,
    gold: Mapping[str, list[Any]],
) -> dict[str, Any]:
    """A simulated person's responses to one item, around its gold answers, or else a truth that `truth` seeds.

    `skill` is 1 for somebody who is always right, and 0 for a spammer, who answers at random.
    """
    responses = {}
    for question in (element for element in elements if isinstance(element, Question)):
        knows = person.random() < skill
        if knows and question.name in gold:
            responses[question.name] = gold[question.name][0]
        else:
            draws = Random(f"{truth} {question.name}") if knows else person
            responses[question.name] = question.clean(question.make_up(draws, person, 1))
    return responses
