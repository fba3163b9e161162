"""Handing out pages of items. People, replays and simulations all come through here.

A unit's answers and the places held on open pages never add up to more than its votes, because writers take turns:
call these functions inside a transaction.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from runs import clock
from runs.crowd.jobs import orders
from runs.crowd.models import Enrolment, Job, Participant
from runs.crowd.participation.studies import Condition
from runs.crowd.platforms.registry import find_platform
from runs.crowd.rules import AttentionCheck
from runs.models import Source
from runs.sql import execute_many, fetch, from_json, query, query_in, to_json, update

Stage = Enrolment.Stage

_OFFERABLE = (
    "SELECT id, position FROM crowd_unit unit WHERE job_id = %s AND taken < wanted"
    " AND NOT EXISTS (SELECT 1 FROM crowd_answer WHERE unit_id = unit.id AND participant_id = %s)"
)


@dataclass(frozen=True)
class Handout:
    """A page, as stored."""

    id: int
    job_id: int
    stage: str
    state: str
    issued_at: float
    unit_ids: list[int]
    held: list[int]
    check: AttentionCheck | None


def find_participant(project_id: int, source: str, name: str) -> Participant | None:
    return fetch(Participant, "project_id = %s AND source = %s AND name = %s", project_id, source, name)


def participant_named(project_id: int, source: str, name: str) -> Participant:
    found = find_participant(project_id, source, name)
    return found or Participant.objects.create(project_id=project_id, source=source, name=name)


def find_enrolment(job_id: int, participant_id: int) -> Enrolment | None:
    return fetch(Enrolment, "participant_id = %s AND job_id = %s", participant_id, job_id)


def enrol(job: Job, participant: Participant, *, run_id: int, stage: str) -> Enrolment:
    start = orders.position_of(f"{job.seed} {participant.name}")
    return Enrolment.objects.create(
        job_id=job.pk, participant_id=participant.pk, run_number=run_id, stage=stage, position=start
    )


def next_page(condition: Condition, enrolment: Enrolment, *, among: Sequence[int] | None = None) -> Handout | None:
    """The participant's open page, or else a new one of units (from `among`, if given) that still need an answer."""
    job, params = condition.job, condition.params
    free_abandoned_places(job)
    if page := open_page(enrolment):
        return page
    left = (
        params.items_per_page if params.max_per_participant is None else params.max_per_participant - enrolment.answers
    )
    if job.source == Source.LIVE and find_platform(params.platform).pays_by_person:
        units = _neediest_units(job, enrolment, min(params.items_per_page, max(left, 0)))
    else:
        units = _choose_units(job, enrolment, min(params.items_per_page, left), among) if left > 0 else []
    held = [unit_id for unit_id, _ in units]
    hidden = job.gold["hidden"]
    if among is not None:
        gold = unanswered(enrolment, [unit_id for unit_id in among if unit_id in hidden]) if left > 0 else []
    else:
        gold = (
            _choose_gold(hidden, enrolment, (enrolment.answers + len(held) - 1) // params.quality.gold_every + 1)
            if held
            else []
        )
    if not (held or gold):
        return None
    execute_many("UPDATE crowd_unit SET taken = taken + 1 WHERE id = %s", [(unit_id,) for unit_id in held])
    shown = held + gold
    if len(shown) > 1:
        Random(enrolment.position).shuffle(shown)
    checks = params.quality.attention_checks
    check = checks[enrolment.pages] if among is None and enrolment.pages < len(checks) else None
    if units:
        update(enrolment, position=units[-1][1], has_seen_items=True)
    return issue_page(condition, enrolment, Stage.WORK, shown, held, check)


def issue_page(
    condition: Condition,
    enrolment: Enrolment,
    stage: str,
    unit_ids: list[int],
    held: list[int],
    check: AttentionCheck | None = None,
) -> Handout:
    now = clock.now()
    [(page_id,)] = query(
        "INSERT INTO crowd_page (job_id, participant_id, stage, units, held, attention_check, state, issued_at,"
        " expires_at) VALUES (%s, %s, %s, %s, %s, %s, 'open', %s, %s) RETURNING id",
        *(enrolment.job_id, enrolment.participant_id, str(stage), to_json(unit_ids), to_json(held)),
        *(check and check.model_dump_json(), now, now + 60 * condition.params.minutes_per_page),
    )
    return Handout(page_id, enrolment.job_id, stage, "open", now, unit_ids, held, check)


def open_page(enrolment: Enrolment) -> Handout | None:
    return _find_page(enrolment.participant_id, "job_id = %s AND state = 'open'", enrolment.job_id)


def page_of(participant_id: int, page_id: int) -> Handout | None:
    return _find_page(participant_id, "id = %s", page_id)


def shown_on(unit_ids: Sequence[int]) -> dict[int, dict[str, str]]:
    shown = dict(query_in("SELECT id, shown FROM crowd_unit WHERE id IN ({})", among=unit_ids))
    return {unit_id: from_json(shown[unit_id]) for unit_id in unit_ids}


def gold_on(unit_ids: Sequence[int]) -> dict[int, Any]:
    sql = "SELECT id, gold FROM crowd_unit WHERE gold IS NOT NULL AND id IN ({})"
    return {unit_id: from_json(gold) for unit_id, gold in query_in(sql, among=unit_ids)}


def unanswered(enrolment: Enrolment, unit_ids: Sequence[int]) -> list[int]:
    sql = "SELECT unit_id FROM crowd_answer WHERE participant_id = %s AND unit_id IN ({})"
    answered = {unit_id for (unit_id,) in query_in(sql, enrolment.participant_id, among=unit_ids)}
    return [unit_id for unit_id in unit_ids if unit_id not in answered]


def has_free_places(job: Job) -> bool:
    free_abandoned_places(job)
    return has_unit_with_room(job.pk)


def has_unit_with_room(job_id: int) -> bool:
    return bool(query("SELECT 1 FROM crowd_unit WHERE job_id = %s AND taken < wanted LIMIT 1", job_id))


def units_with_room(job: Job) -> list[int]:
    return [pk for (pk,) in query("SELECT id FROM crowd_unit WHERE job_id = %s AND taken < wanted", job.pk)]


def may_get_more(enrolment: Enrolment) -> bool:
    """Whether others hold places that this participant could take, should those pages expire."""
    pages = query("SELECT held FROM crowd_page WHERE job_id = %s AND state = 'open'", enrolment.job_id)
    return bool(unanswered(enrolment, list({unit_id for (held,) in pages for unit_id in from_json(held)})))


def free_abandoned_places(job: Job) -> None:
    if _expire(job.pk, "expires_at < %s", clock.now()):
        orders.use_spare_answers(job)
        orders.announce(job)


def give_up_page(enrolment: Enrolment) -> None:
    """The caller lets spare answers take the places that this frees."""
    _expire(enrolment.job_id, "participant_id = %s", enrolment.participant_id)


def _find_page(participant_id: int, condition: str, *parameters: Any) -> Handout | None:
    sql = "SELECT id, job_id, stage, state, issued_at, units, held, attention_check FROM crowd_page"
    for *plain, units, held, check in query(
        f"{sql} WHERE participant_id = %s AND {condition}", participant_id, *parameters
    ):
        return Handout(*plain, from_json(units), from_json(held), check and AttentionCheck.model_validate_json(check))  # type: ignore[call-arg]
    return None


def _choose_units(job: Job, enrolment: Enrolment, size: int, among: Sequence[int] | None) -> list[tuple[int, int]]:
    if among is not None:
        # The + keeps SQLite from walking the job's open units instead of looking these few up.
        sql = _OFFERABLE.replace("job_id =", "+job_id =") + " AND id IN ({})"
        positions = dict(query_in(sql, job.pk, enrolment.participant_id, among=among))
        return [(unit_id, positions[unit_id]) for unit_id in among if unit_id in positions][:size]
    # Each person starts at a place of their own and goes round once, so nobody passes their own answers again.
    units: list[tuple[int, int]] = []
    for side in (">", "<="):
        if len(units) < size:
            sql = f"{_OFFERABLE} AND position {side} %s ORDER BY position LIMIT %s"
            units += query(sql, job.pk, enrolment.participant_id, enrolment.position, size - len(units))
    return units


def _neediest_units(job: Job, enrolment: Enrolment, size: int) -> list[tuple[int, int]]:
    """Or the last few items would each lack several answers, and cost a whole reward for each."""
    sql = f"{_OFFERABLE} ORDER BY taken - wanted, position <= %s, position LIMIT %s"
    return query(sql, job.pk, enrolment.participant_id, enrolment.position, size)


def _choose_gold(hidden: list[int], enrolment: Enrolment, due: int) -> list[int]:
    """Each person goes through the hidden gold from a place of their own, once."""
    if not hidden:
        return []
    [(name,)] = query("SELECT name FROM crowd_participant WHERE id = %s", enrolment.participant_id)
    start, turns = orders.position_of(name), range(enrolment.gold_seen, len(hidden))
    wanted = max(due - enrolment.gold_seen, 0)
    return unanswered(enrolment, [hidden[(start + turn) % len(hidden)] for turn in turns[: wanted * 10]])[:wanted]


def _expire(job_id: int, condition: str, *parameters: Any) -> bool:
    sql = f"UPDATE crowd_page SET state = 'expired' WHERE job_id = %s AND state = 'open' AND {condition} RETURNING held"
    freed = [(unit_id,) for (held,) in query(sql, job_id, *parameters) for unit_id in from_json(held)]
    execute_many("UPDATE crowd_unit SET taken = taken - 1 WHERE id = %s", freed)
    return bool(freed)
