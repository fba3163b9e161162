from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from workflows.blocks.base import Columns, Context, Parameters
from workflows.blocks.fields import Column, OptionalColumn
from workflows.blocks.plots import Plot
from workflows.blocks.registry import register
from workflows.blocks.table_block import TableBlock


@register("chart")
class Chart(TableBlock):
    """Draw a bar chart, line chart, scatter plot or histogram."""

    title = "Chart"
    category = "Analysis"

    class Params(Parameters):
        kind: Literal["bar", "line", "scatter", "histogram"] = Field(
            "bar", title="Kind", description="Scatter plots and histograms need numbers for X."
        )
        x: Column = Field(title="X", description="The column along the bottom.")
        y: OptionalColumn = Field("", title="Y", description="A column of numbers. Without one, rows are counted.")
        function: Literal["mean", "median", "sum", "min", "max"] = Field(
            "mean", title="Summary of Y", description="How a bar or line combines the rows that share an X."
        )
        series: OptionalColumn = Field("", title="Series", description="One colour for each value of this column.")
        bins: int = Field(20, ge=1, le=200, title="Bins", description="Roughly the most bars that a histogram has.")
        title: str = Field("", title="Title", description="Shown above the chart.")

        @model_validator(mode="after")
        def _y_suits_kind(self) -> Self:
            if self.kind == "scatter" and not self.y:
                raise ValueError("A scatter plot needs a column for `y`. Choose one.")
            if self.kind == "histogram" and self.y:
                raise ValueError("A histogram counts the rows along `x`. Remove `y`, or choose another kind.")
            return self

    params: Params

    def reads(self) -> Mapping[str, Iterable[str]]:
        return {"x": [self.params.x], "y": [self.params.y], "series": [self.params.series]}

    def gives(self, columns: Columns) -> Columns:
        return None

    def transform(self, context: Context) -> dict[str, Any]:
        params, rows = self.params, context.rows()
        plot = Plot(x=params.x, y=params.y, series=params.series, title=params.title)
        match params.kind:
            case "bar":
                return {"chart": plot.bar(rows, params.function)}
            case "line":
                return {"chart": plot.line(rows, params.function)}
            case "scatter":
                return {"chart": plot.scatter(rows)}
            case "histogram":
                return {"chart": plot.histogram(rows, params.bins)}
