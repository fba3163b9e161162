"""Playing a crowd through the services that people use.

A rehearsal is a list of turns that follows from the seed alone. So one seed gives one result, whether the run is
interrupted, shares its job with another, or tops up an earlier one.
"""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from typing import Any

from django.db import transaction

from runs.crowd import assignment, orders
from runs.crowd.models import Order

COMMIT_SECONDS = 0.01  # about the longest that a real participant's answer waits behind a rehearsal


@dataclass(frozen=True, slots=True)
class Reply:
    responses: dict[str, Any]
    seconds: float | None


@dataclass(frozen=True, slots=True)
class Turn:
    """A participant comes for one page, ready to answer these units."""

    participant: str
    replies: dict[int, Reply]


def play(order: Order, turns: Iterable[Turn], *, most: int | None) -> bool:
    """Plays on from where the order had got to, for `most` turns if given. Says whether the rehearsal is over."""
    job = order.job
    participant_named = cache(partial(assignment.participant_named, job))
    remaining: Iterator[Turn] = islice(turns, order.turns_played, None)
    stop_at = most and order.turns_played + most
    turn = next(remaining, None)
    while turn and order.missing and order.turns_played != stop_at:
        with transaction.atomic():
            commit_at = time.monotonic() + COMMIT_SECONDS
            while turn and order.turns_played != stop_at and time.monotonic() < commit_at:
                _take_turn(order, participant_named(turn.participant), turn.replies)
                order.turns_played += 1
                turn = next(remaining, None)
            order.save(update_fields=["turns_played"])
            orders.announce(job)
        order.refresh_from_db(fields=["collected", "reused"])
        time.sleep(COMMIT_SECONDS / 20)  # lets a waiting writer take the lock
    return turn is None or not order.missing


def _take_turn(order: Order, participant_id: int, replies: dict[int, Reply]) -> None:
    while page := assignment.next_page(order.job, participant_id, among=list(replies)):
        responses = {unit_id: replies[unit_id].responses for unit_id in page.unit_ids}
        seconds = {unit_id: replies[unit_id].seconds for unit_id in page.unit_ids}
        assignment.submit_page(order.job, participant_id, page.id, responses, seconds, quietly=True)
        if len(page.unit_ids) == len(replies):
            return
