"""The whole database at one moment, as an SQLite file, whichever kind it is in. No writer waits for it."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.db import connection, connections
from django.db.migrations.recorder import MigrationRecorder

from crowdhub import copying, databases, schema
from crowdhub.sqlite.base import DatabaseWrapper
from runs.money import guard
from workflows.errors import Refusal

SNAPSHOT = "snapshot"


def take(file: Path) -> None:
    if connection.vendor == "sqlite":
        connection.cursor().execute("VACUUM INTO %s", [str(file)])  # which leaves deleted data behind
    else:
        _copy_from_postgres(file)


def drop_sessions(file: Path) -> None:
    """A session's key is its cookie, with which whoever reads a backup could enter the running server."""
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'django_session'").fetchone():
            database.executescript("PRAGMA secure_delete=ON; DELETE FROM django_session")


def check(file: Path) -> None:
    with closing(sqlite3.connect(file)) as database:
        if (verdict := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(verdict)


def put_in_place(file: Path) -> None:
    """Makes it the content of the home's SQLite database, in one transaction."""
    connection.ensure_connection()
    with closing(sqlite3.connect(file)) as source:
        source.backup(connection.connection)
    connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")


@contextmanager
def watching(file: Path) -> Iterator[Callable[[], bool]]:
    """Gives a way to ask whether anybody has written to it since."""
    with closing(sqlite3.connect(file)) as database:
        before = database.execute("PRAGMA data_version").fetchone()
        yield lambda: database.execute("PRAGMA data_version").fetchone() != before


@contextmanager
def opened(file: Path) -> Iterator[str]:
    """Gives an alias for it. It is a scratch file, so nothing waits for the disk."""
    scratch = databases.sqlite(file) | {"OPTIONS": {"init_command": "PRAGMA journal_mode=DELETE; PRAGMA synchronous=0"}}
    connections[SNAPSHOT] = DatabaseWrapper(connections.configure_settings({"default": scratch})["default"], SNAPSHOT)
    try:
        yield SNAPSHOT
    finally:
        connections[SNAPSHOT].close()
        del connections[SNAPSHOT]


def _copy_from_postgres(file: Path) -> None:
    with _one_moment(), opened(file) as alias:
        done, target = schema.applied(), connections[alias]
        registry = schema.models_at(done)
        with target.schema_editor() as editor:
            for model in copying.stored_models(registry):
                if not model._meta.auto_created:
                    editor.create_model(model)
        if guard.MIGRATION in done:
            guard.install(target)
        for migration in sorted(done):
            MigrationRecorder(target).record_applied(*migration)
        with target.constraint_checks_disabled():  # PostgreSQL has checked them
            copying.load(copying.dump("default", registry), alias)


@contextmanager
def _one_moment() -> Iterator[None]:
    """Not `transaction.atomic`, which would hold the writers' lock."""
    connection.cursor().execute(
        "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;"
        " SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL tcp_user_timeout = 0"
    )
    began_on = connection.connection
    try:
        yield
    finally:
        if not began_on.closed:
            began_on.rollback()
    if connection.connection is not began_on:  # it mends itself, and would then have read a later moment
        raise Refusal("The connection to the database broke during the backup, so none was written. Try again.")
