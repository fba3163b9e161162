"""Reading and writing users' table files. docs/item-files.md states the rules."""

from workflows.tables.reading import EXTENSIONS, read_table
from workflows.tables.table import Table
from workflows.tables.writing import CONTENT_TYPES, Format, write_table

__all__ = ["CONTENT_TYPES", "EXTENSIONS", "Format", "Table", "read_table", "write_table"]
