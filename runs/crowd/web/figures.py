"""How a study is going. It reads counters and the latest pages, never every answer, and takes no write lock."""

import statistics
from collections import Counter, defaultdict
from typing import Any

from django.db import models
from django.db.models import Count, ExpressionWrapper, Q, Sum

from runs import clock
from runs.crowd.models import Order, Participation, Study
from runs.crowd.participation import admission, assignment
from runs.crowd.participation.admission import quota_answers
from runs.crowd.participation.studies import Setup, current_setup
from runs.crowd.web import people
from runs.crowd.web.people import Standing
from runs.models import Source
from runs.money.amounts import Money, spell
from runs.money.models import Reservation
from runs.sql import from_json, query

TIMED_PAGES = 1000
PACE_ANSWERS = 500
PACE_SECONDS = 1800
QUOTA_ANSWERS = 50  # shown for a quota on every answer, the most used first


class Door(models.TextChoices):
    OPEN = "open", "People who open the link can begin."
    PAUSED = "paused", "No pages are handed out. Those that people have open can still be sent."
    OUTSIDE_WINDOW = "outside_window", "It is outside the study's time windows, so people are asked to come back."
    UNPUBLISHED = "unpublished", "Not all conditions are published yet. It opens when they are."
    FULL = "full", "Every place is answered or on somebody's open page."
    CLOSED = "closed", "No run is taking answers."
    REHEARSAL = "rehearsal", "A rehearsal has no link."


def figures_of(study: Study) -> dict[str, Any]:
    setup, labels = current_setup(study.pk), people.condition_labels(study)
    shown = Order.objects.filter(Q(is_open=True) | Q(run=study.run_id), job__study=study)
    orders = list(shown.select_related("job").order_by("-run_id", "label"))
    run_id = max(setup.open_runs, default=study.run_id)
    current = [order for order in orders if order.run_id == run_id]
    door = door_of(setup, current)
    waits = [seconds_left(order) for order in current if order.is_open]
    is_moving = waits and door in (Door.OPEN, Door.FULL, Door.REHEARSAL)
    return {
        "door": door.value,
        "door_reason": door.label,
        "access": setup.rules.access,
        "done": sum(order.total - order.missing for order in current),
        "total": sum(order.total for order in current),
        "seconds_left": max(filter(None, waits), default=0) if is_moving and None not in waits else None,
        "orders": [_order_figures(order) for order in orders],
        "visits": study.visits,
        **_head_counts(setup, labels),
        "quotas": _quotas(setup, labels),
    }


def door_of(setup: Setup, orders: list[Order]) -> Door:
    """What a newcomer would find."""
    if setup.study.source != Source.LIVE:
        return Door.REHEARSAL
    if not setup.open_jobs:
        return Door.FULL if orders and not any(order.missing for order in orders) else Door.CLOSED
    if setup.study.is_paused:
        return Door.PAUSED
    if not setup.rules.is_in_window(clock.now()):
        return Door.OUTSIDE_WINDOW
    if not admission.all_conditions_are_published(setup):
        return Door.UNPUBLISHED
    return Door.OPEN if any(map(_has_room, setup.open_jobs.values())) else Door.FULL


def _has_room(job_id: int) -> bool:
    """An expired page's places count, though only the next arrival frees them."""
    return bool(
        assignment.has_unit_with_room(job_id)
        or query(
            "SELECT 1 FROM crowd_page WHERE job_id = %s AND state = 'open' AND expires_at < %s AND held <> '[]'"
            " LIMIT 1",
            *(job_id, clock.now()),
        )
    )


def seconds_left(order: Order) -> float | None:
    """At the pace of the latest answers. None until there have been two recent pages."""
    now = clock.now()
    sql = "SELECT submitted_at, status FROM crowd_answer WHERE job_id = %s ORDER BY id DESC LIMIT %s"
    recent = [
        at for at, status in query(sql, order.job_id, PACE_ANSWERS) if status == "counted" and at > now - PACE_SECONDS
    ]
    start = min(recent, default=now)
    since = sum(at > start for at in recent)
    return order.missing * (now - start) / since if since else None


