"""What runs want from jobs: placing an order, counting answers towards it, and reading them out."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import Count
from django.dispatch import Signal

from runs import services
from runs.crowd.models import Job, Order
from runs.crowd.params import DoParams
from runs.crowd.subjects import Subject, Subjects
from runs.models import Run, Source
from runs.sql import execute_many, from_json, query, query_in, to_json
from workflows.errors import BlockError
from workflows.values import Row, digest

T = TypeVar("T")

UNITS_PER_COMMIT = 2000

# Sent with `order` and `missing` inside the transaction that opens places. A receiver refuses by raising BlockError.
order_opening = Signal()


def position_of(name: str) -> int:
    return int(digest(name.encode())[:13], 16)


def place_order(*, run: Run, label: str, block_uid: str, params: DoParams, subjects: Subjects, afresh: bool) -> Order:
    """Open places for the answers that the job lacks. Repeating it, after a crash or for a retry, adds nothing."""
    with transaction.atomic():
        order = run.orders.filter(label=label).first() or Order.objects.create(
            job=_job_for(run, block_uid, params, afresh), run=run, label=label, votes=params.votes_per_item
        )
    if order.is_open:
        return order
    for batch in batches(subjects, UNITS_PER_COMMIT):
        units = [(order.job_id, s.key, to_json(s.shown), position_of(f"{run.seed} {s.key}")) for s in batch]
        with transaction.atomic():
            execute_many(
                "INSERT INTO crowd_unit (job_id, key, shown, position) VALUES (%s, %s, %s, %s) ON CONFLICT DO NOTHING",
                units,
            )
            execute_many(
                "INSERT INTO crowd_demand (order_id, unit_id) SELECT %s, id FROM crowd_unit"
                " WHERE job_id = %s AND key = %s ON CONFLICT DO NOTHING",
                [(order.pk, order.job_id, subject.key) for subject in batch],
            )
    with transaction.atomic():
        if not services.is_running(run_id=run.pk, label=label):
            raise BlockError("The block was stopped before its job was published.")
        order.refresh_from_db()
        [(have,)] = query(
            "SELECT COALESCE(SUM(MIN(answered, %s)), 0) FROM crowd_unit"
            " WHERE id IN (SELECT unit_id FROM crowd_demand WHERE order_id = %s)",
            order.votes,
            order.pk,
        )
        order.is_open, order.total, order.reused = True, len(subjects) * order.votes, have - order.collected
        order_opening.send(None, order=order, missing=order.missing)
        order.save()
        Job.objects.filter(pk=order.job_id).update(label=label, params=params.model_dump(mode="json"))
        _recount_wanted(order)
        use_spare_answers(order.job)
        announce(order.job)
    order.refresh_from_db()
    return order


@transaction.atomic
def close_order(order: Order) -> None:
    order.refresh_from_db()
    order.is_open = False
    order.save(update_fields=["is_open"])
    if order.missing:
        _recount_wanted(order)
    order.demands.all().delete()


def close_stopped(*, run_id: int, labels: set[str], **_: Any) -> None:
    for order in Order.objects.filter(run_id=run_id, label__in=labels):
        close_order(order)


def is_open(job: Job) -> bool:
    return bool(query("SELECT 1 FROM crowd_order WHERE job_id = %s AND is_open AND collected + reused < total", job.pk))


def count_answers(unit_ids: list[int]) -> None:
    """Each unit has one more answer. The oldest order that needs it has bought it; any others reuse it."""
    execute_many("UPDATE crowd_unit SET answered = answered + 1 WHERE id = %s", [(unit_id,) for unit_id in unit_ids])
    needs = query_in(
        "SELECT unit.id, wish.id FROM crowd_unit unit JOIN crowd_demand demand ON demand.unit_id = unit.id"
        " JOIN crowd_order wish ON wish.id = demand.order_id"
        " WHERE wish.is_open AND unit.answered <= wish.votes AND unit.id IN ({})",
        among=unit_ids,
    )
    bought: set[int] = set()
    collected: Counter[int] = Counter()
    reused: Counter[int] = Counter()
    for unit_id, order_id in sorted(needs):
        (reused if unit_id in bought else collected)[order_id] += 1
        bought.add(unit_id)
    execute_many(
        "UPDATE crowd_order SET collected = collected + %s, reused = reused + %s WHERE id = %s",
        [(collected[order_id], reused[order_id], order_id) for order_id in collected | reused],
    )


def take_place(unit_id: int) -> bool:
    return bool(query("UPDATE crowd_unit SET taken = taken + 1 WHERE id = %s AND taken < wanted RETURNING id", unit_id))


def use_spare_answers(job: Job) -> None:
    """An answer that is already here fills a free place before anybody is asked."""
    for answer_id, unit_id in query("SELECT id, unit_id FROM crowd_answer WHERE job_id = %s AND spare", job.pk):
        if take_place(unit_id):
            query("UPDATE crowd_answer SET spare = FALSE WHERE id = %s", answer_id)
            count_answers([unit_id])


def announce(job: Job) -> None:
    """Show each open order's progress on its run, and wake the block of one that is full."""
    sql = "SELECT run_id, label, total, collected, reused FROM crowd_order WHERE job_id = %s AND is_open"
    for run_id, label, total, collected, reused in query(sql, job.pk):
        progress = {
            "done": collected + reused,
            "total": total,
            "answers_collected": collected,
            "answers_reused": reused,
            "answers_missing": total - collected - reused,
            "link": job.get_absolute_url() if job.source == Source.LIVE else None,
        }
        services.report_progress(run_id=run_id, label=label, progress=progress, wake=collected + reused == total)


