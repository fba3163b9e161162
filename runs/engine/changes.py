"""Noticing other processes' commits without reading a table."""

from django.db import connection

POLL_SECONDS = 0.005


class CommitWatch:
    """Use each on one thread. SQLite's `data_version` changes when any other connection commits."""

    def __init__(self) -> None:
        self._seen: object = None

    def changed(self) -> bool:
        connection.ensure_connection()
        # On the bare connection: Django's cursor would double the cost of being idle.
        version = connection.connection, connection.connection.execute("PRAGMA data_version").fetchone()
        changed, self._seen = version != self._seen, version
        return changed
