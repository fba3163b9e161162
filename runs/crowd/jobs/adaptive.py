"""Adaptive votes: looking at an order's answers, and opening a further place on the items that have not settled.

do-wait looks, outside any transaction, so that handing out a page costs what it does with fixed votes. What it decides
follows from the stored answers alone, so a later run that finds the same answers buys nothing.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from django.db import transaction

from runs.crowd.jobs import orders
from runs.crowd.models import Order
from runs.crowd.params import DoParams
from runs.crowd.task import Question
from runs.sql import from_json, query, to_json, update
from workflows.inference import settling
from workflows.inference.votes import Codes, Floats, Votes
from workflows.values import as_text

_DEMANDS = (
    "SELECT unit.key, unit.id, demand.votes FROM crowd_demand demand JOIN crowd_unit unit ON unit.id = demand.unit_id"
    " WHERE order_id = %s ORDER BY unit.position, unit.key"
)
_ANSWERS = (
    "SELECT unit.key, person.name, responses, unit.gold FROM crowd_answer answer"
    " JOIN crowd_unit unit ON unit.id = answer.unit_id JOIN crowd_participant person ON person.id = participant_id"
    " WHERE answer.job_id = %s AND status IN ('counted', 'gold', 'test') ORDER BY answer.id"
)


class Vote(NamedTuple):
    item: str
    worker: str
    responses: Mapping[str, Any]


def look(order: Order, params: DoParams, *, is_stalled: bool = False) -> bool:
    """Says whether there is more to ask. `is_stalled`: nobody is left to take the places that are open now.

    Completes an order that has nothing more to ask.
    """
    if not (order.least_votes and order.is_open and (is_stalled or order.needs_a_look)):
        return False
    seen, demands = order.changes, query(_DEMANDS, order.pk)
    had, confidence = _weigh(order, params, [key for key, *_ in demands])
    asked = np.array([votes for *_, votes in demands], int)
    rule = settling.Rule(order.least_votes, order.votes, params.vote_range.confidence)
    wanted = rule.votes_wanted(confidence, had, asked, is_stalled=is_stalled)
    with transaction.atomic():
        order.refresh_from_db()
        if not order.is_open:
            return False
        changed = {demands[at][1]: int(wanted[at]) for at in np.flatnonzero(wanted != asked)}
        has_changed, is_granted = order.changes != seen, orders.change_demands(order, changed)
        has_more = (is_granted and bool((wanted > np.maximum(asked, had)).any())) or has_changed
        update(order, looked_at=seen, rounds=order.rounds + is_stalled)
        orders.show_progress(order, order.job)
        if not has_more and (is_stalled or not order.missing):
            orders.close_order(order, complete=True)
    return has_more


def confidence_of(
    items: Sequence[str], votes: Sequence[Vote], questions: Sequence[Question], gold: Mapping[str, Any]
) -> Floats:
    """Of each item's least sure question; 0 for one without answers. `gold` is by item, as a unit has it."""
    lowest = np.ones(len(items))
    for question in questions:
        by_item: dict[str, float] = {}
        if given := votes_on(question, votes, gold):
            by_item = dict(zip(given.items, _measure(question)(given).tolist(), strict=True))
        lowest = np.minimum(lowest, [by_item.get(item, 0.0) for item in items])
    return lowest


def votes_on(question: Question, votes: Sequence[Vote], gold: Mapping[str, Any]) -> Votes | None:
    name, spell = question.name, to_json if question.gives_list else as_text
    given = [(item, who, spell(said[name])) for item, who, said in votes if said.get(name) is not None]
    accepted = {item: known[name]["accepted"] for item, known in gold.items() if name in known}
    truth = {item: spell(right[0]) or "" for item, right in accepted.items() if len(right) == 1}
    if not given:
        return None
    items, workers, labels = zip(*given, strict=True)
    return Votes.of(items, workers, labels, truth)


def _measure(question: Question) -> Callable[[Votes], Floats]:
    if question.settles_as == "rating":
        return settling.of_ratings
    return settling.of_ticks if question.gives_list else settling.of_choices


def _weigh(order: Order, params: DoParams, keys: list[str]) -> tuple[Codes, Floats]:
    """For each unit: the answers that the output would hold, and the confidence that they give."""
    had, votes, on_gold = dict.fromkeys(keys, 0), [], []
    gold: dict[str, Any] = {}
    for key, worker, responses, known in query(_ANSWERS, order.job_id):
        if known:
            gold[key] = gold.get(key) or from_json(known)
            on_gold.append(Vote(key, worker, from_json(responses)))
        elif had.get(key, order.votes) < order.votes:
            had[key] += 1
            votes.append(Vote(key, worker, from_json(responses)))
    voters = {vote.worker for vote in votes}
    votes += [vote for vote in on_gold if vote.worker in voters]
    return np.array(list(had.values()), int), confidence_of(keys, votes, params.settling_questions, gold)
