"""Keeping each unit's `wanted` at the most that an open order asks of it.

A large order is recounted a slice at a time, so that opening or closing it keeps nobody's answer waiting. Its
`recount_after` says how far that has got, and the supervisor's errand carries on with whatever a process leaves.
"""

from collections.abc import Iterable

from django.db.models import QuerySet

from runs.crowd.models import Order
from runs.sql import query, query_in, update
from workflows.removal import short_transaction

UNITS_PER_SLICE = 2000

_RECOUNT = (
    "UPDATE crowd_unit SET wanted = ("
    "  SELECT COALESCE(MAX(COALESCE(demand.votes, wish.votes)), 0) FROM crowd_demand demand"
    "  JOIN crowd_order wish ON wish.id = demand.order_id WHERE demand.unit_id = crowd_unit.id AND wish.is_open"
    ") WHERE id IN ({})"
)


def recount_units(unit_ids: Iterable[int]) -> None:
    list(query_in(_RECOUNT, among=unit_ids))


def begin_recount(order: Order) -> None:
    """In the transaction that has opened, extended or closed the order. A small one is done at once."""
    if order.is_open:
        # Or this order's participants would be handed places that a closed one has yet to give up.
        for closed in unfinished().filter(job_id=order.job_id, is_open=False):
            finish_recount(closed)
        query(_RECOUNT.format("SELECT unit_id FROM crowd_answer WHERE job_id = %s AND status = 'spare'"), order.job_id)
    _recount_slice(order, after=0)
    if not order.is_open and Order.objects.filter(job_id=order.job_id, is_open=True).exists():
        finish_recount(order)  # for the same reason


def finish_recount(order: Order) -> None:
    while unfinished().filter(pk=order.pk).exists():
        _continue(order)
    order.recount_after = None


def unfinished() -> QuerySet[Order]:
    return Order.objects.filter(recount_after__isnull=False)


def _continue(order: Order) -> None:
    with short_transaction():
        if (after := unfinished().filter(pk=order.pk).values_list("recount_after", flat=True).first()) is not None:
            _recount_slice(order, after=after)


def _recount_slice(order: Order, *, after: int) -> None:
    sql = "SELECT id, unit_id FROM crowd_demand WHERE order_id = %s AND id > %s ORDER BY id LIMIT %s"
    demands = query(sql, order.pk, after, UNITS_PER_SLICE)
    recount_units(unit_id for _, unit_id in demands)
    update(order, recount_after=demands[-1][0] if len(demands) == UNITS_PER_SLICE else None)
