"""What `agreement`, `evaluate` and `compare` share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, ClassVar

from pydantic import Field

from workflows.blocks.base import Columns, Parameters, Ports
from workflows.blocks.fields import OptionalColumn
from workflows.blocks.table_block import TableBlock

Confidence = Annotated[float, Field(ge=0.5, le=0.999, title="Confidence", description="The level of the intervals.")]


class AnswerColumns(Parameters):
    item: OptionalColumn = Field("item", title="Item", description="The column of item ids.")
    worker: OptionalColumn = Field("worker", title="Worker", description="The column of worker ids, if there is one.")
    condition: OptionalColumn = Field(
        "condition", title="Condition", description="The column of conditions, if there is one."
    )

    def renamed(self) -> dict[str, Iterable[str]]:
        """A column may be absent under its usual name, but one that the user has named must exist."""
        return {param: [name] for param in AnswerColumns.model_fields if (name := getattr(self, param)) != param}

    def present(self, columns: Columns) -> dict[str, str]:
        """The names of those that the input has, by parameter."""
        return {
            param: name for param in AnswerColumns.model_fields if (name := getattr(self, param)) in (columns or ())
        }


class AnalysisBlock(TableBlock):
    category = "Analysis"
    outputs: ClassVar[Mapping[str, Columns]]  # by port: every column that it may have, or None for a chart

    def __init_subclass__(cls) -> None:
        cls.side_ports = tuple(cls.outputs)[1:]

    def ports(self) -> Sequence[str]:
        return list(self.outputs)

    def gives(self, columns: Columns) -> Any:
        return Ports(self.outputs)
