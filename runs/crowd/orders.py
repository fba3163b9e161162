"""What runs want from jobs: opening and closing orders, and counting answers towards them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.dispatch import Signal

from runs import services
from runs.crowd import studies
from runs.crowd.models import Job, Order
from runs.models import Source
from runs.sql import execute_many, query, query_in
from workflows.errors import BlockError
from workflows.values import digest

UNITS_PER_COMMIT = 2000

# Sent with `order` and `missing` inside the transaction that opens places. A receiver refuses by raising BlockError.
order_opening = Signal()

_RECOUNT_WANTED = (
    "UPDATE crowd_unit SET wanted = ("
    "  SELECT COALESCE(MAX(wish.votes), 0) FROM crowd_demand demand"
    "  JOIN crowd_order wish ON wish.id = demand.order_id WHERE demand.unit_id = crowd_unit.id AND wish.is_open"
    ") WHERE id IN ({})"
)
_UNITS_OF_ORDER = "SELECT unit_id FROM crowd_demand WHERE order_id = %s"


def position_of(name: str) -> int:
    return int(digest(name.encode())[:13], 16)


def open_order(order: Order, *, items: int) -> None:
    """Open it, or count it afresh after its votes have changed. Call this in a transaction."""
    sql = f"SELECT COALESCE(SUM(MIN(answered, %s)), 0) FROM crowd_unit WHERE id IN ({_UNITS_OF_ORDER})"
    [(have,)] = query(sql, order.votes, order.pk)
    order.is_open, order.total = True, items * order.votes
    order.excluded = max(order.excluded, order.collected - have)
    order.reused = have - order.collected + order.excluded
    order_opening.send(None, order=order, missing=order.missing)
    order.save()
    query(_RECOUNT_WANTED.format(_UNITS_OF_ORDER), order.pk)
    studies.touch(order.job.study_id)
    use_spare_answers(order.job, restored=True)
    announce(order.job)


@transaction.atomic
def close_order(order: Order, *, complete: bool) -> None:
    """A complete order is never opened again, and its block goes on with the answers that there are."""
    order.refresh_from_db()
    if order.is_open:
        order.is_open, order.is_complete = False, complete
        order.save(update_fields=["is_open", "is_complete"])
        if order.missing:
            query(_RECOUNT_WANTED.format(_UNITS_OF_ORDER), order.pk)
        studies.touch(order.job.study_id)
        if complete:
            services.wake_block(run_id=order.run_id, label=order.label)


def close_stopped(*, run_id: int, labels: set[str], **_: Any) -> None:
    for order in Order.objects.filter(run_id=run_id, is_open=True):
        if order.label in labels:
            close_order(order, complete=False)


def count_answers(unit_ids: Sequence[int], *, restored: bool = False) -> None:
    """Each unit has one more answer. The oldest order that needs it has bought it; any others reuse it."""
    execute_many("UPDATE crowd_unit SET answered = answered + 1 WHERE id = %s", [(unit_id,) for unit_id in unit_ids])
    bought: set[int] = set()
    collected: Counter[int] = Counter()
    reused: Counter[int] = Counter()
    for unit_id, order_id in _orders_needing(unit_ids):
        (reused if restored or unit_id in bought else collected)[order_id] += 1
        bought.add(unit_id)
    if restored:  # nobody was asked for these: they make up for what the order had lost, or else are reused
        sql = (
            "UPDATE crowd_order SET reused = reused + MAX(%s - excluded, 0), excluded = MAX(excluded - %s, 0)"
            " WHERE id = %s"
        )
        execute_many(sql, [(count, count, order_id) for order_id, count in reused.items()])
    else:
        sql = "UPDATE crowd_order SET collected = collected + %s, reused = reused + %s WHERE id = %s"
        execute_many(sql, [(collected[order_id], reused[order_id], order_id) for order_id in collected | reused])


def discount_answers(unit_ids: Sequence[int]) -> None:
    """Each unit has lost an answer. Its place opens again, unless every order for it is full or closed."""
    lost = Counter(order_id for _, order_id in _orders_needing(unit_ids))
    for order in Order.objects.filter(pk__in=lost):
        try:
            order_opening.send(None, order=order, missing=order.missing + lost[order.pk])
        except BlockError:  # it may not buy them again, so it goes on with what it has
            close_order(order, complete=True)
    execute_many("UPDATE crowd_order SET excluded = excluded + %s WHERE id = %s", [(n, pk) for pk, n in lost.items()])
    sql = "UPDATE crowd_unit SET answered = answered - 1, taken = taken - 1 WHERE id = %s"
    execute_many(sql, [(unit_id,) for unit_id in unit_ids])
    list(query_in(_RECOUNT_WANTED, among=unit_ids))


def take_place(unit_id: int) -> bool:
    return bool(query("UPDATE crowd_unit SET taken = taken + 1 WHERE id = %s AND taken < wanted RETURNING id", unit_id))


def use_spare_answers(job: Job, *, restored: bool = False) -> None:
    """An answer that is already here fills a free place before anybody is asked."""
    sql = (
        "SELECT answer.id, unit_id FROM crowd_answer answer JOIN crowd_unit unit ON unit.id = unit_id"
        " WHERE answer.job_id = %s AND status = 'spare' AND taken < wanted ORDER BY answer.id"
    )
    for answer_id, unit_id in query(sql, job.pk):
        if take_place(unit_id):
            query("UPDATE crowd_answer SET status = 'counted' WHERE id = %s", answer_id)
            count_answers([unit_id], restored=restored)


def announce(job: Job, *, only_if_full: bool = False) -> None:
    """Show each open order's progress on its run, and complete any that is full."""
    sql = "SELECT id, run_id, label, total, collected, reused, excluded FROM crowd_order WHERE job_id = %s AND is_open"
    for pk, run_id, label, total, collected, reused, excluded in query(sql, job.pk):
        order = Order(pk, job.pk, run_id, label, total=total, collected=collected, reused=reused, excluded=excluded)
        if not (only_if_full and order.missing):
            show_progress(order, job)
        if not order.missing:
            close_order(order, complete=True)


def show_progress(order: Order, job: Job) -> None:
    progress = {
        "done": order.total - order.missing,
        "total": order.total,
        "answers_collected": order.collected,
        "answers_reused": order.reused,
        "answers_missing": order.missing,
        "answers_excluded": order.excluded,
        "study": job.study_id,
        "link": job.study.link if job.source == Source.LIVE else None,
    }
    services.report_progress(run_id=order.run_id, label=order.label, progress=progress)


def _orders_needing(unit_ids: Sequence[int]) -> list[tuple[int, int]]:
    sql = (
        "SELECT unit.id, wish.id FROM crowd_unit unit JOIN crowd_demand demand ON demand.unit_id = unit.id"
        " JOIN crowd_order wish ON wish.id = demand.order_id"
        " WHERE wish.is_open AND unit.answered <= wish.votes AND unit.id IN ({})"
    )
    return sorted(query_in(sql, among=unit_ids))
