"""Reading every table out of one database and loading it into another, of either kind.

It knows no model by name. Rows are tuples of Python values in the order of `columns_of`, with JSON left as its text.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.apps import apps
from django.apps.registry import Apps
from django.db import connections, models, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.db.models.functions import Cast

from workflows.errors import Refusal

ROWS_PER_READ = 100  # a row may hold a megabyte of media
BYTES_PER_WRITE = 4_000_000
PARAMETERS_PER_WRITE = 900
# What migrating or starting puts into a database that nobody has used.
NOT_CONTENT = {"auth_permission", "django_content_type", "django_q_ormq", "runs_cluster", "workflows_setting"}

Row = tuple[Any, ...]


@dataclass(frozen=True)
class Table:
    model: type[models.Model]
    rows: Callable[[], Iterable[Row]]
    last_id: int | None  # that was ever given out, so that a deleted run's number is not used again


@dataclass
class Checksum:
    """Of rows in any order."""

    count: int = 0
    total: int = 0

    def add(self, row: Row) -> None:
        text = repr([value.isoformat() if hasattr(value, "isoformat") else value for value in row])
        self.count += 1
        self.total += int.from_bytes(hashlib.blake2b(text.encode(), digest_size=16).digest())


def stored_models(registry: Apps = apps) -> list[type[models.Model]]:
    every = registry.get_models(include_auto_created=True)
    return [each for each in every if each._meta.managed and not each._meta.proxy]


def columns_of(model: type[models.Model]) -> list[Any]:
    return [field for field in model._meta.local_fields if field.concrete and not field.generated]


def dump(alias: str, registry: Apps = apps) -> list[Table]:
    """The rows are read as they are asked for. For those of one moment, do both in one transaction."""
    stored = stored_models(registry)
    known = {model._meta.db_table for model in stored} | {MigrationRecorder.Migration._meta.db_table}
    if unknown := sorted(set(connections[alias].introspection.table_names()) - known):
        raise Refusal(f"The database has tables that this CrowdHub does not know: {', '.join(unknown)}. Upgrade it.")
    return [Table(model, partial(_rows, model, alias), _last_id(model, alias)) for model in stored]


def load(tables: list[Table], alias: str) -> dict[str, int]:
    """Into a database that is migrated and unused: all of it or none, checked by reading it back.

    Gives each table's number of rows.
    """
    counts = {}
    with transaction.atomic(alias), connections[alias].cursor() as cursor:  # foreign keys are checked at its end
        if used := first_used([table.model for table in tables], alias):
            raise Refusal(f"The target database is in use: it has {used}. Name an empty one.")
        for name in NOT_CONTENT & {table.model._meta.db_table for table in tables}:
            cursor.execute(f"DELETE FROM {name}")
        for table in tables:
            name, written, found = table.model._meta.db_table, _write(table, alias), Checksum()
            for row in _rows(table.model, alias):
                found.add(row)
            if found != written:
                raise Refusal(f"The table {name} did not read back as it was written, so nothing was copied.")
            if table.last_id:
                set_last_id(table.model, table.last_id, alias)
            counts[name] = found.count
    return counts


def set_last_id(model: type[models.Model], last_id: int, alias: str = "default") -> None:
    table = model._meta.db_table
    with connections[alias].cursor() as cursor:
        if connections[alias].vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, last_id])
        else:
            sql = "SELECT setval(pg_get_serial_sequence(%s, %s), %s, FALSE)"
            cursor.execute(sql, [f'"{table}"', model._meta.pk.column, last_id + 1])


def _last_id(model: type[models.Model], alias: str) -> int | None:
    if not isinstance(model._meta.pk, models.AutoField):
        return None
    table = model._meta.db_table
    with connections[alias].cursor() as cursor:
        if connections[alias].vendor == "sqlite":
            cursor.execute("SELECT MAX(seq) FROM sqlite_sequence WHERE name = %s", [table])
        else:
            cursor.execute("SELECT pg_get_serial_sequence(%s, %s)", [f'"{table}"', model._meta.pk.column])
            cursor.execute(
                f"SELECT CASE WHEN is_called THEN last_value ELSE last_value - 1 END FROM {cursor.fetchone()[0]}"
            )
        return cursor.fetchone()[0]


def first_used(among: Iterable[type[models.Model]], alias: str) -> str | None:
    """The name of some kind of content that the database has."""
    for model in among:
        if model._meta.db_table not in NOT_CONTENT and model._base_manager.using(alias).exists():
            return str(model._meta.verbose_name_plural)
    return None


def _rows(model: type[models.Model], alias: str) -> Iterator[Row]:
    wanted = [
        Cast(field.attname, models.TextField()) if isinstance(field, models.JSONField) else field.attname
        for field in columns_of(model)
    ]
    return model._base_manager.using(alias).order_by("pk").values_list(*wanted).iterator(ROWS_PER_READ)


def _write(table: Table, alias: str) -> Checksum:
    connection, fields, checksum = connections[alias], columns_of(table.model), Checksum()
    names = ", ".join(connection.ops.quote_name(field.column) for field in fields)
    insert = f"INSERT INTO {connection.ops.quote_name(table.model._meta.db_table)} ({names}) VALUES "
    marks = f"({', '.join(['%s'] * len(fields))})"
    values: list[Any] = []
    size = 0

    def send() -> None:
        if values:
            connection.cursor().execute(insert + ", ".join([marks] * (len(values) // len(fields))), values)
            values.clear()

    for row in table.rows():
        checksum.add(row)
        for field, value in zip(fields, row, strict=True):
            values.append(value if isinstance(field, models.JSONField) else field.get_db_prep_save(value, connection))
            size += len(value) if isinstance(value, str | bytes) else 0
        if size > BYTES_PER_WRITE or len(values) > PARAMETERS_PER_WRITE:
            send()
            size = 0
    send()
    return checksum
