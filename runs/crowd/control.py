"""What a researcher can do to a study while it runs, and to its participants."""

import secrets

from django.db import transaction

from runs.crowd.jobs import orders
from runs.crowd.jobs.wanted import finish_recount
from runs.crowd.models import Enrolment, Job, Order, Participant, PersonalLink, Study
from runs.crowd.params import MAX_VOTES, DoParams
from runs.crowd.participation import studies, submission
from runs.crowd.participation.admission import FOR_GOOD, Status, judge_attributes
from runs.crowd.platforms.registry import platform_of
from runs.sql import update
from workflows import audit
from workflows.errors import BlockError, Conflict, Refusal
from workflows.models import Project

MAX_LINKS = 10_000


@transaction.atomic
def pause(study: Study, *, paused: bool) -> None:
    """No page is handed out in any of its conditions. Those that people have open can still be sent."""
    Study.objects.filter(pk=study.pk).update(is_paused=paused)
    studies.touch(study.pk)
    for job in Job.objects.filter(study=study, orders__is_open=True).distinct():
        orders.announce(job)  # a run's page offers the link only while it works
    _record(study, f"{'Paused' if paused else 'Resumed'} study {study.pk}")


@transaction.atomic
def extend(order: Order, *, votes: int) -> None:
    _require_open(order)
    if not order.votes < votes <= MAX_VOTES:
        raise Refusal(f"The job takes {order.votes} votes an item now. Give a larger number, up to {MAX_VOTES:,}.")
    if (possible := platform_of(DoParams.model_validate(order.job.params)).votes(votes)) < votes:
        raise Refusal(f"Its platform has no more than {possible} independent votes for an item. Change the block.")
    order.votes = votes = possible
    try:
        orders.open_order(order)
    except BlockError as error:
        raise Refusal(str(error)) from None
    if not order.job.study.takes_visitors:  # a model that found nothing to ask would end the job
        finish_recount(order)
    _record(order.job.study, f"Extended “{order.label}” in run {order.run_id} to {votes} votes an item", "launched")


@transaction.atomic
def close_early(order: Order) -> None:
    """The block goes on with the answers that there are."""
    _require_open(order)
    orders.close_order(order, complete=True)
    _record(order.job.study, f"Closed “{order.label}” in run {order.run_id} early")


@transaction.atomic
def set_cap(job: Job, *, max_per_participant: int | None) -> None:
    """Holds from each person's next page, until a later run publishes the block's own value."""
    if max_per_participant is not None and max_per_participant < 1:
        raise Refusal("The cap must be at least 1. Pause the study to hand out nothing.")
    job.refresh_from_db()
    job.params["max_per_participant"] = max_per_participant
    job.save(update_fields=["params"])
    studies.touch(job.study_id)
    _record(job.study, f"Set the cap for each participant of job {job.pk} to {max_per_participant or 'none'}")


@transaction.atomic
def exclude(study: Study, participant: Participant, *, reason: str) -> None:
    """From all the study's conditions. Runs that have finished keep their outputs; the next one leaves them out."""
    for enrolment in _enrolments(study, participant):
        submission.exclude(enrolment.job, enrolment, reason.strip()[:500] or "By a researcher.")
        orders.announce(enrolment.job)
    participant.participations.filter(study=study).update(holds_until=0)
    _record(study, f"Excluded a participant from study {study.pk}")


@transaction.atomic
def reinstate(study: Study, participant: Participant) -> None:
    enrolments = [
        e for e in _enrolments(study, participant) if e.excluded_for or e.stage == Enrolment.Stage.FAILED_TEST
    ]
    if not enrolments:
        raise Refusal(f"{participant.name} is not excluded from this study.")
    person = participant.participations.filter(study=study).first()
    if person and any(enrolment.answers for enrolment in enrolments):
        if judge_attributes(studies.current_setup(study.pk), person) == Status.OVER_QUOTA:
            raise Conflict(f"Others have filled {participant.name}'s quota. Exclude one of them, or raise the quota.")
        update(person, holds_until=FOR_GOOD, status=Status.ADMITTED.value)
    for enrolment in enrolments:
        submission.reinstate(enrolment.job, enrolment)
        orders.announce(enrolment.job)
    _record(study, f"Reinstated a participant in study {study.pk}")


@transaction.atomic
def block(participant: Participant, *, blocked: bool) -> None:
    """They get no more pages in the project. What they have answered still counts, unless they are excluded too."""
    Participant.objects.filter(pk=participant.pk).update(is_blocked=blocked)
    audit.record(participant.project_id, "changed", f"{'Blocked' if blocked else 'Unblocked'} a participant")


@transaction.atomic
def make_personal_links(project: Project, count: int) -> list[PersonalLink]:
    """Each works as `?p=KEY` after any study's link."""
    if not 1 <= count <= MAX_LINKS:
        raise Refusal(f"Ask for 1 to {MAX_LINKS:,} links at a time.")
    links = (
        PersonalLink(project=project, key=secrets.token_hex(12), pseudonym=f"l{secrets.token_hex(7)}")
        for _ in range(count)
    )
    audit.record(project.pk, "changed", f"Made personal links ({count:,})")
    return PersonalLink.objects.bulk_create(links)


def _record(study: Study, what: str, kind: audit.Kind = "changed") -> None:
    audit.record(study.workflow.project_id, kind, what)


def _require_open(order: Order) -> None:
    order.refresh_from_db()
    if not order.is_open:
        raise Conflict(f"“{order.label}” in run {order.run_id} is not taking answers. Start another run to get more.")


def _enrolments(study: Study, participant: Participant) -> list[Enrolment]:
    if enrolments := list(participant.enrolments.filter(job__study=study).select_related("job")):
        return enrolments
    raise Refusal(f"{participant.name} has not taken part in this study.")
