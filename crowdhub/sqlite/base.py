"""Django's SQLite backend, with writers queued on a file lock.

SQLite's own busy handler sleeps and retries, so under load an unlucky writer waits for most of a second. A file lock
wakes the next writer at once, across threads and processes, and the kernel frees it when its holder is killed.
"""

import fcntl
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from django.db.backends.sqlite3 import base
from django.db.utils import DatabaseErrorWrapper
from django.utils.functional import cached_property

from runs.sql import StoreFull

# A quota, or a limit on the size of files, shows as a failed write.
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)


class Errors(DatabaseErrorWrapper):
    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        if getattr(error, "sqlite_errorcode", None) in _NO_ROOM:
            raise StoreFull(*error.args) from error
        super().__exit__(kind, error, traceback)


class Cursor(base.SQLiteCursorWrapper):
    def convert_query(self, query: str, *, param_names: Any = None) -> str:
        if param_names is None and len(query) < 1000:
            return _with_question_marks(query)
        return super().convert_query(query, param_names=param_names)


@lru_cache(maxsize=500)
def _with_question_marks(query: str) -> str:
    """Django's conversion takes as long as a small query does."""
    return base.SQLiteCursorWrapper.convert_query(None, query)  # type: ignore[arg-type]


class DatabaseWrapper(base.DatabaseWrapper):
    """See `runs.sql.Backend` for the methods that it shares with the PostgreSQL one."""

    _turnstile: IO[bytes] | None = None
    _version: object = None
    _spare_cursor: Any = None

    @cached_property
    def wrap_database_errors(self) -> Errors:
        return Errors(self)

    def create_cursor(self, name: Any = None) -> Cursor:
        return self.connection.cursor(factory=Cursor)

    def _start_transaction_under_autocommit(self) -> None:
        if self._turnstile is None:
            self._turnstile = Path(f"{self.settings_dict['NAME']}.lock").open("ab")  # noqa: SIM115
        fcntl.flock(self._turnstile, fcntl.LOCK_EX)
        try:
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
        except BaseException:
            self._let_next_writer_in()
            raise

    def _commit(self) -> None:
        super()._commit()  # type: ignore[misc]
        self._let_next_writer_in()

    def _rollback(self) -> None:
        super()._rollback()  # type: ignore[misc]
        self._let_next_writer_in()

    def _close(self) -> None:
        self._spare_cursor = None
        super()._close()  # type: ignore[misc]
        if self._turnstile is not None:
            self._turnstile.close()
            self._turnstile = None

    def _let_next_writer_in(self) -> None:
        if self._turnstile is not None:
            fcntl.flock(self._turnstile, fcntl.LOCK_UN)

    def rows(self, sql: str, parameters: Sequence[Any]) -> list[Any]:
        """Making one of Django's cursors takes as long as a small query does, so the last is used again."""
        is_logged = self.queries_logged  # which takes a cursor of another kind
        cursor, self._spare_cursor = (not is_logged and self._spare_cursor) or self.cursor(), None
        found: list[Any] = cursor.execute(sql, parameters).fetchall()
        self._spare_cursor = None if is_logged else cursor
        return found

    def wait_for_commit(self, seconds: float) -> bool:
        """`data_version` changes when any other connection commits."""
        self.ensure_connection()
        # On the bare connection: Django's cursor would double the cost of being idle.
        version = self.connection, self.connection.execute("PRAGMA data_version").fetchone()
        changed, self._version = version != self._version, version
        if not changed:
            time.sleep(seconds)
        return changed

    def now(self) -> float:
        return time.time()

    @contextmanager
    def migrating(self) -> Iterator[None]:
        with Path(f"{self.settings_dict['NAME']}.migrating").open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def drop_old_pages(self) -> None:
        self.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")
