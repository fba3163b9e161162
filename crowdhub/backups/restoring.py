"""Restoring a backup. It is unpacked, upgraded and held in a folder apart, and only then put in place."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.db import connection, transaction

from crowdhub import agreement, copying, schema
from crowdhub.backups import archive, making, snapshots, upgrading
from crowdhub.databases import SQLITE_FILE
from runs.sql import backend
from workflows.errors import Refusal

_PREPARE = (
    "import sys; from crowdhub.startup import open_home; open_home(migrate=False);"
    " from crowdhub.backups.holding import prepare; print(*prepare(sys.argv[1]), sep='\\n')"
)


def restore(file: Path, manifest: archive.Manifest, *, store_key: bool) -> list[str]:
    """Gives what a person should know. `store_key` makes the key that is in use the home's."""
    schema.lacking(manifest.migrations, subject=str(file))
    _require_empty()
    with tempfile.TemporaryDirectory(prefix=".unfinished-restore-", dir=settings.HOME) as name:
        staging, database = Path(name), Path(name, SQLITE_FILE)
        archive.unpack(file, manifest, staging)
        with archive.refusing_damage(file):
            snapshots.check(database)
        notes = _prepare(staging, f"{manifest.began_at:%Y-%m-%d %H:%M:%S} UTC")
        kept = [name for name in manifest.files if (settings.HOME / name).exists()]
        notes += [f"The home has its own {name}, which was left as it is." for name in kept]
        files = [name for name in manifest.files if name not in kept] + ["secret_key"] * store_key
        with backend.migrating():
            _require_empty()
            with _files_moved(staging, files):
                _install(database)
    return notes


def _require_empty() -> None:
    if connection.vendor == "sqlite" and not Path(connection.settings_dict["NAME"]).exists():
        return  # looking would create it
    if not (done := schema.applied()):
        return
    if server := upgrading.running_server():
        raise Refusal(f"CrowdHub is running on this database ({server}). Restore into an empty home instead.")
    if used := copying.first_used(copying.stored_models(schema.models_at(done)), "default"):
        where = "CROWDHUB_HOME to a new folder" if connection.vendor == "sqlite" else "DATABASE_URL to a new database"
        raise Refusal(f"This installation is not empty: it has {used}, and a restore replaces nothing. Set {where}.")


def _prepare(staging: Path, taken_at: str) -> list[str]:
    """In a process of its own, since migrations and services work on the default database."""
    apart = {"CROWDHUB_HOME": str(staging), "DATABASE_URL": "", "REDIS_URL": "", "PYTHONUTF8": "1"}
    env = os.environ | apart | {"CROWDHUB_SECRET_KEY": ""}
    (staging / "secret_key").touch(0o600)
    (staging / "secret_key").write_text(settings.SECRET_KEY)
    done = subprocess.run([sys.executable, "-c", _PREPARE, taken_at], env=env, capture_output=True, encoding="utf-8")
    if done.returncode:
        cause = (done.stderr.strip().splitlines() or ["its process was killed"])[-1]
        raise Refusal(f"The backup could not be opened by this version, and nothing was restored: {cause}")
    return [line for line in done.stdout.splitlines() if line]


@contextmanager
def _files_moved(staging: Path, names: list[str]) -> Iterator[None]:
    """They come first, so that no restored database is ever without its key. They go again if it fails."""
    moved = []
    try:
        for name in names:
            (target := settings.HOME / name).parent.mkdir(parents=True, exist_ok=True)
            making.sync(staging / name)
            if target.exists():  # a key that some other database may be used with
                target.rename(f"{target}.replaced-{os.urandom(4).hex()}")
            moved.append((staging / name).rename(target))
        making.sync(settings.HOME)
        yield
    except BaseException:
        if not _has_arrived():
            for target in moved:
                target.unlink()
        raise


def _has_arrived() -> bool:
    """A commit may have succeeded though its reply was lost, or was followed by Ctrl-C."""
    try:
        _require_empty()
    except Exception:
        return True
    return False


def _install(database: Path) -> None:
    if connection.vendor == "sqlite":
        snapshots.put_in_place(database)
        return
    upgrading.migrate()
    with snapshots.opened(database) as alias, transaction.atomic():
        copying.load(copying.dump(alias), "default")
        agreement.adopt_key()
    connection.cursor().execute("ANALYZE")
