"""Taking a page's answers, and judging the person by them. Call these functions inside a transaction."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from runs import clock
from runs.crowd.jobs import orders
from runs.crowd.jobs.gold import answers_rightly
from runs.crowd.models import Answer, Enrolment, Job, Page
from runs.crowd.participation import assignment
from runs.crowd.participation.assignment import Handout, Stage
from runs.crowd.participation.studies import Condition
from runs.crowd.rules import QualityRules
from runs.sql import execute_many, query, to_json, update

Status = Answer.Status


@dataclass(frozen=True, slots=True)
class Reply:
    responses: dict[str, Any]
    seconds: float | None


def submit_page(
    condition: Condition,
    enrolment: Enrolment,
    page: Handout,
    replies: Mapping[int, Reply],
    *,
    check_response: Any = None,
) -> None:
    """Sending a page again changes nothing. A late page's answers count where a place is still free, and are kept as
    spares where it is not. The caller announces the job's progress.
    """
    if page.state == Page.State.SUBMITTED:
        return
    is_late, unit_ids = page.state == Page.State.EXPIRED, page.unit_ids
    if is_late:
        assignment.give_up_page(enrolment)  # a newer page of theirs may hold the same units
        unit_ids = assignment.unanswered(enrolment, unit_ids)
    gold = assignment.gold_on([unit_id for unit_id in unit_ids if unit_id not in page.held])
    right = {unit_id: answers_rightly(condition.params, gold[unit_id], replies[unit_id].responses) for unit_id in gold}
    cap = condition.params.max_per_participant
    room = len(unit_ids) if cap is None or not is_late else cap - enrolment.answers
    statuses: dict[int, str] = {}
    for unit_id in unit_ids:
        if unit_id in gold:
            statuses[unit_id] = Status.GOLD if page.stage == Stage.WORK else page.stage
        elif enrolment.excluded_for or (room := room - 1) < 0:
            statuses[unit_id] = Status.EXCLUDED
        else:
            statuses[unit_id] = Status.COUNTED if not is_late or orders.take_place(unit_id) else Status.SPARE
    now, times = clock.now(), [replies[unit_id].seconds for unit_id in page.unit_ids]
    seconds = None if None in times else sum(filter(None, times))
    execute_many(
        "INSERT INTO crowd_answer (job_id, unit_id, participant_id, responses, seconds, submitted_at, status, is_right)"
        " VALUES (%s, %s, %s, %s, %s, %s, %s, %s)",
        [
            (
                page.job_id,
                pk,
                enrolment.participant_id,
                to_json(replies[pk].responses),
                replies[pk].seconds,
                now,
                str(status),
                right.get(pk),
            )
            for pk, status in statuses.items()
        ],
    )
    query("UPDATE crowd_page SET state = 'submitted', seconds = %s WHERE id = %s", seconds, page.id)
    orders.count_answers([unit_id for unit_id, status in statuses.items() if status == Status.COUNTED])
    if page.stage == Stage.WORK and unit_ids:
        rules = condition.params.quality
        update(
            enrolment,
            pages=enrolment.pages + 1,
            answers=enrolment.answers + len(unit_ids) - len(gold),
            gold_seen=enrolment.gold_seen + len(gold),
            gold_right=enrolment.gold_right + sum(right.values()),
            failed_checks=enrolment.failed_checks + bool(page.check and not page.check.is_passed_by(check_response)),
            fast_pages=enrolment.fast_pages + (seconds is not None and seconds < rules.min_seconds * len(times)),
        )
        if not (enrolment.excluded_for or enrolment.is_trusted) and (fault := _fault(enrolment, rules)):
            exclude(condition.job, enrolment, fault)
    if is_late:
        orders.use_spare_answers(condition.job)


def exclude(job: Job, enrolment: Enrolment, reason: str) -> None:
    """Their answers are kept and marked, left out of outputs from now on, and bought again while an order is open."""
    assignment.give_up_page(enrolment)
    sql = (
        "UPDATE crowd_answer SET status = 'excluded' WHERE participant_id = %s AND +job_id = %s AND status = %s"
        " RETURNING unit_id"
    )
    query(sql, enrolment.participant_id, job.pk, "spare")
    orders.discount_answers([unit_id for (unit_id,) in query(sql, enrolment.participant_id, job.pk, "counted")])
    orders.use_spare_answers(job)
    update(enrolment, excluded_for=reason, is_trusted=False)


def reinstate(job: Job, enrolment: Enrolment) -> None:
    """Their answers take their places again where those are still free, and are spares otherwise."""
    sql = "UPDATE crowd_answer SET status = 'spare' WHERE participant_id = %s AND +job_id = %s AND status = 'excluded'"
    query(sql, enrolment.participant_id, job.pk)
    orders.use_spare_answers(job, restored=True)
    stage = Stage.WORK if enrolment.stage == Stage.FAILED_TEST else enrolment.stage
    update(enrolment, excluded_for="", is_trusted=True, stage=str(stage))


def _fault(enrolment: Enrolment, rules: QualityRules) -> str:
    if enrolment.failed_checks > rules.failed_checks_allowed:
        return f"Attention checks failed: {enrolment.failed_checks}."
    if enrolment.fast_pages > rules.fast_pages_allowed:
        return f"Pages sent in under {rules.min_seconds:g} s an item: {enrolment.fast_pages}."
    if (
        enrolment.gold_seen >= rules.gold_before_judging
        and enrolment.gold_right / enrolment.gold_seen < rules.min_accuracy
    ):
        return f"Gold items right: {enrolment.gold_right} of {enrolment.gold_seen}."
    return ""
