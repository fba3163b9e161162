"""The backup file: a zip of a manifest, the database in SQLite's form, and the home's other files."""

import os
import sqlite3
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path, PurePosixPath

from pydantic import BaseModel, ValidationError

from crowdhub.databases import SQLITE_FILE
from workflows.errors import Refusal

FORMAT = 1
MANIFEST = "backup.json"
FOLDERS = ("plugins", "switches")  # of the home


class Manifest(BaseModel):
    format: int
    version: str
    began_at: datetime
    key_fingerprint: str
    migrations: list[tuple[str, str]]
    counts: dict[str, int]
    files: list[str]  # besides the database

    @property
    def contents(self) -> str:
        return ", ".join(f"{count:,} {name[:-1] if count == 1 else name}" for name, count in self.counts.items())


class _Format(BaseModel):
    format: int


def files_in(home: Path) -> list[str]:
    found = (file.relative_to(home) for folder in FOLDERS for file in (home / folder).rglob("*") if file.is_file())
    return sorted(file.as_posix() for file in found if "__pycache__" not in file.parts)


def write(file: Path, manifest: Manifest, database: Path, home: Path) -> None:
    """Reads it back, so that a disk's fault shows now rather than on the day that it is needed."""
    with open(file, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as out:
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            archive.writestr(MANIFEST, manifest.model_dump_json(indent=1), zipfile.ZIP_DEFLATED)
            archive.write(database, SQLITE_FILE)
            for name in manifest.files:
                archive.write(home / name, name)
        out.flush()
        os.fsync(out.fileno())
    with zipfile.ZipFile(file) as archive:
        if damaged := archive.testzip():
            raise OSError(f"{damaged} did not read back as it was written")


def read_manifest(file: Path) -> Manifest:
    with refusing_damage(file), zipfile.ZipFile(file) as archive:
        with archive.open(MANIFEST) as member:
            text = member.read(10_000_000)
        if _Format.model_validate_json(text).format > FORMAT:
            raise Refusal(f"{file} is from a newer version of CrowdHub. Install that version to restore it.")
        manifest = Manifest.model_validate_json(text)
        for path in map(PurePosixPath, manifest.files):
            if len(path.parts) < 2 or path.parts[0] not in FOLDERS or ".." in path.parts:
                raise zipfile.BadZipFile("it names a file that no backup holds")
        return manifest


def unpack(file: Path, manifest: Manifest, folder: Path) -> None:
    """Each member's checksum is checked as it is read."""
    with refusing_damage(file), zipfile.ZipFile(file) as archive:
        archive.extractall(folder, [SQLITE_FILE, *manifest.files])


@contextmanager
def refusing_damage(file: Path) -> Iterator[None]:
    damage = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, sqlite3.DatabaseError)
    try:
        yield
    except Refusal:
        raise
    except damage as error:
        cause = "its manifest cannot be read" if isinstance(error, ValidationError) else str(error).strip('"')
        raise Refusal(f"{file} is damaged, or is not a backup of CrowdHub: {cause}. Use another copy.") from None
