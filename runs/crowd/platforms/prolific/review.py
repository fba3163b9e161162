"""What does not match, and what a person can decide about it. Decisions are stored here, and the next round acts."""

import statistics
from collections import Counter
from typing import Any

from django.db import transaction

from runs import clock
from runs.crowd.models import Study
from runs.crowd.platforms.prolific import bonuses, listings, steering, submissions
from runs.crowd.platforms.prolific.models import (
    AWAITING,
    ENDED,
    HANDED_IN,
    RETURNED,
    TIMED_OUT,
    WORKING,
    Bonus,
    Issue,
    Listing,
    Submission,
)
from runs.crowd.platforms.prolific.terms import LEAST_PER_HOUR, least_reward
from runs.notifications.models import Kind
from runs.notifications.telling import Audience
from runs.sql import update
from workflows import audit
from workflows.errors import Conflict, Refusal

Decision, State = Submission.Decision, Bonus.State
LEAST_MESSAGE = 100  # characters, which Prolific demands of a rejection
GOING_BACK_SECONDS = 900  # from our last page to Prolific, before it is a matter for review
TIMED_AT_LEAST = 3
CATEGORIES = {
    "NO_DATA": "No answers",
    "NO_CODE": "No completion code",
    "BAD_CODE": "Wrong completion code",
    "FAILED_CHECK": "Failed attention checks",
    "FAILED_INSTRUCTIONS": "Did not follow the instructions",
    "LOW_EFFORT": "Low effort",
    "MALINGERING": "Malingering",
    "TOO_QUICKLY": "Too quick",
    "TOO_SLOWLY": "Too slow",
    "INCOMP_LONGITUDINAL": "Did not finish every part",
    "UNSUPP_DEVICE": "Unsupported device",
    "OTHER": "Other",
}


def note_issues(listing: Listing) -> None:
    rows = listing.submissions.prefetch_related("bonuses")
    if not (changed := [row.pk for row in rows if row.issue != _issue(listing, row)]):
        return
    with transaction.atomic():
        new: Counter[str] = Counter()
        for pk in changed:
            row = rows.get(pk=pk)  # a person may have decided meanwhile
            if (issue := _issue(listing, row)) != row.issue:
                update(row, issue=str(issue))
                new[Issue(issue).label if issue else ""] += issue not in ("", Issue.NOT_RETURNED)
        if new.total():
            body = " ".join(f"{label}: {count:,}." for label, count in new.items() if count)
            tell(listing, "Prolific submissions need a decision", body)


def tell(listing: Listing, title: str, body: str) -> None:
    """Call this in a transaction."""
    workflow, path = listing.study.workflow, listing.get_absolute_url()
    Audience(workflow.project).notify(kind=Kind.NEEDS_PERSON, title=title, workflow=workflow, body=body, path=path)


def pay_warning(listing: Listing) -> str:
    """Prolific judges pay again by the median of the real times."""
    timed = listing.submissions.filter(status__in=HANDED_IN, answers__gt=0, seconds__gt=0)
    times = [seconds for seconds in timed.values_list("seconds", flat=True) if seconds]
    if len(times) < (1 if listing.is_closed else TIMED_AT_LEAST):
        return ""
    median = statistics.median(times)
    if (lack := least_reward(median, listing.currency).minor - listing.reward) <= 0:
        return ""
    money = listing.money
    return (
        f"People take {median / 60:.1f} minutes at the median, so the reward of {money(listing.reward)} comes to "
        f"{money(int(listing.reward * 3600 / median))} an hour, under Prolific's minimum of "
        f"{money(LEAST_PER_HOUR[listing.currency])}. Prolific may ask for {money(lack)} more for each person. "
        "Top it up on Prolific's site, and raise `reward` for later runs."
    )


def choices(row: Submission) -> list[str]:
    """What a person can decide now."""
    if row.status == AWAITING and (row.error or row.decision in ("", Decision.RETURN)):
        may_ask = not (row.is_asked_to_return or row.decision == Decision.RETURN)
        return ["retry"] * bool(row.error) + ["approve", "reject"] + ["return"] * may_ask
    if _is_unpaid(row.listing, row):
        return ["pay"] + ["dismiss"] * (not row.is_dismissed)
    return []


