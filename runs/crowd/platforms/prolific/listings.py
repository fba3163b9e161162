"""Opening and closing listings in our own records. `steering` then brings Prolific in line."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import Max
from django.utils.crypto import salted_hmac

from runs import services
from runs.connections.lookup import find_connection
from runs.connections.models import Connection
from runs.crowd.models import Job, Order, Study
from runs.crowd.params import DoParams
from runs.crowd.platforms.prolific import account, places
from runs.crowd.platforms.prolific.client import Client
from runs.crowd.platforms.prolific.models import HOLDING, Listing
from runs.crowd.platforms.prolific.terms import Terms
from runs.crowd.platforms.registry import platform_of
from runs.models import Source
from workflows.errors import BlockError


def site_mark() -> str:
    return f"crowdhub-{_mark('site', 6)}-"


def key_of(study: Study, number: int | str) -> str:
    """The same if it is worked out again, so that a restored backup finds what was published after it was taken."""
    return f"{site_mark()}{_mark(study.token, 12)}-{number}"


def terms_of(job: Job) -> Terms:
    terms: Terms = platform_of(DoParams.model_validate(job.params)).params
    return terms


def require_one_population(*, order: Order, **_: Any) -> None:
    """A study has one link, so the people whom one order's filters let in would answer for the other."""
    if order.job.params.get("platform") != "prolific" or order.job.source != Source.LIVE:
        return
    for other in places.open_orders(order.job.study_id):
        if other.job_id != order.job_id and terms_of(other.job).population != terms_of(order.job).population:
            raise BlockError(
                f"Run {other.run_id} is still recruiting for “{other.label}” with other filters or devices. "
                "Cancel it or let it finish, then retry.",
                param="filters",
            )


def open_listing(order: Order) -> Listing:
    """The one that the order's study has, or else a new one. Reads from Prolific, and changes nothing there."""
    current = Listing.objects.filter(study=order.job.study_id, is_closed=False)
    if listing := current.first():
        return listing
    latest = (places.open_orders(order.job.study_id) or [order])[-1]
    terms = terms_of(latest.job)
    connection = find_connection(order.run.project_id, terms.connection, kind="prolific")
    client = Client(connection)
    wallet = account.wallet_of(client, connection)
    terms.check_pay(wallet.available.currency)
    where = {"remote_project": account.project_of(client, connection, wallet)["id"], "markup": client.markup()}
    with transaction.atomic():
        number = (order.job.study.listings.aggregate(last=Max("number"))["last"] or 0) + 1
        return current.first() or add_listing(latest, number, connection, wallet, offer=offer_of(terms), **where)


def add_listing(order: Order, number: int, connection: Connection, wallet: account.Wallet, **fields: Any) -> Listing:
    """Call this in a transaction."""
    job, key = order.job, key_of(order.job.study, number)
    listing = Listing.objects.create(
        study=job.study,
        number=number,
        key=key,
        connection=connection,
        workspace=wallet.workspace,
        currency=wallet.available.currency,
        title=job.params.get("title") or "A short task",
        share=_share_in([order, *places.open_orders(job.study_id)]),
        codes={way: _mark(f"{key} {way}", 8).upper() for way in ("completed", "no_consent", "screened_out")},
        **fields,
    )
    places.purchase_of(listing, order)
    return listing


def offer_of(terms: Terms) -> dict[str, Any]:
    return terms.model_dump(mode="json", exclude_defaults=True)


def is_spent(listing: Listing, orders: Sequence[Order]) -> bool:
    """Whether it has to close. Any order that is still open then gets a new listing for what it lacks."""
    if not orders or terms_of(orders[-1].job) != listing.terms or _share_in(orders) > listing.share:
        return True
    # Places cannot be taken back, and a run that was cancelled or closed early is not to go on paying for them.
    return any(
        purchase.order.missing and purchase.submissions.filter(status__in=HOLDING).count() < purchase.places
        for purchase in listing.purchases.filter(order__is_open=False).select_related("order")
    )


@transaction.atomic
def close(listing: Listing) -> None:
    listing.is_closed = True
    listing.save(update_fields=["is_closed"])
    wake_blocks(listing)


def wake_blocks(listing: Listing) -> None:
    for order in places.open_orders(listing.study_id):
        services.wake_block(run_id=order.run_id, label=order.label)


def _share_in(orders: Sequence[Order]) -> int:
    """The most items that one person can be given."""
    study = orders[0].job.study
    conditions = max(len(study.conditions), 1) if study.rules.get("design") == "within" else 1
    return conditions * int(max(order.job.params.get("max_per_participant") or 1 for order in orders))


def _mark(text: str, length: int) -> str:
    return salted_hmac("prolific", text, algorithm="sha256").hexdigest()[:length]
