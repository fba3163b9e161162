"""Experimental control: who may take part, and in which conditions. Call these functions inside a transaction."""

from collections import Counter
from itertools import islice
from random import Random

from django.db import connection

from runs import clock
from runs.crowd.models import Participation
from runs.crowd.participation import assignment
from runs.crowd.participation.studies import Setup
from runs.crowd.rules import Quota
from runs.engine.frozen import load_plan
from runs.engine.states import State
from runs.sql import from_json, query
from workflows.blocks.conditions import Conditions
from workflows.errors import BlockError
from workflows.graph import reachable
from workflows.values import as_text

Status = Participation.Status
FOR_GOOD = 1e18  # the hold of somebody whose answers count


def balanced_orders(conditions: list[str]) -> list[list[str]]:
    """Each condition comes in each position, and straight after each other, equally often (Williams, 1949)."""
    count = len(conditions)
    first = [(step + 1) // 2 if step % 2 else -(step // 2) for step in range(count)]
    orders = [[conditions[(offset + shift) % count] for offset in first] for shift in range(count)]
    return orders + [order[::-1] for order in orders] if count % 2 and count > 1 else orders


def arms_of(setup: Setup) -> list[str]:
    """What an arrival could be given, as in `Participation.conditions`."""
    if setup.rules.design == "within" and len(setup.study.conditions) > 1:
        return [" ".join(order) for order in balanced_orders(list(setup.study.conditions))]
    return list(setup.study.conditions | setup.open_jobs)


def choose_arm(setup: Setup) -> str | None:
    """Blocked randomisation: by lot among the arms that have room and the fewest people.

    Somebody who leaves without answering, is screened out or is excluded stops counting, so the next arrival takes
    their place.
    """
    with_room = {
        uid for uid in setup.open_jobs if assignment.has_free_places(setup.condition(setup.open_jobs[uid]).job)
    }
    every_arm = arms_of(setup)
    arms = [arm for arm in every_arm if with_room.intersection(arm.split())]
    if len(arms) < 2:
        return arms[0] if arms else None
    sql = "SELECT conditions, COUNT(*) FROM crowd_participation WHERE study_id = %s AND holds_until > %s GROUP BY 1"
    sizes = Counter(dict(query(sql, setup.study.pk, clock.now())))
    smallest = min(sizes[arm] for arm in arms)
    Random(f"{setup.study.token} {smallest}").shuffle(every_arm)
    return next(arm for arm in every_arm if arm in arms and sizes[arm] == smallest)


def all_conditions_are_published(setup: Setup) -> bool:
    """Or the first arrivals would all get one condition. A block that follows another of the group is not awaited."""
    run, labels = setup.study.run, set(setup.study.conditions.values())
    if run is None or len(labels) < 2 or run.pk not in setup.open_runs:
        return True
    placed = {order.label for order in run.orders.all() if order.is_open or order.is_complete}
    parents = load_plan(run.graph_id).parents
    awaited = [label for label in labels - placed if labels.isdisjoint(reachable(parents[label], parents))]
    return (
        not awaited
        or not run.steps.filter(label__in=awaited).exclude(state__in=[State.SKIPPED, State.FINISHED]).exists()
    )


def is_kept_out(setup: Setup, participant_id: int) -> bool:
    """Only having seen items counts: somebody who was turned away stays eligible."""
    scope, study = setup.rules.keep_out, setup.study
    if scope == "nobody":
        return False
    seen = query(
        "SELECT job.study_id, job.workflow_id, run_number FROM crowd_enrolment JOIN crowd_job job ON job.id = job_id"
        " WHERE participant_id = %s AND has_seen_items",
        participant_id,
    )
    if any(study_id == study.pk and run_id in setup.open_runs for study_id, _, run_id in seen):
        return False  # they are in the middle of this very run
    return any(
        {"earlier_runs": study_id == study.pk, "workflow": workflow_id == study.workflow_id, "project": True}[scope]
        for study_id, workflow_id, _ in seen
    )


def judge_attributes(setup: Setup, person: Participation) -> Participation.Status:
    rules, attributes = setup.rules, from_json(person.attributes)
    try:
        if rules.admit and not Conditions(conditions=rules.admit).compile(param="study")(attributes):
            return Status.SCREENED_OUT
    except BlockError:  # text where the condition compares numbers, which cannot meet it
        return Status.SCREENED_OUT
    for quota in rules.quotas:
        for answer in quota_answers(attributes.get(quota.question)):
            if quota.answer in ("", answer) and _is_filled(quota, answer, person):
                return Status.OVER_QUOTA
    return Status.ADMITTED


def _is_filled(quota: Quota, answer: str, person: Participation) -> bool:
    """Reads no further than it must, since everybody who is turned away asks again."""
    sql = (
        "SELECT conditions, attributes FROM crowd_participation"
        " WHERE study_id = %s AND status = 'admitted' AND holds_until > %s AND id <> %s"
    )
    mine = set(person.conditions.split())
    with connection.cursor() as others:
        others.execute(sql, (person.study_id, clock.now(), person.pk))
        alike = (
            arm
            for arm, text in others
            if mine.intersection(arm.split()) and answer in quota_answers(from_json(text).get(quota.question))
        )
        return len(list(islice(alike, quota.max))) == quota.max


def quota_answers(response: object) -> list[str]:
    """What a response counts towards: each of its options, where several were chosen."""
    return [as_text(part) for part in (response if isinstance(response, list) else [response])]
