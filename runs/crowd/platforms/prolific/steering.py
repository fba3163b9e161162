"""Bringing a study on Prolific in line with its listing. Each step reads first, so any of them can be cut short."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction

from runs import clock
from runs.crowd.models import Order
from runs.crowd.participation import admission, studies
from runs.crowd.participation.markdown import markdown_html
from runs.crowd.platforms.prolific import blocklist, books, listings, places
from runs.crowd.platforms.prolific.client import FEE_SAMPLE, Client, ProlificError
from runs.crowd.platforms.prolific.models import HOLDING, REJECTED, RETURNED, Listing
from runs.money.ledger import OverBudget
from runs.sql import update
from workflows import audit

QUERY = "?PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
CREATING_SECONDS = 60  # after an unanswered request to create, before its absence from the list is believed
ENDED = ("AWAITING REVIEW", "COMPLETED")
STOPPED_THERE = "The study was stopped on Prolific's site. Publish it again, or close the job early."


class Trouble(Exception):
    """Recruiting cannot go on until a person has done what this says."""


def find_study(listing: Listing, client: Client) -> None:
    """Prolific cannot search by name, and would make a second study if it were asked twice."""
    if listing.remote_id:
        return
    rows = client.studies(listing.remote_project)
    if found := [row for row in rows if (row.get("internal_name") or "").split(" ")[0] == listing.key]:
        row = min(found, key=lambda row: row["status"] == "UNPUBLISHED")
        update(listing, remote_id=row["id"], status=row["status"])


def take_down(listing: Listing, client: Client) -> None:
    if listing.asked_at:
        find_study(listing, client)
    if not listing.remote_id:
        if clock.now() > listing.asked_at + CREATING_SECONDS:
            update(listing, status="DELETED")
        return
    try:
        _read(listing, client)
    except ProlificError as error:
        if (error.status, listing.status) != (404, "UNPUBLISHED"):
            raise
        update(listing, status="DELETED")
    if listing.status == "UNPUBLISHED":
        client.delete_draft(listing.remote_id)
        update(listing, status="DELETED")
    elif listing.status in ("ACTIVE", "PAUSED"):
        client.move_study(listing.remote_id, "STOP")
        _read(listing, client)


def keep_up(listing: Listing, client: Client, orders: Sequence[Order]) -> None:
    """The listing's submissions have just been read."""
    setup = studies.current_setup(listing.study_id)
    is_shut = setup.study.is_paused or not setup.rules.is_in_window(clock.now())
    if not listing.remote_id:
        if is_shut or not admission.all_conditions_are_published(setup):
            return
        places.buy_places(listing, orders)
        if not (listing.places and _create(listing, client, orders)):
            return
    offered = int(_read(listing, client)["total_available_places"])
    given_back = listing.submissions.filter(status__in=(RETURNED, REJECTED), seconds__isnull=False).count()
    taken = listing.submissions.filter(status__in=HOLDING).count()
    # There are more than we bought if they were added on Prolific's site, or after a backup was taken.
    if offered > listing.places and not places.raise_places(listing, orders[0], offered):
        is_shut = True
    if listing.status == "ACTIVE":
        update(listing, given_back=given_back, is_paused=is_shut)
        if is_shut:
            _move(listing, client, "PAUSE")
    if is_shut or listing.status in ("PUBLISHING", "SCHEDULED"):
        return
    if listing.status == "PAUSED" and not listing.is_paused:
        raise Trouble("The study was paused on Prolific's site. Start it there, or close the job early.")
    if listing.status in ENDED and taken + given_back - listing.given_back < offered:  # so it was never full
        raise Trouble(STOPPED_THERE)
    blocklist.keep_up(listing, client, orders)
    places.buy_places(listing, orders)
    if (target := listing.places) > offered:
        _require_funds(listing, client, target - offered)
        client.set_places(listing.remote_id, target)
        _read(listing, client)
    if listing.status == "UNPUBLISHED":
        _publish(listing, client)
    elif listing.status == "PAUSED" or (listing.status == "AWAITING REVIEW" and taken < target):
        _move(listing, client, "START")  # a freed place reopens by itself only in a study that is active
    elif listing.status == "COMPLETED" and taken < target:
        listings.close(listing)


