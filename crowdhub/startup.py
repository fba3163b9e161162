"""Opening the home: Django set up, and the database created or migrated."""

import atexit
import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from workflows.errors import Refusal


def open_home(*, migrate: bool = True, check_key: bool = True) -> None:
    import django
    from django.db import DatabaseError, connections

    # Large graphs make many objects and few cycles, so Python's usual 700 spends a fifth of the time.
    # Older objects are then looked at after fewer rounds, or their cycles would hold memory for hours.
    gc.set_threshold(30_000, 1, 1)
    os.environ["DJANGO_SETTINGS_MODULE"] = "crowdhub.settings"
    try:
        with _loading_for_good():
            django.setup()
        atexit.register(connections.close_all)  # or SQLite would leave the latest commits in its log file
        from workflows import audit

        audit.called_by_command()
        if migrate:
            _migrate()
            _join_other_machines(check_key)
    except (OSError, DatabaseError) as error:
        shared = isinstance(error, DatabaseError) and os.environ.get("DATABASE_URL")
        remedy = "the database that DATABASE_URL names" if shared else "the folder that CROWDHUB_HOME names"
        raise Refusal(f"Cannot open CrowdHub's data: {' '.join(str(error).split())}. Check {remedy}.") from None


@contextmanager
def _loading_for_good() -> Iterator[None]:
    """Modules are never garbage, so the collector need not look at them: now, later, or when the process ends."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _migrate() -> None:
    from django.db import connection

    from crowdhub import schema
    from runs.sql import backend

    # SQLite is locked even for the look, since two first commands cannot both switch it to WAL.
    if connection.vendor == "sqlite" or schema.lacking(schema.applied()):
        with backend.migrating():
            if schema.lacking(done := schema.applied()):
                from crowdhub.backups import upgrading

                upgrading.upgrade() if done else upgrading.migrate()


def _join_other_machines(check_key: bool) -> None:
    from django.conf import settings
    from django.db import connection

    from crowdhub.agreement import require_same_key
    from workflows.plugins.switches import follow_shared_switches

    if check_key and connection.vendor != "sqlite":
        require_same_key()
    if settings.REDIS_URL:
        import_module("runs.engine.redis_broker")  # or its slow import would fall within a transaction, and hold up all
    follow_shared_switches()
