"""Removing many rows without keeping other writers waiting."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import models, transaction
from django.dispatch import Signal

ROWS_PER_COMMIT = 300

# Sent with `instance`, a project or workflow, in the transaction that begins to delete it. A receiver may refuse.
deleting = Signal()


@contextmanager
def short_transaction() -> Iterator[None]:
    """One of a series. The pause lets a waiting writer take the lock before the series takes it again."""
    with transaction.atomic():
        yield
    time.sleep(0.001)


def remove_gradually(rows: models.QuerySet[Any]) -> None:
    """As `rows.delete()`, but from the leaves up and a few rows at a time."""
    model = rows.model
    cascades = [relation for relation in model._meta.related_objects if relation.on_delete is models.CASCADE]
    while ids := list(rows.order_by().values_list("pk", flat=True)[:ROWS_PER_COMMIT]):
        for relation in cascades:
            remove_gradually(relation.related_model._base_manager.filter(**{f"{relation.field.name}__in": ids}))
        with short_transaction():
            model._base_manager.filter(pk__in=ids).delete()
