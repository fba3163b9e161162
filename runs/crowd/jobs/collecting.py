"""do-wait's last act: a complete order's answers, as rows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

from django.db import transaction

from runs.crowd.jobs import orders
from runs.crowd.jobs.roll import RollCall
from runs.crowd.jobs.subjects import Subject, Subjects
from runs.crowd.jobs.wanted import finish_recount
from runs.crowd.models import Order, Participation, Roll
from runs.crowd.params import ORDER_COLUMN, DoParams
from runs.crowd.platforms.registry import platform_of
from runs.models import Source
from runs.sql import fetch, from_json, query, query_in, update
from workflows.values import Row, Value, batches

_CONDITIONS_MET = (
    "SELECT block_uid FROM crowd_enrolment JOIN crowd_job job ON job.id = job_id"
    " WHERE participant_id = %s AND study_id = %s AND has_seen_items"
)


class _Given(NamedTuple):
    unit_id: int
    participant_id: int
    worker: str
    status: str
    seconds: float | None
    submitted_at: float
    responses: str


def collect(order: Order, params: DoParams, subjects: Subjects) -> Value:
    call = RollCall(order, params)
    answers = Value.of_rows(_answer_rows(order, params, subjects, call))
    roll = call.roll()
    with transaction.atomic():
        Roll.objects.filter(order=order).delete()  # of an attempt that was lost
        roll.save()
        # Somebody may have been excluded since the order was complete, and the counts must match the rows.
        order.refresh_from_db()
        gone = order.collected + order.reused - (answers.row_count or 0)
        total = max(order.total, answers.row_count or 0)  # another run may have added to a settled item
        update(order, total=total, excluded=max(gone, 0), reused=order.reused - min(gone, 0))
        orders.show_progress(order, order.job)
    finish_recount(order)
    sql = "DELETE FROM crowd_demand WHERE id IN (SELECT id FROM crowd_demand WHERE order_id = %s LIMIT %s) RETURNING 1"
    while True:
        with transaction.atomic():
            if not query(sql, order.pk, orders.UNITS_PER_COMMIT):
                return answers


def with_unit_ids(job_id: int, subjects: Iterable[Subject]) -> Iterator[dict[int, Subject]]:
    """Leaves out any that the job has no unit for."""
    for batch in batches(subjects, orders.UNITS_PER_COMMIT):
        sql = "SELECT key, id FROM crowd_unit WHERE job_id = %s AND key IN ({})"
        ids = dict(query_in(sql, job_id, among=(subject.key for subject in batch)))
        yield {ids[subject.key]: subject for subject in batch if subject.key in ids}


def _answer_rows(order: Order, params: DoParams, subjects: Subjects, call: RollCall) -> Iterator[Row]:
    """The items in their order, each with its earliest answers."""
    job, answered_by = order.job, platform_of(params).answered_by()

    @cache
    def about(participant_id: int) -> Row:
        row: Row = {"answered_by": answered_by}
        row |= {"experimental_group": params.group, "condition": order.label} if params.group else {}
        if not (params.is_within or params.study.questions):
            return row
        person = fetch(Participation, "participant_id = %s AND study_id = %s", participant_id, job.study_id)
        if params.is_within:
            sequence = person.conditions.split() if person else []
            if job.source == Source.LIVE:  # a condition that was full when they reached it did not come before
                met = {uid for (uid,) in query(_CONDITIONS_MET, participant_id, job.study_id)}
                sequence = [uid for uid in sequence if uid in met]
            row[ORDER_COLUMN] = sequence.index(job.block_uid) + 1 if job.block_uid in sequence else None
        attributes = from_json(person.attributes) if person else {}
        return row | {question.name: attributes.get(question.name) for question in params.study.questions}

    for units in with_unit_ids(job.pk, (subject for subject in subjects if not subject.gold)):
        counted: dict[int, list[Any]] = defaultdict(list)
        others: dict[int, list[Any]] = defaultdict(list)
        sql = (
            "SELECT unit_id, participant_id, person.name, status, seconds, submitted_at, responses"
            " FROM crowd_answer answer JOIN crowd_participant person ON person.id = participant_id"
            " WHERE unit_id IN ({}) ORDER BY answer.id"
        )
        for given in map(_Given._make, query_in(sql, among=units)):
            (counted if given.status == "counted" else others)[given.unit_id].append(given)
        for unit_id, subject in units.items():
            carried, used = subjects.carried(subject), counted[unit_id][: order.votes]
            call.note_item(used, others[unit_id] + counted[unit_id][order.votes :])
            for _, participant_id, worker, _, seconds, _, responses in used:
                yield {**carried, "worker": worker, "seconds": seconds, **about(participant_id), **from_json(responses)}
