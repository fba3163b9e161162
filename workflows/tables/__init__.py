"""Reading and writing users' table files. docs/item-files.md states the rules."""

from workflows.tables.reading import EXTENSIONS, read_table
from workflows.tables.table import SheetRefusal, Table
from workflows.tables.text import ENCODINGS
from workflows.tables.writing import CONTENT_TYPES, Format, write_table

__all__ = ["CONTENT_TYPES", "ENCODINGS", "EXTENSIONS", "Format", "SheetRefusal", "Table", "read_table", "write_table"]
