"""Handing out pages of items and taking their answers. People, replays and simulations all come through here.

A unit's answers and the places held on open pages never add up to more than its votes: writers take turns, and each
function here reads and writes in one transaction.
"""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from runs.crowd import orders
from runs.crowd.models import Job, Page, Participant
from runs.sql import execute_many, from_json, query, query_in, to_json

_OFFERABLE = (
    "SELECT id, position FROM crowd_unit unit WHERE job_id = %s AND taken < wanted"
    " AND NOT EXISTS (SELECT 1 FROM crowd_answer WHERE unit_id = unit.id AND participant_id = %s)"
)


@dataclass(frozen=True)
class Handout:
    id: int
    unit_ids: list[int]
    state: str
    issued_at: float


def find_participant(job: Job, name: str) -> int | None:
    sql = "SELECT id FROM crowd_participant WHERE project_id = %s AND source = %s AND name = %s"
    found = query(sql, job.workflow.project_id, job.source, name)
    return found[0][0] if found else None


def participant_named(job: Job, name: str) -> int:
    if participant_id := find_participant(job, name):
        return participant_id
    with transaction.atomic(savepoint=False):
        return Participant.objects.get_or_create(project_id=job.workflow.project_id, source=job.source, name=name)[0].pk


def answers_given(job: Job, participant_id: int) -> int | None:
    """None where the participant has not begun."""
    found = query(
        "SELECT answers FROM crowd_enrolment WHERE participant_id = %s AND job_id = %s", participant_id, job.pk
    )
    return found[0][0] if found else None


def next_page(job: Job, participant_id: int, *, among: Sequence[int] | None = None) -> Handout | None:
    """The participant's open page, or else a new one of units (from `among`, if given) that still need an answer."""
    with transaction.atomic(savepoint=False):
        now = time.time()
        if _expire(job, "expires_at < %s", now):
            orders.use_spare_answers(job)
            orders.announce(job)
        if not orders.is_open(job) or in_another_condition(job, participant_id):
            return None
        if page := _find_page(job, participant_id, "state = 'open'"):
            return page
        if not (units := _choose_units(job, participant_id, among)):
            return None
        unit_ids = [unit_id for unit_id, _ in units]
        execute_many("UPDATE crowd_unit SET taken = taken + 1 WHERE id = %s", [(unit_id,) for unit_id in unit_ids])
        query(
            "INSERT INTO crowd_enrolment (job_id, participant_id, position) VALUES (%s, %s, %s)"
            " ON CONFLICT (participant_id, job_id) DO UPDATE SET position = excluded.position",
            *(job.pk, participant_id, units[-1][1]),
        )
        [(page_id,)] = query(
            "INSERT INTO crowd_page (job_id, participant_id, units, state, issued_at, expires_at)"
            " VALUES (%s, %s, %s, 'open', %s, %s) RETURNING id",
            *(job.pk, participant_id, to_json(unit_ids), now, now + 60 * job.params["minutes_per_page"]),
        )
        return Handout(page_id, unit_ids, Page.State.OPEN, now)


def page_of(job: Job, participant_id: int, page_id: int) -> Handout | None:
    return _find_page(job, participant_id, "id = %s", page_id)


def shown_on(page: Handout) -> dict[int, dict[str, str]]:
    shown = dict(query_in("SELECT id, shown FROM crowd_unit WHERE id IN ({})", among=page.unit_ids))
    return {unit_id: from_json(shown[unit_id]) for unit_id in page.unit_ids}


def submit_page(
    job: Job,
    participant_id: int,
    page_id: int,
    responses: Mapping[int, dict[str, Any]],
    seconds: Mapping[int, float | None],
    *,
    quietly: bool = False,
) -> None:
    """Store a page's cleaned responses, by unit. Sending a page again changes nothing.

    A late page's answers count where a place is still free, and are kept as spares where it is not. With `quietly`, the
    caller announces the job's progress.
    """
    with transaction.atomic(savepoint=False):
        page = page_of(job, participant_id, page_id)
        if page is None or page.state == Page.State.SUBMITTED:
            return
        has_place = (
            dict.fromkeys(page.unit_ids, True)
            if page.state == Page.State.OPEN
            else _late_places(job, participant_id, page)
        )
        now = time.time()
        execute_many(
            "INSERT INTO crowd_answer (job_id, unit_id, participant_id, responses, seconds, submitted_at, spare)"
            " VALUES (%s, %s, %s, %s, %s, %s, %s)",
            [
                (job.pk, unit_id, participant_id, to_json(responses[unit_id]), seconds[unit_id], now, not counts)
                for unit_id, counts in has_place.items()
            ],
        )
        query("UPDATE crowd_page SET state = 'submitted' WHERE id = %s", page.id)
        sql = "UPDATE crowd_enrolment SET answers = answers + %s WHERE participant_id = %s AND job_id = %s"
        query(sql, len(has_place), participant_id, job.pk)
        orders.count_answers([unit_id for unit_id, counts in has_place.items() if counts])
        if page.state == Page.State.EXPIRED:
            orders.use_spare_answers(job)
        if not quietly:
            orders.announce(job)


