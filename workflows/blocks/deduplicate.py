from collections.abc import Iterable, Mapping
from typing import Literal

from pydantic import Field

from workflows.blocks.base import Context, Parameters
from workflows.blocks.cells import Key, has_gap, key_of
from workflows.blocks.fields import ColumnList
from workflows.blocks.registry import register
from workflows.blocks.table_block import TableBlock, count_rows
from workflows.values import Value


@register("deduplicate")
class Deduplicate(TableBlock):
    """Keep one of each set of repeated rows."""

    title = "Deduplicate"

    class Params(Parameters):
        columns: ColumnList = Field(
            [],
            title="Columns",
            description="Rows are repeats when these are filled in and the same. Empty compares whole rows.",
        )
        keep: Literal["first", "last"] = Field("first", title="Keep", description="Which of the repeats stays.")

    params: Params

    def reads(self) -> Mapping[str, Iterable[str]]:
        return {"columns": self.params.columns}

    def transform(self, context: Context) -> Value:
        columns, keeps_last = self.params.columns, self.params.keep == "last"
        numbers: dict[Key | int, int] = {}
        for number, key in enumerate(map(key_of(columns or context.columns() or []), context.rows())):
            if columns and has_gap(key):  # two papers with no DOI are not the same paper
                numbers[number] = number
            elif keeps_last or key not in numbers:
                numbers[key] = number
        context.log.write(f"Removed {count_rows(context) - len(numbers):,} of {count_rows(context):,} rows.\n")
        kept = bytearray(count_rows(context))
        for number in numbers.values():
            kept[number] = True
        del numbers
        return Value.of_rows(row for row, is_kept in zip(context.rows(), kept, strict=True) if is_kept)