@transaction.atomic
def decide(row: Submission, decision: str, *, by: Any, message: str = "", category: str = "") -> None:
    row.refresh_from_db()
    listing, message = row.listing, message.strip()
    if decision not in choices(row):
        raise Conflict(f"That cannot be done to this submission now: it is {row.status.lower()}, or already decided.")
    if decision == "reject" and len(message) < LEAST_MESSAGE:
        raise Refusal(
            f"Prolific wants {LEAST_MESSAGE} characters or more that explain it, and that has {len(message)}."
        )
    if decision == "reject" and category not in CATEGORIES:
        raise Refusal(f"Give the rejection a category: {', '.join(CATEGORIES)}.")
    if decision == "return" and not message:
        raise Refusal("Tell them why they should return it.")
    if decision == "pay":
        submissions.restore_answers(row)
        amount = listing.reward + bonuses.earned(listing, row)
        row.bonuses.update_or_create(reason=Bonus.Reason.MAKE_UP, defaults={"amount": amount, "state": State.DUE})
        update(row, is_withdrawn=True)  # so that their answers are not left out later
    elif decision == "dismiss":
        update(row, is_dismissed=True)
    elif decision != "retry":
        update(row, decision=decision, message=message, category=category if decision == "reject" else "")
    update(row, error="", decided_by=by.get_username())
    _decided(row, f"Chose “{decision}” for Prolific submission {row.pk} in study {listing.study_id}")


def bonus_choices(bonus: Bonus) -> list[str]:
    if bonus.state == State.DOUBTFUL:
        return ["pay"] * (clock.now() > bonus.sent_at + bonuses.MOVING_SECONDS) + ["drop"]
    return ["drop"] if bonus.state == State.DUE and bonus.error else []


@transaction.atomic
def decide_bonus(bonus: Bonus, decision: str) -> None:
    """A dropped bonus that turns up after all is still booked."""
    bonus.refresh_from_db()
    if decision not in bonus_choices(bonus):
        if bonus.state == State.DOUBTFUL:
            minutes = int((bonus.sent_at + bonuses.MOVING_SECONDS - clock.now()) // 60) + 1
            raise Conflict(f"It may still be on its way. If it has not shown in {minutes} minutes, send it again.")
        raise Conflict(f"That bonus is {bonus.state}, and needs no decision.")
    update(bonus, state=str(State.DUE if decision == "pay" else State.DROPPED), error="")
    row = bonus.submission
    _decided(
        row, f"Chose “{decision}” for a bonus of {row.listing.money(bonus.amount)} in study {row.listing.study_id}"
    )


@transaction.atomic
def look_again(study: Study) -> None:
    """Without waiting for the next round."""
    study.listings.update(due_at=0)


@transaction.atomic
def publish_again(study: Study) -> None:
    if not (listing := study.listings.filter(is_closed=False, trouble=steering.STOPPED_THERE).first()):
        raise Conflict("Only a study that was stopped on Prolific's site, and still lacks answers, is published again.")
    listings.close(listing)
    look_again(study)


def _decided(row: Submission, what: str) -> None:
    update(row, issue=str(_issue(row.listing, row)))
    Listing.objects.filter(pk=row.listing_id).update(due_at=0)
    audit.record(row.listing.study.workflow.project_id, "changed", what)


def _is_unpaid(listing: Listing, row: Submission) -> bool:
    """They gave us work or time, and Prolific will not pay them for it."""
    has_given = row.answers or submissions.has_earned_reward(listing, row)
    is_made_up = any(each.reason == Bonus.Reason.MAKE_UP and each.state != State.DROPPED for each in row.bonuses.all())
    return row.status in (RETURNED, TIMED_OUT) and bool(has_given) and not is_made_up


def _issue(listing: Listing, row: Submission) -> str:
    theirs = row.bonuses.all()
    if any(bonus.state == State.DOUBTFUL for bonus in theirs):
        return Issue.BONUS_DOUBTFUL
    if any(bonus.state == State.DUE and bonus.error for bonus in theirs):
        return Issue.BONUS_UNFUNDED
    has_earned = submissions.has_earned_reward(listing, row)
    if row.status == AWAITING:
        if row.error:
            return Issue.FAILED
        if row.decision in (Decision.APPROVE, Decision.REJECT) or (has_earned and not row.decision):
            return ""
        if row.decision or submissions.is_asked_back(listing, row):
            return Issue.NOT_RETURNED
        return Issue.UNFINISHED if row.answers else Issue.NO_ANSWERS
    has_finished = has_earned or (row.answers and row.status not in WORKING)
    is_late = row.status not in ENDED and has_finished and clock.now() > (row.ended_at or 0) + GOING_BACK_SECONDS
    return Issue.NOT_COMPLETED if is_late or (_is_unpaid(listing, row) and not row.is_dismissed) else ""