def may_get_more(job: Job, participant_id: int) -> bool:
    """Whether others hold places that this participant could take, should those pages expire."""
    pages = query("SELECT units FROM crowd_page WHERE job_id = %s AND state = 'open'", job.pk)
    held = {unit_id for (units,) in pages for unit_id in from_json(units)}
    return orders.is_open(job) and bool(held - _answered_among(participant_id, list(held)))


def in_another_condition(job: Job, participant_id: int) -> bool:
    """Whether the participant has been shown another block of the job's experimental group."""
    sql = (
        "SELECT 1 FROM crowd_enrolment JOIN crowd_job job ON job.id = job_id"
        ' WHERE participant_id = %s AND job.workflow_id = %s AND job."group" = %s AND job.block_uid <> %s'
    )
    return bool(job.group and query(sql, participant_id, job.workflow_id, job.group, job.block_uid))


def _find_page(job: Job, participant_id: int, condition: str, *parameters: Any) -> Handout | None:
    sql = (
        f"SELECT id, units, state, issued_at FROM crowd_page WHERE participant_id = %s AND job_id = %s AND {condition}"
    )
    for page_id, units, state, issued_at in query(sql, participant_id, job.pk, *parameters):
        return Handout(page_id, from_json(units), state, issued_at)
    return None


def _choose_units(job: Job, participant_id: int, among: Sequence[int] | None) -> list[tuple[int, int]]:
    size = job.params["items_per_page"]
    if among is not None:
        # The + keeps SQLite from walking the job's open units instead of looking these few up.
        sql = _OFFERABLE.replace("job_id =", "+job_id =") + " AND id IN ({})"
        positions = dict(query_in(sql, job.pk, participant_id, among=among))
        return [(unit_id, positions[unit_id]) for unit_id in among if unit_id in positions][:size]
    # Each person starts at a place of their own and goes round once, so nobody passes their own answers again.
    sql = "SELECT position FROM crowd_enrolment WHERE participant_id = %s AND job_id = %s"
    [(start,)] = query(sql, participant_id, job.pk) or [(orders.position_of(f"{job.token} {participant_id}"),)]
    units: list[tuple[int, int]] = []
    for side in (">", "<="):
        if len(units) < size:
            sql = f"{_OFFERABLE} AND position {side} %s ORDER BY position LIMIT %s"
            units += query(sql, job.pk, participant_id, start, size - len(units))
    return units


def _expire(job: Job, condition: str, *parameters: Any) -> bool:
    sql = (
        f"UPDATE crowd_page SET state = 'expired' WHERE job_id = %s AND state = 'open' AND {condition} RETURNING units"
    )
    freed = [(unit_id,) for (units,) in query(sql, job.pk, *parameters) for unit_id in from_json(units)]
    execute_many("UPDATE crowd_unit SET taken = taken - 1 WHERE id = %s", freed)
    return bool(freed)


def _late_places(job: Job, participant_id: int, page: Handout) -> dict[int, bool]:
    _expire(job, "participant_id = %s", participant_id)  # a newer page of theirs may hold the same units
    answered = _answered_among(participant_id, page.unit_ids)
    return {unit_id: orders.take_place(unit_id) for unit_id in page.unit_ids if unit_id not in answered}


def _answered_among(participant_id: int, unit_ids: list[int]) -> set[int]:
    sql = "SELECT unit_id FROM crowd_answer WHERE participant_id = %s AND unit_id IN ({})"
    return {unit_id for (unit_id,) in query_in(sql, participant_id, among=unit_ids)}
