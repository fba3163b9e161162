from pydantic import Field

from workflows.blocks.base import Columns, Context, Parameters
from workflows.blocks.registry import register
from workflows.blocks.table_block import TableBlock
from workflows.errors import BlockError
from workflows.values import Value, require_room


@register("concatenate")
class Concatenate(TableBlock):
    """Put several tables' rows one after another."""

    title = "Concatenate"

    class Params(Parameters):
        source_column: str = Field(
            "", title="Source column", description="A new column that says which block each row came from, if wanted."
        )

    params: Params

    def gives(self, columns: Columns) -> Columns:
        source = self.params.source_column
        if not source or columns is None:
            return columns
        if source in columns:
            raise BlockError(f"Its input already has a column “{source}”. Choose another name.", param="source_column")
        return [*columns, source]

    def transform(self, context: Context) -> Value:
        source, tables = self.params.source_column, context.tables()
        require_room(sum(table.size for table in tables.values()))
        if not source:
            return Value.of_rows(context.rows())
        return Value.of_rows({**row, source: name} for name, table in tables.items() for row in table.rows())
