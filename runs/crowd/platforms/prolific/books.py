"""A listing's money: what is set aside for it, and keeping the ledger equal to Prolific's own totals."""

from django.db import transaction
from django.db.models import Sum

from runs import clock
from runs.crowd.platforms.prolific.client import FEE_SAMPLE
from runs.crowd.platforms.prolific.models import UNREWARDED, Bonus, Listing, Purchase, Submission
from runs.money.ledger import Kind, release, reserve, spend
from runs.money.models import Reservation
from runs.sql import update

LAG_SECONDS = 3600  # that Prolific's totals are given to catch up with its submissions


def cover(listing: Listing, purchase: Purchase, *, only_less: bool = False) -> None:
    """Sets its reservation to all that it has cost and can still cost. May raise OverBudget, unless `only_less`."""
    theirs = purchase.submissions
    places = theirs.exclude(status__in=UNREWARDED).count() if listing.is_down else purchase.places
    approved = theirs.filter(is_booked=True).count()
    bonuses = Bonus.objects.filter(submission__purchase=purchase).exclude(state=Bonus.State.DROPPED)
    amount = (
        max(places - approved, 0) * listing.place_cost
        + approved * listing.with_fees(listing.reward)
        + (bonuses.aggregate(sum=Sum("cost"))["sum"] or 0)
    )
    if not only_less or Reservation.objects.filter(key=purchase.key, amount__gt=amount).exists():
        reserve(key=purchase.key, run=purchase.order.run, label=purchase.order.label, amount=listing.money(amount))


def book_pay(listing: Listing, submission: Submission, kind: str, amount: int, *, key: str, note: str = "") -> None:
    """Call this in the transaction that notes the payment."""
    purchase = Purchase.objects.get(pk=submission.purchase_id or 0)
    money, worker = listing.money(amount), submission.worker
    spend(key=f"prolific {key}", reservation=purchase.key, kind=kind, amount=money, participant=worker, note=note)
    update(purchase, paid=purchase.paid + amount)


def paid_in_bonuses(listing: Listing) -> int:
    paid = Bonus.objects.filter(submission__listing=listing, state=Bonus.State.PAID)
    return paid.aggregate(sum=Sum("amount"))["sum"] or 0


@transaction.atomic
def match_totals(listing: Listing, cost: dict[str, int], *, is_quiet: bool) -> None:
    """Books fees and tax as Prolific states them. Once nothing is owed, books any other difference and releases."""
    listing.refresh_from_db(fields=["booked"])
    purchases = list(listing.purchases.select_related("order__run").order_by("pk"))
    for kind in (Kind.FEE, Kind.TAX):
        _book_total(listing, purchases, kind, cost[kind])
    update_fields = ["booked", "quiet_since"]
    listing.quiet_since = (listing.quiet_since or clock.now()) if is_quiet else None
    unexplained = cost["reward"] + cost["bonus"] - sum(purchase.paid for purchase in purchases)
    is_final = listing.quiet_since and (unexplained >= 0 or clock.now() > listing.quiet_since + LAG_SECONDS)
    if is_final:
        _book_total(listing, purchases, Kind.ADJUSTMENT, unexplained)
    for purchase in purchases:
        if is_final:
            release(purchase.key)
        elif listing.is_down:
            cover(listing, purchase, only_less=True)
    listing.booked["is_final"] = bool(is_final)
    listing.save(update_fields=update_fields)


def _book_total(listing: Listing, purchases: list[Purchase], kind: Kind, total: int) -> None:
    """Prolific gives one total for the study. What is new of it is shared by the fees that each purchase awaits."""
    if not (left := total - listing.booked.get(kind.value, 0)):
        return
    listing.booked |= {kind.value: total, "entries": listing.booked.get("entries", 0) + 1}
    weights = [max(each.paid * (listing.markup - FEE_SAMPLE) // FEE_SAMPLE - each.charged, 0) for each in purchases]
    if not any(weights):
        weights = [each.paid + each.places + 1 for each in purchases]
    for index, purchase in enumerate(purchases):
        if not (part := weights[index] and left * weights[index] // sum(weights[index:])):
            continue
        left -= part
        is_correction = part < 0 or kind == Kind.ADJUSTMENT
        spend(
            key=f"{purchase.key} total {listing.booked['entries']}",
            reservation=purchase.key,
            kind=Kind.ADJUSTMENT if is_correction else kind,
            amount=listing.money(part),
            note="To match Prolific's total for the study." if is_correction else "",
        )
        if kind != Kind.ADJUSTMENT:
            update(purchase, charged=purchase.charged + part)
