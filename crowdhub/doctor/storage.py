"""Checks of the disk and the database."""

import os
import shutil
import stat
from datetime import timedelta
from pathlib import Path

import psutil
from django.conf import settings
from django.db import DatabaseError, connection
from django.template.defaultfilters import filesizeformat
from django.utils import timezone

from crowdhub import schema
from crowdhub.doctor.findings import Findings, error, ok, skipped, some, warning
from crowdhub.doctor.opening import AS_THE_SERVER
from runs.crowd.models import Order
from runs.models import Source
from runs.sql import query
from workflows.errors import Refusal
from workflows.models import AuditEntry

FULL_BYTES, LOW_BYTES = 100 * 2**20, 2**30
NETWORK_DISKS = ("nfs", "cifs", "smb", "afpfs", "fuse.sshfs", "9p")
BACKUP_DAYS = 7
RESTORE = "Stop CrowdHub, keep a copy of the database, and restore the latest backup into an empty home."


def permissions() -> Findings:
    home, found = settings.HOME, False
    key = home / "secret_key"
    if key.exists() and key.stat().st_mode & stat.S_IRWXO:
        found = True
        yield error("The secret key is not kept from other users.", f"chmod 600 {key}")
    if home.stat().st_mode & stat.S_IRWXO:
        found = True
        yield warning("Other users may enter the home, which holds participants' data.", f"chmod 700 {home}")
    if locked := [path.name for path in home.glob("crowdhub.sqlite3*") if not os.access(path, os.R_OK | os.W_OK)]:
        found = True
        yield error(f"This user may not write to {some(locked)}.", f"Give the server's user all of {home}: chown -R")
    if not found:
        yield ok("Other users are kept out of the home.")


def disk() -> Findings:
    free = shutil.disk_usage(settings.HOME).free
    size = file.stat().st_size if (file := _sqlite_file()) and file.exists() else 0
    said, remedy = f"{filesizeformat(free)} are free", "Free some space, move old backups away, or enlarge the disk."
    if free < FULL_BYTES:
        yield error(f"Only {said}. On a full disk, no answer can be stored.", remedy)
    elif free < max(LOW_BYTES, 2 * size):
        yield warning(f"Only {said}. A backup or an upgrade needs twice the database, {filesizeformat(size)}.", remedy)
    else:
        yield ok(f"{said}.")
    mounts = [each for each in psutil.disk_partitions(all=True) if settings.HOME.is_relative_to(each.mountpoint)]
    if file and mounts and (kind := max(mounts, key=lambda m: len(m.mountpoint)).fstype).startswith(NETWORK_DISKS):
        yield error(f"The home is on a network disk ({kind}), where SQLite is unsafe.", "Move it to a local disk.")


def database() -> Findings:
    """From here on the database itself refuses any write."""
    if (file := _sqlite_file()) and not file.exists():
        yield error(f"There is no {file}.", f"{AS_THE_SERVER} `crowdhub serve` creates a new database.")
        return
    try:
        query("PRAGMA query_only = ON" if file else "SET default_transaction_read_only = on")
        connection.introspection.table_names()
    except (DatabaseError, Refusal) as fault:
        remedy = RESTORE if file else "Check DATABASE_URL, and that PostgreSQL runs and lets this machine in."
        yield error(f"It cannot be opened: {fault}", remedy)
        return
    if file:
        yield ok(f"SQLite, {filesizeformat(file.stat().st_size)}.")
        return
    [(version, used, most, is_durable)] = query(
        "SELECT current_setting('server_version'), (SELECT SUM(numbackends) FROM pg_stat_database),"
        " current_setting('max_connections')::int,"
        " current_setting('fsync') = 'on' AND current_setting('synchronous_commit') <> 'off'"
    )
    yield ok(f"PostgreSQL {version}, with {used} of {most} connections in use.")
    if used > 0.8 * most:
        yield warning("PostgreSQL is nearly out of connections.", "Raise max_connections.")
    if not is_durable:
        yield warning("A power cut could lose acknowledged answers.", "Turn fsync and synchronous_commit on.")


def migrations() -> Findings:
    try:
        lacking = schema.lacking(schema.applied())
    except Refusal as refusal:
        yield error(str(refusal), "Install the same version on every machine.")
        return
    if lacking:
        remedy = "Stop CrowdHub on every machine, and run `crowdhub upgrade`."
        yield error(f"The database lacks {len(lacking):,} of this version's changes.", remedy)
    else:
        yield ok("The database is this version's.")


def integrity() -> Findings:
    if _sqlite_file():
        try:
            faults = [line for (line,) in query("PRAGMA integrity_check(5)") if line != "ok"]
            orphans = query("SELECT DISTINCT `table` FROM pragma_foreign_key_check")
            faults += [f"rows of {table} refer to rows that are gone" for (table,) in orphans]
        except DatabaseError as fault:
            faults = [str(fault)]
        guards = "SELECT COUNT(*) = 3 FROM sqlite_master WHERE type = 'trigger' AND name GLOB 'ledger_*'"
    else:
        invalid = query("SELECT indexrelid::regclass::text FROM pg_index WHERE NOT indisvalid")
        faults = [f"the index {name} is invalid" for (name,) in invalid]
        guards = "SELECT COUNT(*) = 1 FROM pg_trigger WHERE tgname = 'ledger_refuses' AND tgenabled <> 'D'"
    if faults:
        yield error(f"The database is damaged: {some(faults)}.", RESTORE)
    elif not query(guards)[0][0]:
        yield error("The triggers that keep the ledger append-only are gone, so it may have been altered.", RESTORE)
    else:
        yield ok("No damage was found, and the ledger is append-only.")


def backups() -> Findings:
    made = AuditEntry.objects.filter(project_id__isnull=True, kind="exported", what__startswith="Made the backup ")
    last = made.order_by("-pk").values_list("at", flat=True).first()
    if last and timezone.now() - last < timedelta(days=BACKUP_DAYS):
        yield ok(f"The last was made on {last:%Y-%m-%d}.")
    elif Order.objects.filter(run__source=Source.LIVE, collected__gt=0).exists():
        yield warning(
            f"There are real answers, and no backup from the last {BACKUP_DAYS} days.",
            "Run `crowdhub backup` every day, and keep the files and the secret key on another machine.",
        )
    else:
        yield skipped("There are no real answers yet.")


def _sqlite_file() -> Path | None:
    return Path(connection.settings_dict["NAME"]) if connection.vendor == "sqlite" else None
