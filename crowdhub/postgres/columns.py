"""Columns that hold, compare and sort what SQLite's do, so that a result does not depend on the database."""

from decimal import Decimal
from functools import cache
from typing import Any

from django.db.backends.postgresql import base, operations, schema
from psycopg.abc import Buffer
from psycopg.adapt import AdaptersMap, Dumper, Loader
from psycopg.postgres import types

DATA_TYPES = base.DatabaseWrapper.data_types | {
    "JSONField": "text",  # jsonb would reorder keys, respell numbers and refuse \u0000
    "CharField": "text",  # SQLite enforces no length, and all that it holds must fit
    "SlugField": "text",
    "IntegerField": "bigint",
    "PositiveIntegerField": "bigint",
}
# Like the columns, the other side must change the case of ASCII alone.
OPERATORS = {
    name: sql.replace("UPPER(%s)", 'UPPER(%s COLLATE "C")') for name, sql in base.DatabaseWrapper.operators.items()
}

# PostgreSQL's text cannot hold NUL, so it is spelt with Unicode's noncharacters, which are set aside for such uses.
_MARK, _NUL, _OWN_MARK = "\ufdd0", "\ufdd0\ufdd1", "\ufdd0\ufdd2"


class TextDumper(Dumper):
    def dump(self, obj: str) -> bytes:
        return obj.replace(_MARK, _OWN_MARK).replace("\0", _NUL).encode()


class TextLoader(Loader):
    def load(self, data: Buffer) -> str:
        text = str(data, "utf-8")
        return text.replace(_NUL, "\0").replace(_OWN_MARK, _MARK) if _MARK in text else text


class SumLoader(Loader):
    """A sum of integers is `numeric` here, and an integer in SQLite."""

    def load(self, data: Buffer) -> int | Decimal:
        text = str(data, "ascii")
        return int(text) if text.lstrip("-").isdigit() else Decimal(text)


@cache
def adapters(djangos: AdaptersMap) -> AdaptersMap:
    ours = AdaptersMap(djangos)
    ours.register_dumper(str, TextDumper)
    ours.register_loader(types["text"].oid, TextLoader)
    ours.register_loader(types["numeric"].oid, SumLoader)
    return ours


class Operations(operations.DatabaseOperations):
    integer_field_ranges = operations.DatabaseOperations.integer_field_ranges | {
        "IntegerField": (-(2**63), 2**63 - 1),
        "PositiveIntegerField": (0, 2**63 - 1),
    }

    def adapt_json_value(self, value: Any, encoder: Any) -> str:
        return super(operations.DatabaseOperations, self).adapt_json_value(value, encoder)

    def adapt_integerfield_value(self, value: Any, internal_type: Any) -> Any:
        return value

    def sql_flush(self, style: Any, tables: Any, *, reset_sequences: bool = False, **_: Any) -> list[str]:
        """TRUNCATE would wait for every reader, and is far slower on small tables."""
        if reset_sequences:
            return super().sql_flush(style, tables, reset_sequences=True, allow_cascade=True)
        return [f"DELETE FROM {self.quote_name(table)}" for table in tables]


class SchemaEditor(schema.DatabaseSchemaEditor):
    def _iter_column_sql(self, column_db_type: str, *others: Any) -> Any:
        """Text sorts by code point, whatever the server's locale."""
        collated = 'text COLLATE "C"' if column_db_type == "text" else column_db_type
        return super()._iter_column_sql(collated, *others)  # type: ignore[misc]

    def _create_like_index_sql(self, model: Any, field: Any) -> None:
        """Under that collation the ordinary index serves LIKE too."""
