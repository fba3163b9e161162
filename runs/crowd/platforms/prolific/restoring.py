"""After a backup has been restored: learning what happened on Prolific since it was taken. Nothing is changed there."""

from typing import Any

from django.db import transaction

from runs import clock
from runs.connections.errors import NotAllowed
from runs.connections.holds import Unchecked
from runs.connections.models import Connection
from runs.crowd.models import Order, Study
from runs.crowd.platforms.prolific import account, bonuses, leases, listings, review, rounds, steering, submissions
from runs.crowd.platforms.prolific.client import Client, ProlificError
from runs.crowd.platforms.prolific.models import APPROVED, RETURNED, TIMED_OUT, Bonus, Listing
from runs.money.amounts import Money
from runs.sql import update
from workflows.errors import Refusal


def reconcile() -> list[str]:
    notes = []
    for connection in Connection.objects.filter(kind="prolific"):
        try:
            notes += _find_strays(connection)
        except (ProlificError, NotAllowed, Refusal) as error:
            notes.append(Unchecked(f"The studies of the connection “{connection.name}” could not be listed. {error}"))
    Listing.objects.update(holder="", held_until=0)  # those processes were the backup's
    for pk in Listing.objects.exclude(status="DELETED").order_by("pk").values_list("pk", flat=True):
        with leases.turn_at(pk) as listing:
            notes += _catch_up(listing) if listing else []
    Listing.objects.exclude(status="DELETED").update(due_at=0)
    return notes


def _catch_up(listing: Listing) -> list[str]:
    name = f"Study {listing.study_id} (“{listing.title}”)"
    notes: list[str] = []
    try:
        client = rounds.client_for(listing)
        steering.find_study(listing, client)
        if listing.remote_id:
            update(listing, status=client.study(listing.remote_id)["status"])
            submissions.follow(listing, client)
            bonuses.look_at(listing, client, {each.submission for each in bonuses.of(listing).filter(state="due")})
            bonuses.watch(listing, client)
            rounds.check_books(listing, client)
    except (ProlificError, NotAllowed) as error:
        notes.append(Unchecked(f"{name} could not be checked against Prolific. {error}"))
    said = "It may have been sent after the backup was taken."
    bonuses.of(listing).filter(state=Bonus.State.DUE).update(
        state=Bonus.State.DOUBTFUL, sent_at=clock.now(), error=said
    )
    review.note_issues(listing)
    if count := listing.submissions.exclude(issue="").count():
        notes.append(f"{name} has submissions to review on its Prolific tab: {count:,}.")
    unseen = listing.submissions.filter(answers_before=None)
    if count := unseen.filter(status=APPROVED, decision="").count():
        notes.append(
            f"{name} has approved submissions whose answers are not in the backup: {count:,}."
            " A run that still needs those answers recruits other people, within its budget."
        )
    if count := unseen.filter(status__in=(RETURNED, TIMED_OUT)).count():
        notes.append(f"{name} has returned or timed-out submissions of which the backup knows nothing: {count:,}.")
    return notes


def _find_strays(connection: Connection) -> list[str]:
    """Studies that this site published and has no record of."""
    client, notes = Client(connection), []
    wallet = account.wallet_of(client, connection)
    studies = {listings.key_of(study, ""): study for study in Study.objects.filter(platform="prolific", source="live")}
    for project in client.projects(wallet.workspace):
        for row in client.studies(project["id"]):
            key = (row.get("internal_name") or "").split(" ")[0]
            start, _, number = key.rpartition("-")
            is_ours = key.startswith(listings.site_mark()) and number.isdecimal() and row["status"] != "UNPUBLISHED"
            if not is_ours or Listing.objects.filter(key=key).exists():
                continue
            name = f"“{row['name']}” ({row['id']}) on Prolific"
            if order := Order.objects.filter(job__study=studies.get(f"{start}-", 0)).order_by("pk").last():
                where = {"remote_project": project["id"], "markup": client.markup()}
                _adopt(order, int(number), connection, wallet, client.study(row["id"]), where)
                notes.append(f"{name} was published after the backup. It will be stopped, and its cost is booked.")
            else:
                cost = Money(sum(client.cost(row["id"]).values()), wallet.available.currency)
                notes.append(
                    f"{name} is {row['status'].lower()} and has cost {cost}, but this database knows nothing of it, "
                    "and its link leads nowhere. Unless it is of a deleted workflow, stop and review it on Prolific."
                )
    return notes


@transaction.atomic
def _adopt(
    order: Order, number: int, connection: Connection, wallet: account.Wallet, study: dict[str, Any], where: Any
) -> None:
    reward = Money(int(study["reward"]), wallet.available.currency)
    offer = {"reward": str(reward.major), "estimated_minutes": max(int(study["estimated_completion_time"]), 1)}
    known = {"remote_id": study["id"], "status": study["status"], "is_closed": True}
    listings.add_listing(order, number, connection, wallet, offer=offer, **known, **where)
