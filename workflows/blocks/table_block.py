"""What the blocks that read one table share."""

from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import chain
from random import Random
from typing import Any

import orjson

from workflows.blocks.base import BlockType, Columns, Context, merge_columns, require_column
from workflows.values import CHUNK_ROWS, Row, Value


class TableBlock(BlockType):
    """Reads its parents' rows in turn, and checks their columns in the same way before a run and during it."""

    def reads(self) -> Mapping[str, Iterable[str]]:
        """The columns that must exist, under the parameter that names them."""
        return {}

    def gives(self, columns: Columns) -> Columns:
        return columns

    def transform(self, context: Context) -> Any:
        raise NotImplementedError

    def check(self, inputs: Mapping[str, Columns]) -> Columns:
        # An empty table has no columns to miss.
        columns = merge_columns(inputs.values()) or None
        for param, names in self.reads().items():
            for name in filter(None, names):
                require_column(name, columns, param=param)
        return self.gives(columns)

    def run(self, context: Context) -> Any:
        self.check({"rows": context.columns()})
        return self.transform(context)


def free_name(name: str, taken: Container[str], *, prefix: str) -> str:
    while name in taken:
        name = prefix + name
    return name


def count_rows(context: Context) -> int:
    return sum(table.row_count or 0 for table in context.tables().values())


def shuffled(count: int, *, seed: str) -> list[int]:
    """The numbers below `count` in a random order. Unlike `shuffle`, `random` is the same in every Python."""
    draw = Random(seed).random
    return sorted(range(count), key=lambda _: draw())


def deal(rows: Iterable[tuple[str, Row]], ports: Sequence[str]) -> dict[str, Value]:
    """A table for each port, from pairs of port and row. Only one chunk for each port is held decoded."""
    waiting: dict[str, list[Row]] = {port: [] for port in ports}
    packed: dict[str, list[bytes]] = {port: [] for port in ports}
    for port, row in rows:
        batch = waiting[port]
        batch.append(row)
        if len(batch) == CHUNK_ROWS:
            # The copy drops the spare room that orjson leaves in its result.
            packed[port].append(bytes(memoryview(orjson.dumps(batch))))
            batch.clear()
    return {
        port: Value.of_rows(chain(chain.from_iterable(map(orjson.loads, packed.pop(port))), batch))
        for port, batch in waiting.items()
    }
