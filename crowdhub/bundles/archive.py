"""The zip file of a bundle that anybody may have made. No member's name is ever used as a path."""

import hashlib
import io
import struct
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import orjson
from pydantic import ValidationError

from crowdhub.bundles import limits
from crowdhub.bundles.manifest import CHECKSUMS, FORMAT, MANIFEST, VERSION, Manifest
from workflows.errors import BlockError, Refusal
from workflows.media_checks import ZIP_FAULTS, GuardedZip
from workflows.spool import Spool
from workflows.tables.table import quoted
from workflows.values import CHUNK_ROWS, Row, TableTooLarge, Value

_FAULTS = (*ZIP_FAULTS, OSError, OverflowError, struct.error)
_BLOCK_BYTES = 2**20
_ENCRYPTED = 0x1


class Damaged(Refusal):
    def __init__(self, fault: str) -> None:
        super().__init__(f"The bundle is damaged, or was altered: {fault}. Get a fresh copy, or make it again.")


@contextmanager
def open_archive(path: Path) -> Iterator["Archive"]:
    if not path.is_file():
        raise Refusal(f"There is no file {path}. Check its name.")
    limits.require_size(size := path.stat().st_size, limits.FILE_BYTES, "A bundle")
    try:
        file = GuardedZip(path)
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}.") from None
    with file:
        try:
            zipped = zipfile.ZipFile(file)
        except Refusal:
            raise Refusal(f"The zip lists too many files. A bundle holds at most {limits.MEMBERS:,}.") from None
        except _FAULTS:
            raise Refusal("The file is not a bundle, or was cut short: it is no whole zip. Get a fresh copy.") from None
        yield Archive(zipped, size)


class Archive:
    def __init__(self, zipped: zipfile.ZipFile, size: int) -> None:
        self._zip, self._spool = zipped, Spool()
        members = [member for member in zipped.infolist() if not member.filename.endswith("/")]
        self._members = {member.filename: member for member in members}
        if len(self._members) < len(members):
            raise Damaged("two of its files have the same name")
        if MANIFEST not in self._members:
            raise Refusal(f"The zip is not a bundle: it has no {MANIFEST}. Choose a file that `crowdhub bundle` made.")
        self.manifest, self.checksum = self._read_manifest()
        files = self.manifest.files
        limits.require_totals(
            packed=size,
            unpacked=sum(member.file_size for member in members),
            members=len(members),
            rows=sum(each.rows or 0 for each in files.values()),
        )
        if strays := self._members.keys() - files.keys() - {MANIFEST, CHECKSUMS}:
            raise Damaged(f"its manifest does not list {quoted(min(strays))}")
        for name, described in files.items():
            if name not in self._members or self._members[name].file_size != described.size:
                raise Damaged(f"{name} is missing, or has the wrong size")

    def value(self, name: str) -> Value:
        """Checked, and kept in a temporary file."""
        if (described := self.manifest.files.get(name)) is None:
            raise Damaged(f"{name} is missing")
        self.copy(name, None)  # first, so that chance damage is reported as that
        try:
            with self._open(name) as member:
                if described.rows is not None:
                    return self._spool.table(_rows(name, member, described.rows))
                limits.require_size(described.size, limits.PIECE_BYTES, "A value that is not a table")
                return self._spool.value(orjson.loads(member.read(described.size)))
        except TableTooLarge:
            raise
        except BlockError:
            raise Damaged(f"{name} is nested too deeply") from None

    def copy(self, name: str, into: IO[bytes] | None) -> None:
        if (described := self.manifest.files.get(name)) is None:
            raise Damaged(f"{name} is missing")
        checksum = hashlib.sha256()
        for block in self._blocks(name):
            checksum.update(block)
            if into:
                into.write(block)
        if checksum.hexdigest() != described.sha256:
            raise Damaged(f"{name} does not match its checksum")

    def _read_manifest(self) -> tuple[Manifest, str]:
        text = self._whole(MANIFEST)
        try:
            document = orjson.loads(text)
            orjson.dumps([[[document]]])  # which allows less nesting, and the manifest's parts are stored with it
        except (orjson.JSONDecodeError, orjson.JSONEncodeError):
            raise Damaged(f"{MANIFEST} is not JSON, or is nested too deeply") from None
        _require_known_format(document)
        checksum = hashlib.sha256(text).hexdigest()
        if CHECKSUMS not in self._members or f"{checksum}  {MANIFEST}\n".encode() not in self._whole(CHECKSUMS):
            raise Damaged(f"{MANIFEST} does not match its checksum in {CHECKSUMS}")
        try:
            return Manifest.model_validate(document), checksum
        except ValidationError as error:
            fault = error.errors()[0]
            raise Damaged(f"in {MANIFEST}, {quoted('.'.join(map(str, fault['loc'])))}: {fault['msg']}") from None

    def _whole(self, name: str) -> bytes:
        limits.require_size(self._members[name].file_size, limits.MANIFEST_BYTES, f"A bundle's {name}")
        return b"".join(self._blocks(name))

    def _blocks(self, name: str) -> Iterator[bytes]:
        """zipfile stops at a member's stated size, and unpacks no more at a time than it is asked for."""
        with self._open(name) as member:
            yield from iter(lambda: member.read(_BLOCK_BYTES), b"")

    @contextmanager
    def _open(self, name: str) -> Iterator[IO[bytes]]:
        member = self._members[name]
        if member.flag_bits & _ENCRYPTED or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Damaged(f"{name} is encrypted, or packed with something other than deflate")
        try:
            with self._zip.open(member) as raw:
                yield io.BufferedReader(_InBlocks(raw), _BLOCK_BYTES)
        except orjson.JSONDecodeError:
            raise Damaged(f"{name} is not JSON, or is nested too deeply") from None
        except _FAULTS:
            raise Damaged(f"{name} cannot be unpacked") from None


class _InBlocks(io.RawIOBase):
    def __init__(self, member: IO[bytes]) -> None:
        self._member = member

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._member.read(min(len(buffer), _BLOCK_BYTES))
        buffer[: len(block)] = block
        return len(block)


def _require_known_format(document: Any) -> None:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise Refusal(f"The zip is not a bundle: its {MANIFEST} is another program's.")
    if type(version := document.get("version")) is not int or version < 1:
        raise Damaged("it states no version of the format")
    if version > VERSION:
        raise Refusal(f"The bundle has format {version}, and this CrowdHub reads up to {VERSION}. Upgrade CrowdHub.")


def _rows(name: str, member: IO[bytes], wanted: int) -> Iterator[Row]:
    columns: set[str] = set()
    count = size = 0
    while line := member.readline(limits.PIECE_BYTES + 1):
        size = len(line) + (size if count % CHUNK_ROWS else 0)
        limits.require_size(size, limits.PIECE_BYTES, "A thousand rows of a table")
        count += 1
        if count > wanted or not isinstance(row := orjson.loads(line), dict):
            raise Damaged(f"line {count:,} of {name} is not one of its rows")
        columns.update(row)
        limits.require_within(len(columns), limits.COLUMNS, "columns in a table")
        yield row
    if count < wanted:
        raise Damaged(f"{name} has {count:,} of its {wanted:,} rows")
