"""Opens a table file with the reader for its format."""

from dataclasses import replace
from pathlib import Path

from workflows.tables import limits
from workflows.tables.delimited import read_delimited
from workflows.tables.json_rows import read_json
from workflows.tables.table import Source, Table

_DELIMITED = (".csv", ".tsv", ".tab", ".txt")
_JSON = (".json", ".jsonl", ".ndjson")
_WORKBOOK = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
EXTENSIONS = (*_DELIMITED, *_WORKBOOK, *_JSON)

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    path: Path,
    *,
    name: str | None = None,
    keep_text: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Table:
    """Checks the whole file and returns its table, or raises a Refusal.

    `name` is the file's name as the user knows it. `keep_text` leaves the cells of CSV and TSV files as typed.
    `encoding` is a text file's, which is otherwise guessed.
    """
    source = Source(path, name or path.name or str(path), encoding)
    try:
        return _read(source, keep_text, sheet)
    except FileNotFoundError:
        raise source.refusal(f"There is no such file{'' if name else f' in {path.parent}'}. Check the path.") from None
    except OSError as error:
        raise source.refusal(f"The file cannot be read ({error.strerror}). Put that right and try again.") from None


def _read(source: Source, keep_text: bool, sheet: str | None) -> Table:
    size = source.path.stat().st_size
    if not source.path.is_file():
        kind = "folder" if source.path.is_dir() else "pipe or device"
        raise source.refusal(f"This is a {kind}. Give a CSV, Excel or JSON file.")
    if size > limits.FILE_BYTES:
        raise source.refusal(f"The file is over {limits.FILE_BYTES // limits.MEGABYTE:,} MB. Split it into several.")
    extension = Path(source.name).suffix.lower()
    if extension and extension not in EXTENSIONS:
        raise source.refusal(f"{extension} files cannot be read as tables. Save it as one of {', '.join(EXTENSIONS)}.")
    with source.path.open("rb") as file:
        start = file.read(64)
    # Content outranks the name: people rename workbooks to .csv, and sites export tab-separated text as .xls.
    if start.startswith(_WORKBOOK_STARTS):
        from workflows.tables.workbooks import read_workbook

        return read_workbook(source, sheet)
    if extension in _JSON or b"".join(start.split()).startswith((b'{"', b'[{"')):
        table = read_json(source, one_per_line=extension in (".jsonl", ".ndjson"))
    else:
        table = read_delimited(source, keep_text)
    return replace(table, encoding=source.encoding)