def _create(listing: Listing, client: Client, orders: Sequence[Order]) -> bool:
    if clock.now() < listing.asked_at + CREATING_SECONDS:
        return False
    _require_funds(listing, client, listing.places)
    blocklist.keep_up(listing, client, orders)
    fields = _fields(listing)
    update(listing, asked_at=clock.now())
    try:
        update(listing, remote_id=client.create_study(fields), status="UNPUBLISHED")
    except ProlificError as error:
        if error.is_refusal or not error.was_sent:
            update(listing, asked_at=0, is_refused=error.status == 400)
        raise
    return True


def _publish(listing: Listing, client: Client) -> None:
    # The calculator knows only the account's rates, and the workspace's may be higher.
    cost, count = client.cost(listing.remote_id, projected=True), listing.places
    if cost["reward"] and sum(cost.values()) * listing.reward > cost["reward"] * listing.with_fees(listing.reward):
        try:
            with transaction.atomic():
                update(listing, markup=-(-sum(cost.values()) * FEE_SAMPLE // cost["reward"]))
                for purchase in listing.purchases.all():
                    books.cover(listing, purchase)
        except OverBudget as over:
            listing.refresh_from_db(fields=["markup"])
            raise Trouble(f"The workspace's fees are higher than Prolific quoted. {over.wait().reason}") from None
    _require_funds(listing, client, count)
    _move(listing, client, "PUBLISH")
    what = f"Published study {listing.study_id} on Prolific: {count:,} places at {listing.money(listing.reward)}"
    audit.record(listing.study.workflow.project_id, "launched", what)


def _require_funds(listing: Listing, client: Client, count: int) -> None:
    if client.balance(listing.workspace)[0] < count * listing.place_cost:
        raise Trouble(
            f"The Prolific workspace has too little available: the places need "
            f"{listing.money(count * listing.place_cost)} with fees. Add funds on Prolific's site."
        )


def _move(listing: Listing, client: Client, action: str) -> None:
    client.move_study(listing.remote_id, action)
    _read(listing, client)


def _read(listing: Listing, client: Client) -> dict[str, Any]:
    study = client.study(listing.remote_id)
    if study["status"] != listing.status:
        update(listing, status=study["status"])
    return study


def _fields(listing: Listing) -> dict[str, Any]:
    terms, study = listing.terms, listing.study
    filters = [each.as_sent() for each in terms.filters]
    if listing.group_id:
        theirs = next((each for each in filters if each["filter_id"] == "participant_group_blocklist"), None)
        filters = [each for each in filters if each is not theirs]
        groups = [*(theirs or {}).get("selected_values", ()), listing.group_id]
        filters.append({"filter_id": "participant_group_blocklist", "selected_values": groups})
    # Never AUTOMATICALLY_APPROVE: a code is the same for everyone, so it proves nothing.
    actions: dict[str, dict[str, str]] = {
        "completed": {"action": "MANUALLY_REVIEW"},
        "no_consent": {"action": "REQUEST_RETURN", "return_reason": "You did not agree to take part."},
    }
    if terms.screen_out_pay:
        reason = "You did not fit this study. Once you have returned it, your time is paid as a bonus."
        actions["screened_out"] = {"action": "REQUEST_RETURN", "return_reason": reason}
    description = terms.description or f"You will be asked about up to {listing.share} items."
    return {
        "name": listing.title,
        "internal_name": f"{listing.key} {study.workflow.name}"[:120],
        "description": str(markdown_html(description, study.workflow.project_id)),
        "project": listing.remote_project,
        "external_study_url": study.public_link + QUERY,
        "prolific_id_option": "url_parameters",
        "total_available_places": listing.places,
        "estimated_completion_time": terms.estimated_minutes,
        "maximum_allowed_time": terms.time_limit,
        "reward": listing.reward,
        "completion_codes": [
            {"code": listing.codes[way], "code_type": way.upper(), "actions": [action]}
            for way, action in actions.items()
        ],
        "filters": filters,
        "device_compatibility": terms.devices,
        "peripheral_requirements": terms.peripherals,
        "content_warnings": [] if terms.content_warning == "none" else [terms.content_warning],
    }
