"""What the blocks that read one table share."""

from collections.abc import Container, Iterable, Mapping
from typing import Any

from workflows.blocks.base import BlockType, Columns, Context, merge_columns, require_column


class TableBlock(BlockType):
    """Reads its parents' rows in turn, and checks their columns in the same way before a run and during it."""

    def reads(self) -> Mapping[str, Iterable[str | None]]:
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
