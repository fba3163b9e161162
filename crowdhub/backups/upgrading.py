"""Migrating a database that is in use: after a backup, with no server running, and wholly or not at all."""

import socket
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
from django.conf import settings
from django.core.management import call_command
from django.db import connection, transaction

from crowdhub import schema
from crowdhub.backups import making, snapshots
from crowdhub.databases import SQLITE_FILE
from runs.engine.clusters import is_alive, own_pid_space, process_is_alive
from runs.models import Cluster
from workflows import audit
from workflows.errors import Refusal


def migrate() -> None:
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def upgrade() -> None:
    """Call this while `backend.migrating`."""
    if server := running_server():
        raise Refusal(
            f"The database needs an upgrade, but an older version of CrowdHub is running on it ({server})."
            " Stop that, on every machine, and run `crowdhub upgrade`. Its runs will carry on afterwards."
        )
    backup = making.new_name(prefix="before-upgrade")
    print(f"The database is from an older version. Backing it up to {backup}, then upgrading it.", file=sys.stderr)
    making.back_up(backup)
    try:
        _migrate_a_copy() if connection.vendor == "sqlite" else _migrate_in_one_transaction()
    except Exception as error:
        if not schema.lacking(schema.applied()):
            return  # it failed only after its commit
        backup.unlink()  # or a service that keeps restarting would fill the disk with them
        raise Refusal(
            f"The upgrade failed: {type(error).__name__}: {' '.join(str(error).split())}. The database is as it was,"
            " so the version that you had can still open it."
        ) from None
    audit.record(None, "exported", f"Upgraded the database, after the backup {backup.name}")


def running_server() -> Cluster | None:
    """Reads only the columns that the table has, since it may be an older version's."""
    table = Cluster._meta.db_table
    if table not in connection.introspection.table_names():
        return None
    columns = {each.name for each in connection.introspection.get_table_description(connection.cursor(), table)}
    for row in Cluster.objects.values(*columns & {"host", "pid", "pid_space", "started_at", "seen_at"}):
        cluster = Cluster(**row)
        if not cluster.pid_space and cluster.host == socket.gethostname():
            cluster.pid_space = own_pid_space()
        if may_be_running(cluster):
            return cluster
    return None


def may_be_running(cluster: Cluster) -> bool:
    return is_alive(cluster) or _is_paused(cluster)


def _is_paused(cluster: Cluster) -> bool:
    """Silent, but the same process still exists, and may wake."""
    with suppress(psutil.Error):
        is_here = cluster.pid_space == own_pid_space() and process_is_alive(cluster.pid)
        return is_here and 0 <= cluster.started_at.timestamp() - psutil.Process(cluster.pid).create_time() + 2 < 600
    return False


def _migrate_a_copy() -> None:
    """SQLite cannot rebuild several tables in one transaction, but it can take in a whole database in one."""
    home_file = connection.settings_dict["NAME"]
    with tempfile.TemporaryDirectory(prefix=".unfinished-upgrade-", dir=settings.HOME) as folder:
        copy = Path(folder, SQLITE_FILE)
        with snapshots.watching(home_file) as has_changed:
            snapshots.take(copy)
            connection.close()
            connection.settings_dict["NAME"] = copy
            try:
                migrate()
            finally:
                connection.close()
                connection.settings_dict["NAME"] = home_file
            if has_changed():
                raise Refusal("another process wrote to the database meanwhile. Stop it, and try again")
        snapshots.put_in_place(copy)


def _migrate_in_one_transaction() -> None:
    with transaction.atomic():
        # PostgreSQL will not alter a table whose checks an earlier migration has put off.
        connection.cursor().execute("SET CONSTRAINTS ALL IMMEDIATE")
        migrate()