def _order_figures(order: Order) -> dict[str, Any]:
    job = order.job
    sql = (
        "SELECT seconds FROM crowd_page WHERE job_id = %s AND state = 'submitted' AND stage = 'work'"
        " AND seconds IS NOT NULL ORDER BY id DESC LIMIT %s"
    )
    times = [seconds for (seconds,) in query(sql, job.pk, TIMED_PAGES)]
    quartiles = statistics.quantiles(times, method="inclusive") if len(times) > 1 else times * 3 or [None] * 3
    kept = Q(excluded_for="")
    sums = job.enrolments.aggregate(
        seen=Sum("gold_seen", default=0),
        right=Sum("gold_right", default=0),
        seen_kept=Sum("gold_seen", filter=kept, default=0),
        right_kept=Sum("gold_right", filter=kept, default=0),
    )
    return {
        "id": order.pk,
        "run": order.run_id,
        "label": order.label,
        "done": order.total - order.missing,
        **{name: getattr(order, name) for name in ("is_open", "is_complete", "votes", "total", "missing")},
        **{name: getattr(order, name) for name in ("collected", "reused", "excluded")},
        "least_votes": order.least_votes,
        **_savings(order),
        "max_per_participant": job.params.get("max_per_participant"),
        "pages_timed": len(times),
        **dict(zip(("page_seconds_q1", "page_seconds_median", "page_seconds_q3"), quartiles, strict=True)),
        **{f"gold_{name}": count for name, count in sums.items()},
    }


def _savings(order: Order) -> dict[str, Any]:
    """Against the most votes for every item. Money is reckoned at what the order has paid for an answer so far."""
    saved = order.items * order.votes - order.total if order.least_votes else 0
    paid = Reservation.objects.filter(run_id=order.run_id, label=order.label, spent__gt=0)
    sums = list(paid.values_list("currency").annotate(total=Sum("spent"))) if saved and order.collected else []
    money = [Money(spent * saved // order.collected, currency) for currency, spent in sums]
    return {"votes_saved": saved, "money_saved": spell(money) if money else None}


def _head_counts(setup: Setup, labels: dict[str, str]) -> dict[str, Any]:
    study = setup.study
    marks = {
        "admitted": Q(status=Participation.Status.ADMITTED),
        "worked": people.enrolled(study, pages__gt=0),
        "given_code": ~Q(code=""),
        "counted": Q(holds_until__gt=clock.now()),
    }
    kinds = people.with_standing(study).annotate(
        **{name: ExpressionWrapper(mark, models.BooleanField()) for name, mark in marks.items()}
    )
    everyone: Counter[str] = Counter()
    arms: dict[str, Counter[str]] = defaultdict(Counter, {arm: Counter() for arm in admission.arms_of(setup)})
    for kind in kinds.values("conditions", "standing", *marks).annotate(count=Count("pk")):
        kind["admitted"] |= kind["worked"]  # somebody who has worked may since have been judged again
        counts = dict.fromkeys(["began", kind["standing"], *(name for name in marks if kind[name])], kind["count"])
        everyone.update(counts)
        arms[kind["conditions"]].update(counts)
    return {
        "funnel": {name: everyone[name] for name in ("began", "admitted", "worked", "given_code")},
        "standings": {name: everyone[name] for name in Standing.values},
        "balance": [
            {
                "conditions": people.labels_of(arm, labels),
                "began": counts["began"],
                "counted": counts["counted"],
                "standings": {name: counts[name] for name in Standing.values},
            }
            for arm, counts in arms.items()
        ],
    }


def _quotas(setup: Setup, labels: dict[str, str]) -> list[dict[str, Any]]:
    """Each holds in each condition. Within subjects, everybody is in all of them."""
    if not setup.rules.quotas:
        return []
    sql = (
        "SELECT conditions, attributes, COUNT(*) FROM crowd_participation"
        " WHERE study_id = %s AND status = 'admitted' AND holds_until > %s GROUP BY 1, 2"
    )
    holders = [(arm.split(), from_json(text), count) for arm, text, count in query(sql, setup.study.pk, clock.now())]
    options = {question.name: getattr(question, "options", ()) for question in setup.rules.questions}
    rows = []
    for quota in setup.rules.quotas:
        used: dict[str, Counter[str]] = defaultdict(
            Counter, {each.value: Counter() for each in options[quota.question]}
        )
        for arm, attributes, count in holders:
            for answer in quota_answers(attributes.get(quota.question)):
                used[answer].update(dict.fromkeys(arm, count))
        most_used = sorted(used, key=lambda answer: -used[answer].total())[:QUOTA_ANSWERS]
        rows += [
            {
                "question": quota.question,
                "answer": answer,
                "max": quota.max,
                "used": [{"condition": labels[uid], "count": used[answer][uid]} for uid in setup.study.conditions],
            }
            for answer in ([quota.answer] if quota.answer else most_used)
        ]
    return rows
