"""Making a backup, of a database at whichever version it is."""

import os
import sqlite3
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError, connection

from crowdhub import schema
from crowdhub.agreement import FINGERPRINT
from crowdhub.backups import archive, snapshots
from crowdhub.databases import SQLITE_FILE
from workflows.errors import Refusal
from workflows.keys import key_fingerprint

COUNTED = {"projects": "workflows_project", "runs": "runs_run", "answers": "crowd_answer"}


def new_name(folder: Path | None = None, *, prefix: str = "crowdhub") -> Path:
    """In the home's own folder of backups by default."""
    if folder is None:
        (folder := settings.HOME / "backups").mkdir(mode=0o700, exist_ok=True)
    return folder / f"{prefix}-{datetime.now(UTC):%Y%m%d-%H%M%S}-{os.urandom(2).hex()}.zip"


def back_up(file: Path) -> archive.Manifest:
    """The file appears whole and checked, or not at all."""
    if os.path.lexists(file):
        raise Refusal(f"{file} exists, and a backup replaces nothing. Choose another name, or give a folder.")
    if not (done := schema.applied()):
        raise Refusal("There is nothing to back up: the database is new. Check CROWDHUB_HOME and DATABASE_URL.")
    schema.lacking(done)
    began_at = datetime.now(UTC)
    try:
        with tempfile.TemporaryDirectory(prefix=".unfinished-backup-", dir=file.parent) as name:
            database, draft = Path(name, SQLITE_FILE), Path(name, "draft")
            snapshots.take(database)
            snapshots.drop_sessions(database)
            snapshots.check(database)
            manifest = _describe(database, began_at)
            archive.write(draft, manifest, database, settings.HOME)
            draft.rename(file)
        sync(file.parent)
    except (OSError, DatabaseError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise Refusal(
            f"No backup was written: {cause}. Check that {file.parent} is a folder that you may write to, with room"
            " for twice the database."
        ) from None
    return manifest


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _describe(file: Path, began_at: datetime) -> archive.Manifest:
    with closing(sqlite3.connect(file)) as database:
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        shared = None
        if connection.vendor != "sqlite" and "workflows_setting" in tables:  # this machine may have the wrong key
            shared = database.execute("SELECT value FROM workflows_setting WHERE name = ?", [FINGERPRINT]).fetchone()
        return archive.Manifest(
            format=archive.FORMAT,
            version=version("crowdhub"),
            began_at=began_at,
            key_fingerprint=shared[0] if shared else key_fingerprint(),
            migrations=database.execute("SELECT app, name FROM django_migrations ORDER BY app, name").fetchall(),
            counts={
                name: database.execute(f"SELECT COUNT(*) FROM {table}").fetchone()[0]
                for name, table in COUNTED.items()
                if table in tables
            },
            files=archive.files_in(settings.HOME),
        )
