"""A script that sends one sheet of a workbook to standard output, as pickled messages.

Calamine holds a whole sheet in memory, as a full rectangle, and aborts its process when memory runs out. A small file
with one stray cell far from its table can take gigabytes. So it runs apart from the server, under a memory limit.
"""

import datetime
import pickle
import resource
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import python_calamine as calamine

_BATCH_CELLS = 5000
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


def _messages(path: Path, wanted: str) -> Iterator[Any]:
    """The sheets' names, then the chosen sheet's name, then batches of rows."""
    with path.open("rb") as file:
        workbook = calamine.CalamineWorkbook.from_filelike(file)
    worksheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    yield [sheet.name for sheet in worksheets]
    visible = [sheet.name for sheet in worksheets if sheet.visible == calamine.SheetVisibleEnum.Visible]
    opened = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in ([wanted] if wanted else visible))
    filled = (sheet for sheet in opened if sheet.start is not None)
    if not (sheet := next(filled, None)):
        return
    if sheet.width == 1 and sheet.height <= _COVER_ROWS:
        sheet = next((later for later in filled if later.width > 1 and later.height > sheet.height), sheet)
    yield sheet.name
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    while batch := list(islice(rows, 1 + _BATCH_CELLS // sheet.width)):
        yield [[cell if type(cell) is str else _plain(cell) for cell in row] for row in batch]


def main(path: str, wanted: str, memory: str) -> None:
    with suppress(ValueError):  # macOS has no such limit, and a lower one may be in force already
        resource.setrlimit(resource.RLIMIT_AS, (int(memory), int(memory)))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        for message in _messages(Path(path), wanted):
            pickle.dump(message, sys.stdout.buffer)
    except calamine.PasswordError:
        pickle.dump({"fault": "password"}, sys.stdout.buffer)
    except (calamine.CalamineError, MemoryError) as error:
        is_large = isinstance(error, MemoryError) or "limit exceeded" in str(error)
        pickle.dump({"fault": "size" if is_large else "damage"}, sys.stdout.buffer)


if __name__ == "__main__":
    main(*sys.argv[1:])
