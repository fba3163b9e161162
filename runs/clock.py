"""The time that all machines agree on, which is the database's. Use it for what another process will compare."""

from datetime import UTC, datetime
from typing import Any

from django.db.models import QuerySet
from django.dispatch import Signal

from runs.sql import backend

# Sent with `now`, in a transaction, a few times after the clock was put back.
went_back = Signal()


def now() -> float:
    return backend.now()


def moment() -> datetime:
    return datetime.fromtimestamp(now(), UTC)


def no_later_than(latest: float | datetime, rows: QuerySet[Any], field: str) -> None:
    rows.filter(**{f"{field}__gt": latest}).update(**{field: latest})
