"""What runs want from jobs: opening and closing orders, and counting answers towards them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from django.db import transaction
from django.dispatch import Signal

from runs import services
from runs.crowd.jobs.wanted import begin_recount, recount_units
from runs.crowd.models import Job, Order
from runs.crowd.participation import studies
from runs.models import Source
from runs.sql import execute_many, fetch_all, query, query_in, update
from workflows.errors import BlockError
from workflows.values import digest

UNITS_PER_COMMIT = 2000

# Sent with `order` and `missing` inside the transaction that opens places. A receiver refuses by raising BlockError.
order_opening = Signal()


def position_of(name: str) -> int:
    return int(digest(name.encode())[:13], 16)


def open_order(order: Order) -> None:
    """Open it, or count it afresh after its votes have changed. Call this in a transaction, then `finish_recount`."""
    sql = "SELECT COALESCE(SUM(COALESCE(votes, %s)), 0) FROM crowd_demand WHERE order_id = %s"
    [(order.total,)] = query(sql, order.votes, order.pk)
    # From the answers, which are few when a large job is new. The + keeps SQLite from walking the order instead.
    sql = (
        "SELECT COALESCE(SUM(CASE WHEN answered < votes THEN answered ELSE votes END), 0)"
        " FROM (SELECT COALESCE(demand.votes, %s) AS votes, answered FROM crowd_demand demand"
        " JOIN crowd_unit unit ON unit.id = unit_id WHERE +order_id = %s"
        " AND unit_id IN (SELECT unit_id FROM crowd_answer WHERE job_id = %s)) wishes"
    )
    [(have,)] = query(sql, order.votes, order.pk, order.job_id)
    order.is_open = True
    order.excluded = max(order.excluded, order.collected - have)
    order.reused = have - order.collected + order.excluded
    order_opening.send(None, order=order, missing=order.missing)
    order.save()
    begin_recount(order)
    studies.touch(order.job.study_id)
    use_spare_answers(order.job, restored=True)
    announce(order.job)


def change_demands(order: Order, wanted: Mapping[int, int]) -> bool:
    """Sets an adaptive order's votes for these units. A place on somebody's page stays. Call this in a transaction.

    Gives False, and opens no place, where the order may buy no more.
    """
    sql = (
        "SELECT unit.id, demand.votes, answered, taken FROM crowd_demand demand"
        " JOIN crowd_unit unit ON unit.id = unit_id WHERE order_id = %s AND unit_id IN ({})"
    )
    changes = [
        (unit_id, was, max(wanted[unit_id], min(taken, was)), answered)
        for unit_id, was, answered, taken in query_in(sql, order.pk, among=wanted)
    ]
    opened = sum(max(votes - answered, 0) - max(was - answered, 0) for _, was, votes, answered in changes)
    try:
        order_opening.send(None, order=order, missing=order.missing + opened)
        is_granted = True
    except BlockError:
        changes = [
            (unit_id, was, min(votes, max(was, answered)), answered) for unit_id, was, votes, answered in changes
        ]
        is_granted = False
    sql = "UPDATE crowd_demand SET votes = %s WHERE order_id = %s AND unit_id = %s"
    execute_many(sql, [(votes, order.pk, unit_id) for unit_id, _, votes, _ in changes])
    recount_units(wanted)
    update(
        order,
        total=order.total + sum(votes - was for _, was, votes, _ in changes),
        reused=order.reused + sum(min(votes, answered) - min(was, answered) for _, was, votes, answered in changes),
    )
    use_spare_answers(order.job, restored=True)
    order.refresh_from_db()
    return is_granted


@transaction.atomic
def close_order(order: Order, *, complete: bool) -> None:
    """A complete order is never opened again, and its block goes on with the answers that there are."""
    order.refresh_from_db()
    if order.is_open:
        order.is_open, order.is_complete = False, complete
        order.save(update_fields=["is_open", "is_complete"])
        if order.missing:
            begin_recount(order)
        studies.touch(order.job.study_id)
        if complete:
            services.wake_block(run_id=order.run_id, label=order.label)


def close_stopped(*, run_id: int, labels: set[str], **_: Any) -> None:
    for order in Order.objects.filter(run_id=run_id, is_open=True):
        if order.label in labels:
            close_order(order, complete=False)


def close_short(*, run: Any, label: str, **_: Any) -> bool:
    """A person has told a block that is out of budget to go on with what it has."""
    if order := run.orders.filter(label=label, is_open=True).first():
        close_order(order, complete=True)
    return order is not None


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
        made_up = "CASE WHEN excluded < %s THEN excluded ELSE %s END"
        sql = f"UPDATE crowd_order SET reused = reused + %s - {made_up}, excluded = excluded - {made_up} WHERE id = %s"
        execute_many(sql, [(*[count] * 5, order_id) for order_id, count in reused.items()])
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
    recount_units(unit_ids)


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
    """Show each open order's progress on its run, and complete any that is full. An adaptive one is looked at first."""
    for order in fetch_all(Order, "job_id = %s AND is_open ORDER BY id", job.pk):
        if not (only_if_full and order.missing):
            show_progress(order, job)
        if not (order.missing or order.least_votes):
            close_order(order, complete=True)
        elif order.needs_a_look and job.source == Source.LIVE and not (only_if_full and order.missing):
            services.wake_block(run_id=order.run_id, label=order.label)


def show_progress(order: Order, job: Job) -> None:
    link, invitation = studies.current_setup(job.study_id).invitation() if job.study.takes_visitors else (None, "")
    progress = {
        "done": order.total - order.missing,
        "total": order.total,
        "answers_collected": order.collected,
        "answers_reused": order.reused,
        "answers_missing": order.missing,
        "answers_excluded": order.excluded,
        "study": job.study_id,
        "link": link,
        "invitation": invitation,
    }
    services.report_progress(run_id=order.run_id, label=order.label, progress=progress)


def _orders_needing(unit_ids: Sequence[int]) -> list[tuple[int, int]]:
    sql = (
        "SELECT unit.id, wish.id FROM crowd_unit unit JOIN crowd_demand demand ON demand.unit_id = unit.id"
        " JOIN crowd_order wish ON wish.id = demand.order_id"
        " WHERE wish.is_open AND unit.answered <= COALESCE(demand.votes, wish.votes) AND unit.id IN ({})"
    )
    return sorted(query_in(sql, among=unit_ids))
