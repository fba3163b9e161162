"""Plain SQL for the hot paths, where building a query through the ORM costs several times what running it does."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cache
from itertools import chain
from typing import Any, Protocol, TypeVar, cast

import orjson
from django.db import OperationalError, connection
from django.db.models import Model

from workflows.values import batches

M = TypeVar("M", bound=Model)

MAX_PARAMETERS = 900
POLL_SECONDS = 0.005  # between two looks for others' commits


class Outage(OperationalError):
    """A fault of the database that will pass, and is no fault of the work that met it."""

    summary: str

    @property
    def explanation(self) -> str:
        return f"{self.summary.removesuffix('.')}: {' '.join(str(self).split()).rstrip('.')}."


class ConnectionLost(Outage):
    """The transaction that met this is undone, unless it was already committing."""

    summary = "The database is out of reach."


class StoreFull(Outage):
    """The transaction that met this is undone."""

    summary = "The database cannot be written to, as when its disk is full."


class Backend(Protocol):
    """What each database does in its own way."""

    def rows(self, sql: str, parameters: Sequence[Any]) -> list[Any]:
        """Fetching everything ends the statement, so its cursor needs no closing."""

    def wait_for_commit(self, seconds: float) -> bool:
        """Whether others may have committed since this thread last asked. If not, it has waited for so long."""

    def now(self) -> float: ...

    def migrating(self) -> AbstractContextManager[None]:
        """Lets one process in at a time."""

    def drop_old_pages(self) -> None:
        """Frees the copies of rows that were changed or deleted."""


backend = cast(Backend, connection)


def query(sql: str, *parameters: Any) -> list[Any]:
    return backend.rows(sql, parameters)


def query_in(sql: str, *parameters: Any, among: Iterable[Any]) -> Iterator[Any]:
    """Runs `sql`, whose `{}` follows every other placeholder, on as many of `among` at a time as a statement takes."""
    values = list(among)
    for start in range(0, len(values), MAX_PARAMETERS):
        some = values[start : start + MAX_PARAMETERS]
        yield from query(sql.format(", ".join(["%s"] * len(some))), *parameters, *some)


def execute_many(sql: str, rows: Sequence[Sequence[Any]]) -> None:
    if len(rows) == 1:
        query(sql, *rows[0])
    elif rows:
        with connection.cursor() as cursor:
            cursor.executemany(sql, rows)


def insert_many(into: str, rows: Sequence[Sequence[Any]], ending: str = "") -> list[Any]:
    """Many rows to a statement. `into` is the table with its columns. What it returns comes in no certain order."""
    returned = []
    for some in batches(rows, max(MAX_PARAMETERS // len(rows[0]), 1)) if rows else ():
        values = ", ".join([f"({', '.join(['%s'] * len(rows[0]))})"] * len(some))
        returned += query(f"INSERT INTO {into} VALUES {values} {ending}", *chain.from_iterable(some))
    return returned


def to_json(data: Any) -> str | None:
    return None if data is None else orjson.dumps(data).decode()


def from_json(text: str | None) -> Any:
    return None if text is None else orjson.loads(text)


def fetch(model: type[M], condition: str, *parameters: Any) -> M | None:
    return next(iter(fetch_all(model, condition, *parameters)), None)


def fetch_all(model: type[M], condition: str, *parameters: Any) -> list[M]:
    """Rows of a model whose fields are all plain text, numbers or flags."""
    return [model(*row) for row in query(f"{_select(model)} WHERE {condition}", *parameters)]


@cache
def _select(model: Any) -> str:
    columns = ", ".join(f'"{field.column}"' for field in model._meta.concrete_fields)
    return f"SELECT {columns} FROM {model._meta.db_table}"


def update(row: Model, **values: Any) -> None:
    """Sets plain fields, on the object and in the database."""
    vars(row).update(values)
    query(f"UPDATE {row._meta.db_table} SET {' = %s, '.join(values)} = %s WHERE id = %s", *values.values(), row.pk)
