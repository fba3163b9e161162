"""Django's SQLite backend, with writers queued on a file lock.

SQLite's own busy handler sleeps and retries, so under load an unlucky writer waits for most of a second. A file lock
wakes the next writer at once, across threads and processes, and the kernel frees it when its holder is killed.
"""

import fcntl
from pathlib import Path
from typing import IO

from django.db.backends.sqlite3 import base


class DatabaseWrapper(base.DatabaseWrapper):
    _turnstile: IO[bytes] | None = None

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
        super()._close()  # type: ignore[misc]
        if self._turnstile is not None:
            self._turnstile.close()
            self._turnstile = None

    def _let_next_writer_in(self) -> None:
        if self._turnstile is not None:
            fcntl.flock(self._turnstile, fcntl.LOCK_UN)
