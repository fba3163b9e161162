"""Reading and writing users' table files."""

from workflows.tables.reading import read_table
from workflows.tables.table import Table

__all__ = ["Table", "read_table"]
