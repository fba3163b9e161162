"""Following submissions: matching each to the work that we hold, and carrying out what is decided about it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet, Sum

from runs.crowd.jobs import orders
from runs.crowd.models import Enrolment, Participant, Participation, Recruit
from runs.crowd.participation import assignment
from runs.crowd.participation import submission as answering
from runs.crowd.platforms.prolific import bonuses, books
from runs.crowd.platforms.prolific.client import Client, ProlificError, Report
from runs.crowd.platforms.prolific.models import (
    APPROVED,
    AWAITING,
    ENDED,
    HOLDING,
    REJECTED,
    RETURNED,
    TIMED_OUT,
    WORKING,
    Bonus,
    Listing,
    Submission,
)
from runs.money.ledger import Kind
from runs.sql import update
from workflows import audit
from workflows.values import batches

Decision = Submission.Decision
ROWS_PER_COMMIT = 100
DECISIONS_PER_ROUND = 200
WITHDRAWN = {RETURNED: "Returned their submission on Prolific.", REJECTED: "Rejected on Prolific."}


def follow(listing: Listing, client: Client) -> None:
    """Reads every page, since any submission may have been changed on Prolific's own site."""
    reports = client.submissions(listing.remote_id)
    known = {each.remote_id: each for each in listing.submissions.all()}
    recruits = dict(Recruit.objects.filter(study=listing.study_id).values_list("external_id", "participant"))
    changed = []
    for report in reports:
        fields = {
            "status": report.status,
            "seconds": _seconds(report),
            "is_asked_to_return": report.is_asked_to_return,
            "participant_id": recruits.get(report.participant),
        }
        if report.id not in known or any(getattr(known[report.id], name) != fields[name] for name in fields):
            changed.append((report.id, fields))
    for batch in batches(changed, ROWS_PER_COMMIT):
        with transaction.atomic():
            for id, fields in batch:
                row, _ = listing.submissions.update_or_create(remote_id=id, defaults=fields)
                if row.status not in WORKING:
                    _free_their_pages(listing, row)
    _count_answers(listing)
    _share_out(listing)
    _draw_consequences(listing)


def answers_so_far(study_id: int) -> QuerySet[Enrolment, tuple[int, int]]:
    """By participant."""
    theirs = Enrolment.objects.filter(job__study=study_id)
    return theirs.values_list("participant").annotate(count=Sum(F("answers") + F("gold_seen")))


def is_asked_back(listing: Listing, row: Submission) -> bool:
    """Their completion code asks them to return the submission."""
    if row.outcome == "screened_out":
        return bool(listing.terms.screen_out_pay)
    return row.outcome == "no_consent" and not row.answers


def has_earned_reward(listing: Listing, row: Submission) -> bool:
    """They reached a last page. It is not held against them if we had no work, or left their answers out."""
    return row.outcome not in ("", "no_consent") and not is_asked_back(listing, row)


def carry_out_decisions(listing: Listing, client: Client) -> bool:
    """Gives whether Prolific was told anything. It approves nothing until the participant has gone back there."""
    undecided = listing.submissions.filter(status=AWAITING, decision="")
    for batch in batches([row.pk for row in undecided if has_earned_reward(listing, row)], ROWS_PER_COMMIT):
        undecided.filter(pk__in=batch).update(decision=Decision.APPROVE)
    approved, due = 0, list(unsent(listing).order_by("pk")[:DECISIONS_PER_ROUND])
    for row in due:
        try:
            if row.decision == Decision.RETURN:
                client.request_return(row.remote_id, row.message)
                update(row, is_asked_to_return=True)
            elif row.decision == Decision.REJECT:
                client.move_submission(row.remote_id, "REJECT", message=row.message, rejection_category=row.category)
            else:
                client.move_submission(row.remote_id, "APPROVE")
                approved += 1
        except ProlificError as error:
            if not error.is_refusal or error.status == 401:
                raise
            update(row, error=str(error))
    if approved:
        what = f"Approved submissions on Prolific in study {listing.study_id}: {approved:,}"
        audit.record(listing.study.workflow.project_id, "paid", what)
    return bool(due)


def unsent(listing: Listing) -> QuerySet[Submission]:
    decided = listing.submissions.filter(status=AWAITING, error="").exclude(decision="")
    return decided.exclude(decision=Decision.RETURN, is_asked_to_return=True)


def restore_answers(row: Submission) -> None:
    """They are paid after all. Call this in a transaction."""
    theirs = Enrolment.objects.filter(participant=row.participant_id or 0, job__study=row.listing.study_id)
    for enrolment in theirs.filter(excluded_for__in=WITHDRAWN.values()):
        answering.reinstate(enrolment.job, enrolment)
        orders.announce(enrolment.job)


