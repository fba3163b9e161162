"""What a `do` block tells an `aggregate` block: the kind of each question, and the answers to gold items."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import ValidationError

from runs.crowd.jobs.collecting import with_unit_ids
from runs.crowd.jobs.subjects import Subjects
from runs.crowd.models import Order
from runs.crowd.params import DoParams
from runs.crowd.task.choices import AskChoice, AskPairwise
from runs.sql import from_json, query_in
from workflows.aggregation.answers import GOLD_COLUMN
from workflows.values import Row

KINDS = {
    "choice": "choice",
    "likert": "rating",
    "slider": "rating",
    "number": "rating",
    "pairwise": "pairwise",
    "ranking": "ranking",
    "highlight": "spans",
    "boxes": "boxes",
    "text": "text",
}

# Not those of training, where people are told the answer, nor of people whose work does not count.
_GOLD_ANSWERS = (
    "SELECT unit_id, person.name, seconds, responses FROM crowd_answer answer"
    " JOIN crowd_participant person ON person.id = participant_id"
    " WHERE status IN ('gold', 'test') AND participant_id IN"
    " (SELECT participant_id FROM crowd_answer WHERE job_id = %s AND status = 'counted')"
    " AND unit_id IN ({}) ORDER BY unit_id, answer.id"
)


def question_about(written: Mapping[str, Any], column: str) -> dict[str, Any]:
    try:
        params = DoParams.model_validate(written)
    except ValidationError:  # reported on the block that it belongs to
        return {}
    question = next((question for question in params.questions if question.name == column), None)
    if question is None:
        return {}
    is_multiple = isinstance(question, AskChoice) and question.multiple
    return {
        "kind": "multiple" if is_multiple else KINDS[question.model_dump()["ask"]],
        "sides": [question.first, question.second] if isinstance(question, AskPairwise) else None,
        "has_gold": bool(params.quality.gold_column),
    }


def gold_rows(order: Order, params: DoParams, subjects: Subjects) -> Iterator[Row]:
    if not subjects.gold_count:
        return
    about = {"experimental_group": params.group, "condition": order.label} if params.group else {}
    for units in with_unit_ids(order.job_id, (subject for subject in subjects if subject.gold)):
        for unit_id, worker, seconds, responses in query_in(_GOLD_ANSWERS, order.job_id, among=units):
            subject = units[unit_id]
            accepted = {name: gold["accepted"] for name, gold in (subject.gold or {}).items()}
            row = {**subjects.carried(subject), "worker": worker, "seconds": seconds, **about, **from_json(responses)}
            yield row | {GOLD_COLUMN: accepted}
