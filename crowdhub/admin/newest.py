"""The newest rows of a list that may have millions, found without counting or sorting them all."""

from typing import Any

from django.db.models import Max, QuerySet

READ_AT_ONCE = 10_000


def newest_keys(rows: QuerySet[Any], most: int) -> list[int]:
    """Highest first. No query has an order, which leaves the database free to use the narrowest index."""
    keys = rows.order_by().values_list("pk", flat=True)
    if len(found := list(keys[: READ_AT_ONCE + 1])) > READ_AT_ONCE:
        top = rows.model._base_manager.latest("pk").pk
        found, width = [], READ_AT_ONCE
        while top > 0 and len(found) < most:
            some = list(keys.filter(pk__gt=top - width, pk__lte=top)[: READ_AT_ONCE + 1])
            if len(some) > READ_AT_ONCE:
                width //= 2
                continue
            found += some
            top -= width
            if not some:  # one query crosses the whole gap
                top = keys.filter(pk__lte=top).aggregate(top=Max("pk"))["top"] or 0
            elif len(found) < most // 2:
                width *= 2
    return sorted(found, reverse=True)[:most]
