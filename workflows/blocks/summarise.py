from collections.abc import Iterable, Mapping
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from workflows.blocks.base import Columns, Context, Parameters
from workflows.blocks.fields import ONE_OR_MANY, ColumnList, OptionalColumn, require_distinct
from workflows.blocks.registry import register
from workflows.blocks.summaries import summarise
from workflows.blocks.table_block import TableBlock
from workflows.values import Value


class Summary(Parameters):
    function: Literal["count", "distinct", "sum", "mean", "median", "min", "max", "sd"] = Field(
        "count", title="Function", description="Empty cells are left out. The sd is the sample's (n - 1)."
    )
    column: OptionalColumn = Field("", title="Column", description="What to summarise. A count of rows needs none.")
    name: str = Field("", title="Name", description="The new column. By default, a name such as mean_seconds.")

    @model_validator(mode="after")
    def _has_column(self) -> Self:
        if not self.column and self.function != "count":
            raise ValueError(f"“{self.function}” needs a column. Choose one.")
        return self


@register("summarise")
class Summarise(TableBlock):
    """Group the rows, and count, add up or average each group."""

    title = "Group and summarise"
    category = "Analysis"

    class Params(Parameters):
        group_by: ColumnList = Field(
            [], title="Group by", description="One row for each mix of these columns' values. Empty gives one in all."
        )
        summaries: Annotated[list[Summary], Field(min_length=1), ONE_OR_MANY] = Field(
            [{"function": "count"}],
            validate_default=True,
            title="Summaries",
            description="One new column each.",
        )

        def output_columns(self) -> list[str]:
            names = [each.name or "_".join(filter(None, [each.function, each.column])) for each in self.summaries]
            return [*self.group_by, *names]

        @model_validator(mode="after")
        def _distinct_names(self) -> Self:
            require_distinct(self.output_columns(), what="output columns")
            return self

    params: Params

    def reads(self) -> Mapping[str, Iterable[str]]:
        return {"group_by": self.params.group_by, "summaries": [each.column for each in self.params.summaries]}

    def gives(self, columns: Columns) -> Columns:
        return self.params.output_columns()

    def transform(self, context: Context) -> Value:
        names = self.params.output_columns()
        measures = [(each.function, each.column) for each in self.params.summaries]
        groups = summarise(context.rows(), self.params.group_by, measures, param="summaries")
        return Value.of_rows(dict(zip(names, cells, strict=True)) for cells in groups)
