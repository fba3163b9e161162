"""Opens a table file by its format."""

import csv
import json
import re
from pathlib import Path

from workflows.errors import Refusal
from workflows.tables.table import Table

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}|")


def read_table(path: Path, *, name: str | None = None, keep_text: bool = False, sheet: str | None = None) -> Table:
    name = name or path.name
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = json.load(file) if name.lower().endswith(".json") else list(csv.DictReader(file))
    except (OSError, ValueError, csv.Error) as error:
        raise Refusal(f"{name} cannot be read: {error}. Check the file and try again.") from None
    if not isinstance(rows, list) or not all(isinstance(row, dict) and None not in row for row in rows):
        raise Refusal(f"{name} is not a table. Give a header and rows, or a list of objects.")
    columns = list(dict.fromkeys(column for row in rows for column in row))
    if not keep_text and not name.lower().endswith(".json"):
        for column in columns:
            if all(_INTEGER.fullmatch(row[column] or "") for row in rows):
                for row in rows:
                    row[column] = int(row[column]) if row[column] else None
    return Table(columns, len(rows), lambda: iter(rows))
