"""Apart from the API's other shared parts, because REST framework imports this while it defines its own views."""

from typing import Any

from django.db.models import QuerySet
from rest_framework import pagination

FEW = 100


class KeysFirst:
    """For any paginator: finds a page's keys, and reads only those rows, so that a far page sorts no whole rows.

    The rows come without annotations or joined rows.
    """

    def __init__(self, rows: QuerySet[Any], *prefetched: str) -> None:
        self._rows, self._prefetched = rows, prefetched

    def count(self) -> int:
        keys = list(self._rows.order_by().values_list("pk", flat=True)[: FEW + 1])
        if len(keys) > FEW:
            return self._rows.count()
        self._rows = self._with_keys(keys)  # so that a search with few matches reads the table once
        return len(keys)

    def __len__(self) -> int:
        return self.count()

    def __getitem__(self, span: slice) -> QuerySet[Any]:
        keys = list(self._rows.values_list("pk", flat=True)[span])
        return self._with_keys(keys).prefetch_related(*self._prefetched)

    def _with_keys(self, keys: list[Any]) -> QuerySet[Any]:
        """A fresh query, since the filters that chose the keys could lead the database back through all their rows."""
        rows: QuerySet[Any] = self._rows.model._base_manager.filter(pk__in=keys)
        return rows.order_by(*(self._rows.query.order_by or rows.model._meta.ordering))


class Pages(pagination.LimitOffsetPagination):
    default_limit = 100
    max_limit = 1000


class KeysFirstPages(Pages):
    def paginate_queryset(self, queryset: Any, request: Any, view: Any = None) -> list[Any] | None:
        rows: Any = KeysFirst(queryset)
        return super().paginate_queryset(rows, request, view)
