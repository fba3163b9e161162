"""Reserving and spending. A block reserves before it commits to a cost, and writes down what was really charged.

Each call is one short transaction, or part of the caller's. Keys are unique across the site and are kept for good,
so they must not hold an outside platform's id for a person.
"""

from django.db import transaction

from runs.models import Run
from runs.money import accounts, shortfalls
from runs.money.amounts import Money
from runs.money.models import Entry, Kind, Reservation, Shortfall
from runs.money.shortfalls import OverBudget

__all__ = ["Kind", "Money", "OverBudget", "release", "reserve", "room_for", "spend"]


@transaction.atomic
def reserve(*, key: str, run: Run, label: str, amount: Money) -> Reservation:
    """Sets the reservation to `amount` in all, what has been spent of it included, so a repeat adds nothing.

    Raises OverBudget where that would pass the budget of the topmost run, its schedule or its project.
    """
    if run.is_rehearsal or amount.minor < 0:
        raise ValueError("Only a live run reserves money, and never less than nothing.")
    reservation = accounts.reservation_for(key, run, label, amount.currency)
    if lacks := accounts.lacks(reservation, amount.minor):
        raise OverBudget(key, run, label, amount, lacks)
    if reservation.pk is None:
        accounts.open_accounts(reservation)
    elif reservation.amount == amount.minor:
        return reservation
    Shortfall.objects.filter(key=key, amount__lte=amount.minor).delete()
    _store(reservation, amount=amount.minor, spent=reservation.spent)
    return reservation


def room_for(*, key: str, run: Run, label: str, amount: Money) -> Money:
    """The most that `reserve` would grant now, up to `amount`. Ask in the transaction that reserves it."""
    reservation = accounts.reservation_for(key, run, label, amount.currency)
    excess = [lack.needed.minor - lack.budget.minor for lack in accounts.lacks(reservation, amount.minor)]
    granted = max(amount.minor - max(excess, default=0), reservation.amount, reservation.spent)
    return Money(min(granted, amount.minor), amount.currency)


@transaction.atomic
def release(key: str) -> None:
    """Gives back what is unspent. Call it only when nothing more can be owed, which may be after the run has ended."""
    if (reservation := Reservation.objects.filter(key=key).first()) and reservation.held:
        _store(reservation, amount=reservation.spent, spent=reservation.spent)
    Shortfall.objects.filter(key=key, run__ended_at__isnull=False).delete()


@transaction.atomic
def spend(*, key: str, reservation: str, kind: str, amount: Money, participant: str = "", note: str = "") -> Entry:
    """Appends an entry, drawn from the reservation with that key. Repeating `key` gives the first entry back.

    The money has gone already, so this never refuses: a charge above the reservation counts against the budgets too.
    """
    if entry := Entry.objects.filter(key=key).first():
        return entry
    source = Reservation.objects.get(key=reservation)
    if amount.currency != source.currency:
        raise ValueError(f"{amount} cannot be drawn from a reservation in {source.currency}.")
    kind = Kind(kind).value
    entry = source.entries.create(
        key=key,
        project_id=source.project_id,
        run_id=source.run_id,
        root_id=source.root_id,
        label=source.label,
        participant=participant,
        kind=kind,
        amount=amount.minor,
        currency=amount.currency,
        note=note[:300],
    )
    source.by_kind[kind] = source.by_kind.get(kind, 0) + amount.minor
    spent = source.spent + amount.minor
    # A refund to a reservation that has nothing left does not open it again.
    _store(source, amount=source.amount if source.held else min(source.amount, spent), spent=spent)
    return entry


def _store(reservation: Reservation, *, amount: int, spent: int) -> None:
    was_committed = reservation.held + reservation.spent
    accounts.store(reservation, amount=amount, spent=spent)
    if reservation.held + reservation.spent < was_committed:
        shortfalls.wake_those_that_fit(reservation.project_id)
