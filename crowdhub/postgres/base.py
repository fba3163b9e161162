"""Django's PostgreSQL backend, with one writer at a time as in SQLite, and connections that mend themselves."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

import psycopg
from django.db import transaction
from django.db.backends import utils
from django.db.backends.postgresql import base
from django.db.utils import DatabaseErrorWrapper
from django.utils.functional import cached_property
from psycopg.pq import TransactionStatus

from crowdhub.postgres import columns
from crowdhub.postgres.keepalive import SILENCE_SECONDS, keep_alive
from runs.sql import ConnectionLost, StoreFull
from workflows.errors import Refusal

WRITE_LOCK, MIGRATION_LOCK = 0x63726F7764_01, 0x63726F7764_02  # "crowd"; advisory locks are per database
RECONNECT_SECONDS = 20  # a restart of the server delays work, and fails none that had yet to begin
CLOCK_SECONDS = 10
STATEMENTS_PER_TRIP = 500

_CLOCK = "date_part('epoch', clock_timestamp())"
# A waiter asks again every two seconds. Those on a frozen machine thus leave the queue, where each in turn would
# otherwise get the lock and sit on it.
_BEGIN = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = 2000;"
    f" SELECT pg_advisory_xact_lock({WRITE_LOCK}); SET LOCAL lock_timeout = 0; SELECT {_CLOCK}"
)
_SESSION = (
    f"SET idle_in_transaction_session_timeout = {SILENCE_SECONDS * 1000};"
    f" SET tcp_user_timeout = {SILENCE_SECONDS * 1000};"  # for a client that stops in the middle of a long result
    " SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 2; SET jit = off;"
    " SET random_page_cost = 1.1"  # a new table has no statistics, and its indexes should be used all the same
)
_CLIENT = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 2, "tcp_user_timeout": 20_000}
_WRITES = re.compile(r"\s*(WITH\b.*?\b)?(INSERT|UPDATE|DELETE|MERGE)\b", re.IGNORECASE | re.DOTALL)


class Errors(DatabaseErrorWrapper):
    wrapper: "DatabaseWrapper"

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        connection = self.wrapper.connection
        if isinstance(error, psycopg.Error) and (connection is None or connection.closed):
            self.wrapper.errors_occurred = True
            raise ConnectionLost(*error.args) from error
        if isinstance(error, psycopg.errors.DiskFull):
            raise StoreFull(error.diag.message_primary) from error
        super().__exit__(kind, error, traceback)


class Cursor(utils.CursorWrapper):
    def _execute(self, sql: Any, params: Any, *_: Any) -> Any:
        execute = super()._execute  # type: ignore[misc]
        if isinstance(sql, str) and _WRITES.match(sql):
            with self._writing():
                return execute(sql, params)
        try:
            return execute(sql, params)
        except ConnectionLost:
            if not self.db.is_mendable():
                raise
            self._renew()
            return execute(sql, params)

    def _executemany(self, sql: str, param_list: Any, *_: Any) -> None:
        """Many statements in one message. In psycopg's pipeline, the server would not time a paused client out."""
        rows = iter(param_list)
        with self._writing(), self.db.wrap_database_errors:
            self.db.validate_no_broken_transaction()
            while some := list(islice(rows, STATEMENTS_PER_TRIP)):
                self.cursor.execute(";".join([self.cursor.mogrify(sql, row) for row in some]))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        if self.db.in_atomic_block:
            self.db.has_written = True
            yield
            return
        with transaction.atomic(self.db.alias):
            if self.cursor.connection is not self.db.connection:
                self._renew()
            self.db.has_written = True
            yield

    def _renew(self) -> None:
        self.db.ensure_connection()
        self.cursor = self.db.create_cursor(getattr(self.cursor, "name", None))


class DebugCursor(Cursor, base.CursorDebugWrapper):
    pass


