"""Responses that come from somewhere other than a form: recordings, gold columns and simulated people."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

from runs.crowd.task import AskChoice, Element, Question
from runs.crowd.task.base import Shown, lines_of, unpacked
from runs.crowd.task.words import WORDS, BadResponse


def read_cell(question: Question, cell: Any, shown: Shown | None) -> Any:
    """The response that a cell of a recording stands for. `shown` is None before the item is known. Raises Refusal."""
    response = question.clean(cell, shown)
    may_be_unasked = question.when or (question.columns() if shown is None else not question.can_be_asked(shown))
    if response is None and question.required and not may_be_unasked:
        raise BadResponse("needs_answer")
    return response


def read_gold(question: Question, cell: Any, shown: Shown) -> list[Any]:
    """The responses that a filled gold cell accepts: one on each line, or in a JSON list. Raises Refusal."""
    if isinstance(question, AskChoice) and isinstance(cell, str) and cell in question.labels(shown):
        return [question.clean([cell], shown)]  # whatever line breaks or brackets the option has
    whole = unpacked(cell)
    if isinstance(whole, str):
        alternatives: list[Any] = lines_of(whole)
        if isinstance(question, AskChoice) and question.multiple and not any(a.startswith("[") for a in alternatives):
            # Plain lines may mean one answer with several ticks, or several answers, so either is right.
            alternatives.insert(0, list(alternatives))
            return _those_allowed(question, alternatives, shown)
    elif isinstance(whole, list) and (not question.gives_list or (whole and isinstance(whole[0], list))):
        alternatives = whole
    else:
        alternatives = [whole]
    if not (accepted := [r for each in alternatives if (r := question.clean(each, shown)) is not None]):
        raise BadResponse("needs_answer")
    return accepted


def _those_allowed(question: AskChoice, alternatives: list[Any], shown: Shown) -> list[Any]:
    """Leaves out those with too few or too many ticks, but refuses an unknown option."""
    accepted, refusal = [], BadResponse("needs_answer")
    for alternative in alternatives:
        try:
            if (response := question.clean(alternative, shown)) and response not in accepted:
                accepted.append(response)
        except BadResponse as bad:
            if (refusal := bad).key == "not_an_option":
                raise
    if not accepted:
        raise refusal
    return accepted


def is_right(question: Question, response: Any, accepted: Sequence[Any]) -> bool:
    return response is not None and any(question.agrees(response, each) for each in accepted)


def describe(question: Question, response: Any, shown: Shown, words: Mapping[str, str] = WORDS) -> str:
    """A response in the words that participants see, for feedback in training."""
    return "" if response is None else question.describe(response, shown, words)


def make_up(
    elements: Sequence[Element],
    shown: Shown,
    *,
    truth: str,
    person: Random,
    skill: float,
    gold: Mapping[str, list[Any]],
    may_skip: bool = True,
) -> dict[str, Any]:
    """A simulated person's responses to one item, around its gold answers, or else a truth that `truth` seeds.

    `skill` is 1 for somebody who is always right, and 0 for a spammer, who answers at random.
    """
    responses: dict[str, Any] = {}
    for question in (element for element in elements if isinstance(element, Question)):
        response = None
        if question.applies(responses) and question.can_be_asked(shown):
            skips = may_skip and not question.required and person.random() < (1 - skill) ** 2 / 2
            right = gold[question.name][0] if gold.get(question.name) else None
            if not skips:
                response = question.make_up(Random(f"{truth} {question.name}"), person, skill, shown, right)
        responses[question.name] = response
    return responses
