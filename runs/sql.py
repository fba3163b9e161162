"""Plain SQL for the hot paths, where building a query through the ORM costs several times what running it does."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar

import orjson
from django.db import connection
from django.db.models import Model

M = TypeVar("M", bound=Model)

MAX_PARAMETERS = 900


def query(sql: str, *parameters: Any) -> list[Any]:
    # Fetching everything ends the statement, so the cursor needs no closing.
    return connection.cursor().execute(sql, parameters).fetchall()


def query_in(sql: str, *parameters: Any, among: Iterable[Any]) -> Iterator[Any]:
    """Runs `sql`, whose `{}` follows every other placeholder, on as many of `among` at a time as a statement takes."""
    values = list(among)
    for start in range(0, len(values), MAX_PARAMETERS):
        some = values[start : start + MAX_PARAMETERS]
        yield from query(sql.format(", ".join(["%s"] * len(some))), *parameters, *some)


def execute_many(sql: str, rows: Sequence[Sequence[Any]]) -> None:
    if rows:
        with connection.cursor() as cursor:
            cursor.executemany(sql, rows)


def to_json(data: Any) -> str | None:
    return None if data is None else orjson.dumps(data).decode()


def from_json(text: str | None) -> Any:
    return None if text is None else orjson.loads(text)


def fetch(model: type[M], condition: str, *parameters: Any) -> M | None:
    """One row of a model whose fields are all plain text, numbers or flags."""
    columns = ", ".join(f'"{field.column}"' for field in model._meta.concrete_fields)
    found = query(f"SELECT {columns} FROM {model._meta.db_table} WHERE {condition}", *parameters)
    return model(*found[0]) if found else None


def update(row: Model, **values: Any) -> None:
    """Sets plain fields, on the object and in the database."""
    vars(row).update(values)
    query(f"UPDATE {row._meta.db_table} SET {' = %s, '.join(values)} = %s WHERE id = %s", *values.values(), row.pk)
