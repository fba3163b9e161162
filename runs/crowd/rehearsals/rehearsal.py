"""Playing a crowd through the services that people use.

A rehearsal is a list of turns that follows from the seed alone, and its place in that list is committed with the
answers. So one seed gives one result, even if the run is interrupted.
"""

import time
from collections.abc import Iterator

from django.db import transaction

from runs.crowd.jobs import orders
from runs.crowd.models import Order

COMMIT_SECONDS = 0.01  # about the longest that a real participant's answer waits behind a rehearsal


def play(order: Order, turns: Iterator[None], *, most: int | None) -> bool:
    """Each step of `turns` plays a page or so, and keeps `order.turns_played`. Says whether the rehearsal is over."""
    played, is_over = 0, False
    while order.is_open and not is_over and played != most:
        with transaction.atomic():
            commit_at = time.monotonic() + COMMIT_SECONDS
            while not is_over and played != most and time.monotonic() < commit_at:
                is_over = next(turns, True) is True
                played += 1
            order.save(update_fields=["turns_played"])
            orders.announce(order.job)
        order.refresh_from_db(fields=["is_open"])
        time.sleep(COMMIT_SECONDS / 20)  # lets a waiting writer take the lock
    return is_over or not order.is_open