def with_unit_ids(job_id: int, subjects: Iterable[Subject]) -> Iterator[dict[int, Subject]]:
    for batch in batches(subjects, UNITS_PER_COMMIT):
        sql = "SELECT key, id FROM crowd_unit WHERE job_id = %s AND key IN ({})"
        ids = dict(query_in(sql, job_id, among=(subject.key for subject in batch)))
        yield {ids[subject.key]: subject for subject in batch}


def answer_rows(order: Order, params: DoParams, subjects: Subjects) -> Iterator[Row]:
    """One row for each answer: the items in their order, each with its earliest answers."""
    condition = {"experimental_group": params.group, "condition": order.label} if params.group else {}
    for units in with_unit_ids(order.job_id, subjects):
        answers = defaultdict(list)
        for unit_id, *answer in query_in(
            "SELECT unit_id, person.name, seconds, responses FROM crowd_answer answer"
            " JOIN crowd_participant person ON person.id = participant_id"
            " WHERE NOT spare AND unit_id IN ({}) ORDER BY answer.id",
            among=units,
        ):
            answers[unit_id].append(answer)
        for unit_id, subject in units.items():
            carried = subjects.carried(subject)
            for worker, seconds, responses in answers[unit_id][: order.votes]:
                yield {**carried, "worker": worker, "seconds": seconds, **condition, **from_json(responses)}


def batches(things: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(things)
    while batch := list(islice(remaining, size)):
        yield batch


def _job_for(run: Run, block_uid: str, params: DoParams, afresh: bool) -> Job:
    identity = {"block_uid": block_uid, "design_hash": params.design_hash(), "source": run.source_key}
    jobs = [] if afresh else list(run.workflow.jobs.filter(**identity))
    if len(jobs) > 1:  # runs with `cache: false` have made further ones
        jobs = list(run.workflow.jobs.filter(**identity).annotate(size=Count("answers")).order_by("-size", "pk")[:1])
    if jobs:
        return jobs[0]
    token = secrets.token_hex(12)
    return run.workflow.jobs.create(**identity, token=token, group=params.group, params=params.model_dump(mode="json"))


def _recount_wanted(order: Order) -> None:
    query(
        "UPDATE crowd_unit SET wanted = ("
        "  SELECT COALESCE(MAX(wish.votes), 0) FROM crowd_demand demand"
        "  JOIN crowd_order wish ON wish.id = demand.order_id WHERE demand.unit_id = crowd_unit.id AND wish.is_open"
        ") WHERE id IN (SELECT unit_id FROM crowd_demand WHERE order_id = %s)",
        order.pk,
    )
