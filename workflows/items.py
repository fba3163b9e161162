"""A project's items."""

from collections.abc import Iterable, Iterator

import orjson
from django.db import connection, transaction

from workflows.models import Item, Project
from workflows.values import Row


@transaction.atomic
def add_items(*, project: Project, rows: Iterable[Row], replace: bool = False) -> int:
    project.refresh_from_db()
    if replace:
        project.items.all().delete()
        project.item_count, project.item_columns = 0, []
    columns = dict.fromkeys(project.item_columns)

    def records() -> Iterator[tuple[int, str]]:
        for row in rows:
            columns.update(dict.fromkeys(row))
            yield project.pk, orjson.dumps(row).decode()

    with connection.cursor() as cursor:
        cursor.executemany(f"INSERT INTO {Item._meta.db_table} (project_id, data) VALUES (%s, %s)", records())  # type: ignore[arg-type]
        added: int = max(cursor.rowcount, 0)
    project.item_count += added
    project.item_columns = list(columns)
    project.items_revision += 1
    project.save(update_fields=["item_count", "item_columns", "items_revision"])
    return added


def item_rows(project: Project) -> Iterator[Row]:
    """One query, so the rows are those of one moment."""
    return map(orjson.loads, project.items.order_by("pk").values_list("data", flat=True).iterator())
