"""A script that sends one sheet of a workbook to standard output, as pickled messages.

Calamine holds a whole sheet in memory, as a full rectangle, and aborts its process when memory runs out. A small file
with one stray cell far from its table can take gigabytes. So it runs apart from the server, under a memory limit,
and is given a large .xlsx sheet a slice at a time.
"""

import datetime
import pickle
import posixpath
import re
import resource
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

import python_calamine as calamine

_BATCH_CELLS = 5000
_SHEETS = "xl/worksheets/"
_SHEET_DATA = re.compile(rb"<(\w+:)?sheetData>")
_COVER_ROWS = 5  # a first sheet with no more than these, in one column, is a cover


def _plain(cell: Any) -> Any:
    match cell:
        case float():
            return int(cell) if cell.is_integer() and abs(cell) < 2**53 else cell
        case int():
            return cell
        case datetime.date() | datetime.time():
            return cell.isoformat()
        case datetime.timedelta():
            minutes, seconds = divmod(abs(cell.total_seconds()), 60)
            clock = f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
            return f"-{clock}" if cell.days < 0 else clock
    return cell.value  # an error, such as #N/A


def _large_sheets(path: Path, slice_bytes: int) -> dict[str, str]:
    """The sheets of an .xlsx file that are worth slicing, each with its member of the archive."""
    try:
        with zipfile.ZipFile(path) as archive:
            large = {member.filename for member in archive.infolist() if member.file_size > slice_bytes}
            if not any(name.startswith(_SHEETS) for name in large):
                return {}
            links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
            sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).findall("{*}sheets/{*}sheet")
        members = {link.attrib["Id"]: posixpath.join("/xl", link.attrib["Target"])[1:] for link in links}
        return {
            sheet.attrib["name"]: members[link]
            for sheet in sheets
            for attribute, link in sheet.items()
            if attribute.endswith("}id") and members[link] in large
        }
    except (zipfile.BadZipFile, KeyError, ElementTree.ParseError):
        return {}  # another format, or damage that calamine will report


def _slices(xml: IO[bytes], slice_bytes: int) -> Iterator[list[bytes]]:
    """A sheet's XML as several smaller sheets, cut between rows."""
    text = xml.read(slice_bytes)
    if not (start := _SHEET_DATA.search(text)):
        yield [text, xml.read()]
        return
    head, text, prefix = text[: start.end()], text[start.end() :], start[1] or b""
    while more := xml.read(slice_bytes):
        rows, row_end, rest = text.rpartition(b"</%brow>" % prefix)
        text = rest + more
        yield [head, rows, row_end, b"</%bsheetData></%bworksheet>" % (prefix, prefix)]
    yield [head, text]


def _sliced_workbooks(path: Path, member: str, slice_bytes: int) -> Iterator[calamine.CalamineWorkbook]:
    """The workbook again and again, each time with the next slice in place of the sheet."""
    with zipfile.ZipFile(path) as archive, archive.open(member) as xml, tempfile.TemporaryFile() as file:
        for pieces in _slices(xml, slice_bytes):
            file.seek(0)
            file.truncate()
            with zipfile.ZipFile(file, "w") as copy:
                with copy.open(member, "w") as target:
                    target.writelines(pieces)
                pieces.clear()
                for name in archive.namelist():
                    if name.endswith((".xml", ".rels")) and not name.startswith(_SHEETS):
                        with archive.open(name) as original, copy.open(name, "w") as target:
                            shutil.copyfileobj(original, target)
            file.flush()
            file.seek(0)
            # By path, or calamine would hold all the file's bytes. It has no name, so a kill leaves nothing behind.
            with calamine.CalamineWorkbook.from_path(f"/dev/fd/{file.fileno()}") as workbook:
                yield workbook


def _batches(parts: Iterable[calamine.CalamineSheet]) -> Iterator[list[list[Any]]]:
    """The rows of a sheet's parts, from its first row and column."""
    done, width = 0, 0
    for part in parts:
        assert part.start is not None
        top, left = part.start
        width = max(width, left + part.width)
        before, after = [""] * left, [""] * (width - left - part.width)
        yield [[]] * (top - done)
        rows: Iterator[list[Any]] = islice(part.iter_rows(preserve_errors=True), top, None)
        while batch := list(islice(rows, 1 + _BATCH_CELLS // width)):
            yield [
                [*before, *[c if type(c) is str else _plain(c) for c in row[-part.width :]], *after] for row in batch
            ]
        done = max(done, top) + part.height


def _workbook(path: Path) -> calamine.CalamineWorkbook:
    try:
        with path.open("rb") as file:
            return calamine.CalamineWorkbook.from_filelike(file)
    except calamine.PasswordError:
        raise
    except calamine.CalamineError:
        # Calamine says that an OpenDocument file has too many cells only where its name gives the format.
        with tempfile.TemporaryDirectory() as folder:
            (named := Path(folder, "workbook.ods")).symlink_to(path.resolve())
            return calamine.CalamineWorkbook.from_path(named)


def _messages(path: Path, wanted: str, slice_bytes: int) -> Iterator[Any]:
    """The sheets' names, then the chosen sheet's name, then batches of rows."""

    @cache
    def whole() -> calamine.CalamineWorkbook:
        return _workbook(path)

    def parts(name: str) -> Iterator[calamine.CalamineSheet]:
        if name in large:
            whole.cache_clear()
        for workbook in _sliced_workbooks(path, large[name], slice_bytes) if name in large else [whole()]:
            if (part := workbook.get_sheet_by_name(name, load_merged_cells=False)).start is not None:
                yield part

    large = _large_sheets(path, slice_bytes)
    worksheets = [sheet for sheet in whole().sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    yield [sheet.name for sheet in worksheets]
    visible = [sheet.name for sheet in worksheets if sheet.visible == calamine.SheetVisibleEnum.Visible]
    filled = ((first, rest) for rest in map(parts, [wanted] if wanted else visible) for first in islice(rest, 1))
    if not (chosen := next(filled, None)):
        return
    if (cover := chosen[0]).width == 1 and cover.height <= _COVER_ROWS:
        chosen = next((later for later in filled if later[0].width > 1 and later[0].height > cover.height), chosen)
    yield chosen[0].name
    yield from _batches(chain(chosen[:1], chosen[1]))


def main(path: str, wanted: str, memory: str, seconds: str, slice_bytes: str) -> None:
    with suppress(ValueError):  # macOS has no such limit, and a lower one may be in force already
        resource.setrlimit(resource.RLIMIT_AS, (int(memory), int(memory)))
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_CPU, (int(seconds), int(seconds)))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        for message in _messages(Path(path), wanted, int(slice_bytes)):
            pickle.dump(message, sys.stdout.buffer)
    except calamine.PasswordError:
        pickle.dump({"fault": "password"}, sys.stdout.buffer)
    except (calamine.CalamineError, MemoryError) as error:
        is_large = isinstance(error, MemoryError) or "limit exceeded" in str(error)
        pickle.dump({"fault": "size" if is_large else "damage"}, sys.stdout.buffer)


if __name__ == "__main__":
    main(*sys.argv[1:])