def grant_before_erasure(*, participant: Participant, **_: Any) -> None:
    """A bonus is worked out from the answers on approval, and by then they would be gone."""
    visits = Recruit.objects.filter(participant=participant, study__platform="prolific")
    theirs = Submission.objects.filter(remote_id__in=[visit.details["submission"] for visit in visits])
    for row in theirs.exclude(status__in=ENDED).select_related("listing"):
        if has_earned_reward(listing := row.listing, row):
            update(row, participant_id=participant.pk)
            _count_answers(listing)
            bonuses.grant_by_rule(listing, theirs.get(pk=row.pk))


def _seconds(report: Report) -> float | None:
    if not (report.started_at and report.completed_at):
        return None
    return (datetime.fromisoformat(report.completed_at) - datetime.fromisoformat(report.started_at)).total_seconds()


def _free_their_pages(listing: Listing, row: Submission) -> None:
    """Prolific gives their place to somebody else at once, who has to find these items free."""
    if Submission.objects.filter(participant=row.participant_id or 0, status__in=WORKING).filter(
        listing__study=listing.study_id
    ):
        return
    for enrolment in Enrolment.objects.filter(participant=row.participant_id or 0, job__study=listing.study_id):
        assignment.give_up_page(enrolment)
        orders.use_spare_answers(enrolment.job)
        orders.announce(enrolment.job, only_if_full=True)
        if not enrolment.answers:  # so that they count towards no balance or quota
            Participation.objects.filter(participant=row.participant_id, study=listing.study_id).update(holds_until=0)


def _count_answers(listing: Listing) -> None:
    """Somebody may be in several listings of a study. An answer belongs to the last that they arrived from."""
    so_far, theirs = dict(answers_so_far(listing.study_id)), defaultdict(list)
    arrived = Submission.objects.filter(listing__study=listing.study_id, answers_before__isnull=False)
    for row in arrived.exclude(participant=None).order_by("pk"):
        theirs[row.participant_id].append(row)
    for participant_id, rows in theirs.items():
        marks = [*(row.answers_before or 0 for row in rows), so_far.get(participant_id or 0, 0)]
        for row, (start, end) in zip(rows, pairwise(marks), strict=True):
            if (count := max(end - start, 0)) != row.answers:
                update(row, answers=count)


def _share_out(listing: Listing) -> None:
    """Each is paid for by a purchase that has a place left, and if possible by that of their own condition."""
    purchases = list(listing.purchases.select_related("order__job").order_by("pk"))
    rows = list(listing.submissions.order_by("pk"))
    owed = set(Bonus.objects.filter(submission__listing=listing).values_list("submission", flat=True))
    used = Counter(row.purchase_id for row in rows if row.is_booked)
    arms = dict(Participation.objects.filter(study=listing.study_id).values_list("participant", "conditions"))
    for row in (row for row in rows if not row.is_booked):
        roomy = [each for each in purchases if used[each.pk] < each.places] or purchases[-1:]
        own = [each for each in roomy if each.order.job.block_uid in arms.get(row.participant_id or 0, "").split()]
        if not (row.pk in owed and row.purchase_id) and row.purchase_id != (chosen := (own or roomy)[0].pk):
            update(row, purchase_id=chosen)
        used[row.purchase_id] += row.status in HOLDING


def _draw_consequences(listing: Listing) -> None:
    theirs = listing.submissions.select_related("participant").order_by("pk")
    for row in theirs.filter(status=APPROVED, is_booked=False):
        with transaction.atomic():
            books.book_pay(listing, row, Kind.REWARD, listing.reward, key=f"submission {row.pk}")
            update(row, is_booked=True)
            if row.is_withdrawn:
                restore_answers(row)
            bonuses.grant_by_rule(listing, row)
    for row in theirs.filter(status__in=WITHDRAWN, is_withdrawn=False, answers__gt=0):
        with transaction.atomic():
            _leave_out(listing, row, [answer.job_id for answer in bonuses.answers_of(row)])
    if listing.terms.screen_out_pay:
        screened = theirs.filter(outcome="screened_out", status__in=(RETURNED, TIMED_OUT))
        for row in screened.exclude(bonuses__reason=Bonus.Reason.SCREENED_OUT):
            bonuses.grant_for_screening(listing, row)


def _leave_out(listing: Listing, row: Submission, job_ids: Sequence[int]) -> None:
    """Work that is not paid for is not used."""
    for enrolment in Enrolment.objects.filter(participant=row.participant_id or 0, job__in={*job_ids}, excluded_for=""):
        answering.exclude(enrolment.job, enrolment, WITHDRAWN[row.status])
        orders.announce(enrolment.job)
    Participation.objects.filter(participant=row.participant_id or 0, study=listing.study_id).update(holds_until=0)
    update(row, is_withdrawn=True)
