"""`move-to-postgres`."""

import os
import subprocess
import sys

import typer
from django.conf import settings
from django.db import DatabaseError, connection, connections, transaction

from crowdhub import agreement, copying, databases
from crowdhub.backups.upgrading import may_be_running
from runs.models import Cluster
from workflows import audit
from workflows.errors import Refusal

SOURCE = "source"


def move_to_postgres() -> None:
    file = settings.HOME / databases.SQLITE_FILE
    if connection.vendor != "postgresql":
        raise Refusal("Set DATABASE_URL to the empty PostgreSQL database that this installation should move to.")
    if not file.exists():
        raise Refusal(f"There is no {file} to move. Set CROWDHUB_HOME to the installation's folder.")
    _migrate_source()
    connections.settings[SOURCE] = connections.configure_settings({"default": databases.sqlite(file)})["default"]
    try:
        with transaction.atomic(SOURCE):  # nobody writes to it meanwhile
            for alias, name in (SOURCE, "this home"), ("default", "the target database"):
                if running := next(filter(may_be_running, Cluster.objects.using(alias)), None):
                    raise Refusal(f"CrowdHub is running on {name} ({running}). Stop it, and try again.")
            with transaction.atomic():
                counts = copying.load(copying.dump(SOURCE), "default")
                agreement.adopt_key()
                audit.record(None, "changed", "Moved the installation to PostgreSQL")
    except DatabaseError as error:
        raise Refusal(f"The copy failed, and {file} is as it was: {error}") from None
    connections[SOURCE].close()
    # Two live copies would each carry the runs on, and each pay.
    kept = file.rename(file.with_name(databases.MOVED_FILE))
    connection.cursor().execute("ANALYZE")
    typer.echo(
        f"Moved {sum(counts.values()):,} rows in {len(counts)} tables, and checked each.\n"
        f"From now on, always set DATABASE_URL. Other machines need a copy of {settings.HOME}/secret_key.\n"
        f"The old database is {kept}. It holds participants' data: delete it once you are content."
    )


def _migrate_source() -> None:
    """In a process of its own, since migrations work on the default database."""
    script = "from crowdhub.startup import open_home; open_home()"
    env = os.environ | {"DATABASE_URL": ""}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
    if done.returncode:
        raise Refusal(f"Cannot open the SQLite database: {done.stderr.strip().splitlines()[-1]}")
