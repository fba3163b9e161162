"""One process at a time works on a listing."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import connection, transaction
from django.db.models import Q, QuerySet

from runs import clock
from runs.crowd.platforms.prolific.client import ProlificError
from runs.crowd.platforms.prolific.models import Listing
from runs.engine.clusters import own_pid_space, process_is_alive
from runs.outages import patiently
from runs.sql import query
from workflows.values import digest

LEASE_SECONDS = 120  # far longer than a call can take


class Interrupted(ProlificError):
    """The round may not go on."""

    def __init__(self) -> None:
        super().__init__("Outside effects are held, or another process has taken over.", was_sent=False)


def due() -> QuerySet[Listing]:
    now = clock.now()
    return Listing.objects.filter(Q(due_at__lte=now, held_until__lte=now) | _abandoned()).order_by("due_at", "pk")


@contextmanager
def turn_at(listing_id: int) -> Iterator[Listing | None]:
    """If the process dies the listing is due again: at once on this machine, and for others when the lease runs out."""
    holder = f"{_machine()} {os.getpid()} {secrets.token_hex(8)}"
    mine = Listing.objects.filter(pk=listing_id, holder=holder)

    def fence(execute: Any, sql: str, *arguments: Any) -> Any:
        """A holder that was paused and replaced would book again what its successor has booked."""
        is_write = sql.startswith(("INSERT", "UPDATE", "DELETE"))
        if is_write and not query("SELECT 1 FROM prolific_listing WHERE id = %s AND holder = %s", listing_id, holder):
            raise Interrupted
        return execute(sql, *arguments)

    try:
        with transaction.atomic():
            free = Listing.objects.filter(Q(held_until__lte=clock.now()) | _abandoned(), pk=listing_id)
            until = clock.now() + LEASE_SECONDS
            is_mine = free.update(holder=holder, held_until=until, due_at=until)
        listing = mine.select_related("study__workflow", "connection").get() if is_mine else None
        with connection.execute_wrapper(fence):
            yield listing
    except BaseException:
        patiently(lambda: mine.update(holder="", held_until=0, due_at=0))
        raise
    patiently(lambda: mine.update(holder="", held_until=0))


def renew(listing: Listing) -> None:
    listing.held_until = clock.now() + LEASE_SECONDS
    with transaction.atomic():
        if not Listing.objects.filter(pk=listing.pk, holder=listing.holder).update(held_until=listing.held_until):
            raise Interrupted


def _machine() -> str:
    return digest(own_pid_space().encode())[:12]


def _abandoned() -> Q:
    nearby = Listing.objects.filter(holder__startswith=f"{_machine()} ").values_list("holder", flat=True)
    return Q(holder__in=[holder for holder in nearby if not process_is_alive(int(holder.split()[1]))])