class DatabaseWrapper(base.DatabaseWrapper):
    """See `runs.sql.Backend` for the methods that it shares with the SQLite one."""

    data_types = columns.DATA_TYPES
    operators = columns.OPERATORS
    ops_class = columns.Operations
    SchemaEditorClass = columns.SchemaEditor

    has_written = False
    _has_ever_connected = False  # in this process; at its start, a wrong address should be reported at once
    _listening: Any = None
    _clock = (0.0, float("-inf"))  # the server's time, and our monotonic time when we learnt it

    def get_connection_params(self) -> dict[str, Any]:
        params = super().get_connection_params()
        return {"application_name": "crowdhub", **_CLIENT, **params, "context": columns.adapters(params["context"])}

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        give_up_at = time.monotonic() + RECONNECT_SECONDS * DatabaseWrapper._has_ever_connected
        while True:
            try:
                connection = super().get_new_connection(conn_params | {"autocommit": True})
                connection.execute(_SESSION)
            except psycopg.OperationalError:
                if time.monotonic() >= give_up_at:
                    raise
                time.sleep(0.2)
            else:
                if connection.info.parameter_status("server_encoding") != "UTF8":
                    connection.close()
                    raise Refusal("The database must be in UTF-8. Create it again, with `createdb --encoding UTF8`.")
                DatabaseWrapper._has_ever_connected = True
                return connection

    @cached_property
    def wrap_database_errors(self) -> Errors:
        return Errors(self)

    def is_mendable(self) -> bool:
        """Whether the connection is lost, and no transaction with it."""
        return self.connection is not None and self.connection.closed and not self.in_atomic_block

    def ensure_connection(self) -> None:
        if self.is_mendable():
            self.close()
        super().ensure_connection()

    def make_cursor(self, cursor: Any) -> Cursor:
        return Cursor(cursor, self)

    def make_debug_cursor(self, cursor: Any) -> DebugCursor:
        return DebugCursor(cursor, self)

    def set_autocommit(self, autocommit: bool, *others: Any, **options: Any) -> None:
        if autocommit and self.connection is None and not self.autocommit:
            self.autocommit = True  # a transaction has failed with its connection, and should say so at once
        else:
            super().set_autocommit(autocommit, *others, **options)

    def _start_transaction_under_autocommit(self) -> None:
        may_reconnect, self.has_written = True, False
        with self.wrap_database_errors:
            while True:
                try:
                    self._learn_time(self.connection.execute(_BEGIN).set_result(-1))
                    return keep_alive.add(self.connection)
                except psycopg.errors.LockNotAvailable:
                    with suppress(psycopg.Error):  # the next try meets it again
                        self.connection.rollback()
                except psycopg.Error:
                    may_reconnect = may_reconnect and self.is_mendable()
                    self.close()
                    if not may_reconnect:
                        raise
                    may_reconnect = False
                    self.ensure_connection()
                except BaseException:  # Ctrl-C: nobody would end the transaction
                    self.close()
                    raise

    def _commit(self) -> None:
        if self.connection is None:
            return
        keep_alive.discard(self.connection)
        # After an error that was swallowed, a bare COMMIT would roll back and report success. NOTIFY fails there.
        has_failed = self.connection.info.transaction_status == TransactionStatus.INERROR
        with utils.debug_transaction(self, "COMMIT"), self.wrap_database_errors:
            self.connection.execute("NOTIFY crowdhub; COMMIT" if self.has_written or has_failed else "COMMIT")

    def _rollback(self) -> None:
        keep_alive.discard(self.connection)
        super()._rollback()  # type: ignore[misc]

    def _close(self) -> None:
        keep_alive.discard(self.connection)
        super()._close()  # type: ignore[misc]

    def rows(self, sql: str, parameters: Sequence[Any]) -> list[Any]:
        cursor: Any = self.cursor().execute(sql, parameters)
        return [] if cursor.rownumber is None else cursor.fetchall()  # None where there is no result

    def wait_for_commit(self, seconds: float) -> bool:
        self.ensure_connection()
        try:
            if self._listening is not self.connection:
                self.connection.execute("LISTEN crowdhub")
                self._listening = self.connection
                return True  # whatever came before went unheard
            return bool(list(self.connection.notifies(timeout=seconds, stop_after=1)))
        except psycopg.Error:
            self.close()
            return True

    def now(self) -> float:
        if time.monotonic() - DatabaseWrapper._clock[1] > CLOCK_SECONDS:
            try:
                self._learn_time(self.cursor().execute(f"SELECT {_CLOCK}"))
            except ConnectionLost:  # an earlier reading serves, or a step that ends just now would be lost
                if self.in_atomic_block or not DatabaseWrapper._clock[0]:
                    raise
        theirs, learnt_at = DatabaseWrapper._clock
        return theirs + time.monotonic() - learnt_at

    def _learn_time(self, cursor: Any) -> None:
        DatabaseWrapper._clock = (cursor.fetchone()[0], time.monotonic())

    @contextmanager
    def migrating(self) -> Iterator[None]:
        self.cursor().execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        try:
            yield
        finally:
            self.close()

    def drop_old_pages(self) -> None:
        self.cursor().execute("VACUUM (SKIP_LOCKED)")
