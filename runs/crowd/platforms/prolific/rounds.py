"""A round brings one listing up to date. Steps and the background both call it, and a lease makes them take turns."""

import logging
from contextlib import suppress
from typing import Any

from django.db import transaction
from django.db.models import Q

from runs import clock
from runs.connections.holds import effects_are_held
from runs.crowd.participation import studies
from runs.crowd.platforms.prolific import bonuses, books, listings, places, review, steering, submissions
from runs.crowd.platforms.prolific.client import Client, ProlificError
from runs.crowd.platforms.prolific.leases import LEASE_SECONDS, Interrupted, renew, turn_at
from runs.crowd.platforms.prolific.models import ENDED, WORKING, Bonus, Listing
from runs.sql import Outage, update
from runs.stopping import is_stopping

logger = logging.getLogger(__name__)

BUSY_SECONDS, REVIEW_SECONDS, QUIET_SECONDS = 15, 600, 6 * 3600  # between rounds
WATCHED_DAYS = 30  # after the end, for approvals and bonuses on Prolific's own site
FAILURES_UNTOLD = 5


def go_round(listing_id: int) -> Listing | None:
    """None where another process is at it."""
    with turn_at(listing_id) as listing, suppress(Interrupted):
        if listing is None:
            return None
        trouble, failures = "", 0
        try:
            trouble = _bring_up_to_date(listing, client_for(listing))
        except (Interrupted, Outage):
            raise
        except ProlificError as error:
            trouble, failures = str(error), listing.failures + (FAILURES_UNTOLD if error.is_refusal else 1)
        except Exception as error:
            logger.exception("%s could not be brought up to date.", listing)
            trouble, failures = f"Something went wrong ({type(error).__name__}). See the log.", listing.failures + 1
        review.note_issues(listing)
        _finish(listing, trouble, failures)
        return listing
    if is_stopping():  # whoever is next need not wait for the lease
        Listing.objects.filter(pk=listing_id, holder="").update(due_at=clock.now())
    return None


def bring_forward(*, now: float, **_: Any) -> None:
    """The waits that guard money, for a bonus to show and for totals to settle, are left to run long."""
    clock.no_later_than(now + LEASE_SECONDS, Listing.objects.all(), "held_until")
    for field in ("due_at", "asked_at"):
        clock.no_later_than(now, Listing.objects.all(), field)


def client_for(listing: Listing) -> Client:
    def keep_turn(has_effect: bool) -> None:
        if has_effect and (is_stopping() or effects_are_held()):
            raise Interrupted
        if has_effect or listing.held_until < clock.now() + LEASE_SECONDS / 2:
            renew(listing)

    client = Client(listing.connection)
    client.before_call = keep_turn
    return client


def check_books(listing: Listing, client: Client) -> None:
    """Changes nothing on Prolific."""
    is_waiting = listing.submissions.exclude(status__in=ENDED).exists()
    is_quiet = listing.is_down and not is_waiting and not bonuses.of(listing).filter(state__in=bonuses.UNSETTLED)
    if listing.status == "DELETED":
        cost = dict.fromkeys(("reward", "bonus", "fee", "tax"), 0)
    elif listing.is_down or listing.purchases.filter(paid__gt=0):
        cost = client.cost(listing.remote_id)
    else:
        return
    on_their_way = sum(bonus.amount for bonus in bonuses.of(listing).filter(state__in=bonuses.WATCHED))
    # Only a submission's own page says who had a bonus, so read those once for each total that we cannot explain.
    if books.paid_in_bonuses(listing) + on_their_way < cost["bonus"] != listing.booked.get("searched_for"):
        bonuses.look_at(listing, client, listing.submissions.all())
        listing.booked["searched_for"] = cost["bonus"]
        listing.save(update_fields=["booked"])
    books.match_totals(listing, cost, is_quiet=bool(is_quiet))


def _bring_up_to_date(listing: Listing, client: Client) -> str:
    """Gives what keeps it from recruiting or stopping. People are paid whatever that is."""
    orders, trouble = places.open_orders(listing.study_id), ""
    update(listing, is_refused=False)
    if not listing.is_closed and listings.is_spent(listing, orders):
        listings.close(listing)
    try:
        if not listing.is_closed:
            steering.find_study(listing, client)
        elif listing.status != "DELETED":  # even if it was seen to have ended, since more places start it again
            steering.take_down(listing, client)
    except ProlificError as error:
        if not (error.is_refusal and listing.remote_id):
            raise
        trouble = f"The study could not be stopped. {error}"
    if was_published := listing.status not in ("", "UNPUBLISHED", "DELETED"):
        submissions.follow(listing, client)
        if submissions.carry_out_decisions(listing, client):
            submissions.follow(listing, client)
    if not listing.is_closed and (orders := places.open_orders(listing.study_id)):
        try:
            steering.keep_up(listing, client, orders)
        except steering.Trouble as error:
            trouble = str(error)
        except ProlificError as error:
            if not error.is_refusal:
                raise
            trouble = str(error)
    if was_published:
        bonuses.watch(listing, client)
        bonuses.pay_due(listing, client)
    check_books(listing, client)
    return trouble


@transaction.atomic
def _finish(listing: Listing, trouble: str, failures: int) -> None:
    is_news = listing.failures < FAILURES_UNTOLD <= failures if failures else trouble != listing.trouble
    if trouble and is_news and not listing.is_refused:
        review.tell(listing, "A study on Prolific needs attention", trouble)
    if trouble != listing.trouble:
        listings.wake_blocks(listing)
    if not listing.booked.get("has_warned") and (warning := review.pay_warning(listing)):
        review.tell(listing, "A study pays under Prolific's minimum", warning)
        listing.booked["has_warned"] = True
        listing.save(update_fields=["booked"])
    update(listing, trouble=trouble, failures=failures)
    studies.touch(listing.study_id)  # so that the study's pages are drawn again
    pause = min(2**failures, REVIEW_SECONDS) if failures else _pause(listing)
    # Whoever has made it due meanwhile, for a decision or a stop, is not kept waiting.
    unasked = Listing.objects.filter(pk=listing.pk, due_at=listing.due_at)
    unasked.update(due_at=None if pause is None else clock.now() + pause)


def _pause(listing: Listing) -> float | None:
    if listing.booked.get("is_final") and listing.quiet_since:
        is_over = listing.status == "DELETED" or clock.now() > listing.quiet_since + WATCHED_DAYS * 86400
        return None if is_over else QUIET_SECONDS
    recent = Q(state__in=bonuses.WATCHED, sent_at__gt=clock.now() - bonuses.MOVING_SECONDS)
    moving = bonuses.of(listing).filter(recent | Q(state=Bonus.State.DUE, error=""))
    is_busy = not listing.is_down or listing.submissions.filter(status__in=WORKING) or submissions.unsent(listing)
    return BUSY_SECONDS if is_busy or moving else REVIEW_SECONDS
