"""Excel and OpenDocument workbooks."""

import pickle
import signal
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from workflows.errors import Refusal, suggest
from workflows.tables import limits
from workflows.tables.cells import Column
from workflows.tables.grid import read_grid
from workflows.tables.table import SheetRefusal, Source, Table, quoted

_SCRIPT = Path(__file__).with_name("sheet_process.py")
_FAULTS = {
    "damage": "This is not a workbook, or it is damaged. Open it in a spreadsheet and save it again as .xlsx or CSV.",
    "size": "The sheet is too large to open. Delete any stray cells far from the table, or save it as CSV.",
    "password": "The workbook has a password. Save a copy without one.",
}


def read_workbook(source: Source, sheet: str | None) -> Table:
    _check_unpacked_size(source)
    wanted = (sheet or "").replace("\0", " ")  # an argument cannot hold one, and no sheet's name does
    command = [sys.executable, "-P", str(_SCRIPT), str(source.path), wanted]
    command += [str(limits.WORKBOOK_MEMORY), str(limits.WORKBOOK_SECONDS), str(limits.SLICE_BYTES)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        messages, sheets = _messages(source, process), []
        try:
            sheets = next(messages)
            return _read_sheet(source, sheet, sheets, messages)
        except Refusal as refusal:
            raise SheetRefusal(str(refusal), sheets) from None
        finally:
            process.kill()


def _read_sheet(source: Source, wanted: str | None, sheets: list[str], messages: Iterator[Any]) -> Table:
    if wanted and wanted not in sheets:
        raise source.refusal(f"There is no sheet {quoted(wanted)}. {suggest(wanted, sheets)}")
    name = next(messages, None)
    if name is None:
        empty = f"The sheet {quoted(wanted)}" if wanted else "The workbook"
        raise source.refusal(f"{empty} is empty. Give it a header row and at least one row below.")
    if others := [quoted(other) for other in sheets if other != name]:
        source.notes.append(f"Read the sheet {quoted(name)}, and not {', '.join(others)}.")
    source.unit = f"sheet {quoted(name)}, row" if others else "row"
    table = read_grid(source, enumerate(chain.from_iterable(messages), 1), Column)
    return replace(table, sheets=sheets, sheet=name)


def _messages(source: Source, process: subprocess.Popen[bytes]) -> Iterator[Any]:
    assert process.stdout
    while True:
        try:
            message = pickle.load(process.stdout)
        except (EOFError, pickle.UnpicklingError):
            break
        if isinstance(message, dict):
            raise source.refusal(_FAULTS[message["fault"]])
        yield message
    if status := process.wait():
        raise source.refusal(
            _FAULTS["size" if -status in (signal.SIGABRT, signal.SIGKILL, signal.SIGXCPU) else "damage"]
        )


def _check_unpacked_size(source: Source) -> None:
    try:
        with zipfile.ZipFile(source.path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return  # an .xls file, or a damaged one, which calamine reports
    if size > limits.UNPACKED_BYTES:
        megabytes = limits.UNPACKED_BYTES // limits.MEGABYTE
        raise source.refusal(f"The workbook unpacks to over {megabytes:,} MB. Save the sheet as CSV.")
