"""What an order's requests cost. The sum is kept exactly, and the ledger follows it, rounded up once.

Call these functions inside a transaction, and save the tally after `charge` and `extend`.
"""

import secrets
from collections.abc import Sequence
from decimal import Decimal
from itertools import accumulate
from typing import Any

from django.db.models import QuerySet

from runs import clock
from runs.crowd.models import Order
from runs.crowd.platforms.model.models import Tally
from runs.money import ledger
from runs.money.ledger import Kind, Money
from runs.sql import query
from workflows.errors import BlockError

ALIVE_SECONDS = 30


def begin_turn(order: Order, *, system: str, currency: str) -> Tally | None:
    """None while another run is asking for the same job, whose answers this one will reuse."""
    asking = Tally.objects.filter(order__job=order.job_id, alive_until__gt=clock.now()).exclude(order=order)
    if asking.exclude(order__is_open=False, order__is_complete=False).exists():  # a stopped one awaits no reply
        return None
    tally, _ = Tally.objects.get_or_create(order=order, defaults={"system": system})
    tally.order = order
    if currency and tally.currency not in ("", currency):
        raise BlockError(f"The connection's prices were in {tally.currency} when this run began. Start another run.")
    end_turn(tally)  # that of a process which was lost
    tally.currency = tally.currency or currency
    tally.turn, tally.alive_until = secrets.token_hex(8), clock.now() + ALIVE_SECONDS
    tally.save()
    return tally


def is_still_asking(tally: Tally) -> bool:
    return bool(query("SELECT 1 FROM model_tally WHERE id = %s AND turn = %s", tally.pk, tally.turn))


def end_turn(tally: Tally) -> None:
    """A request whose reply was never read may have been charged for, so its worst case is booked."""
    charge(tally, known=Decimal(0), assumed=Decimal(tally.at_risk))
    tally.at_risk, tally.turn, tally.alive_until = "0", "", None
    tally.save()
    if tally.currency:
        ledger.release(_key(tally))


def lost_turns() -> QuerySet[Tally]:
    return Tally.objects.filter(alive_until__lt=clock.now())


def bring_forward(*, now: float, **_: Any) -> None:
    """A server that still wants a pause asks for it again."""
    clock.no_later_than(now + ALIVE_SECONDS, Tally.objects.all(), "alive_until")
    clock.no_later_than(now, Tally.objects.all(), "not_before")


def charge(tally: Tally, *, known: Decimal, assumed: Decimal) -> None:
    if not (known or assumed):
        return
    before = Decimal(tally.cost)
    tally.cost, tally.assumed = f"{before + known + assumed:f}", f"{Decimal(tally.assumed) + assumed:f}"
    billed, due = (Money.at_least(amount, tally.currency) for amount in (before, Decimal(tally.cost)))
    if billed < due:
        note = "With the worst case of requests for which no count of tokens came back." if assumed else ""
        key = _key(tally)
        ledger.spend(key=f"{key} to {due.minor}", reservation=key, kind=Kind.TOKENS, amount=due - billed, note=note)


class Cover:
    """A turn's reservation. It grows ahead of need where there is room, since each change costs several queries."""

    def __init__(self, tally: Tally) -> None:
        self._tally, self._reserved = tally, Decimal(0)

    def extend(self, in_flight: Decimal, further: Sequence[Decimal]) -> int:
        """To the worst cases of as many further requests as fit. Gives their number."""
        tally, count = self._tally, len(further)
        held, wanted = Decimal(tally.cost) + in_flight, sum(further)
        if wanted and held + wanted > self._reserved:
            ample = held + 2 * wanted + in_flight
            room = ledger.room_for(**_reservation(tally, ample)).major
            count = sum(held + total <= room for total in accumulate(further))
            if count:
                self._reserved = room if room >= ample else held + sum(further[:count])
                ledger.reserve(**_reservation(tally, self._reserved))
        tally.at_risk = f"{in_flight + sum(further[:count]):f}"
        return count


def demand(tally: Tally, worst_cost: Decimal) -> None:
    """Raises OverBudget unless there is room for one more request."""
    ledger.reserve(**_reservation(tally, Decimal(tally.cost) + worst_cost))


def _key(tally: Tally) -> str:
    return f"model tally {tally.pk}"


def _reservation(tally: Tally, total: Decimal) -> dict[str, Any]:
    order = tally.order
    return {"key": _key(tally), "run": order.run, "label": order.label, "amount": Money.at_least(total, tally.currency)}
