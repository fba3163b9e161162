from collections.abc import Mapping

from workflows.blocks.base import BlockType, Columns, Context, merge_columns
from workflows.values import Value


class FlowBlock(BlockType):
    category = "Flow"
    pure = False

    def incoming(self, context: Context) -> Value:
        """A lone parent's output, whatever it is, or else the parents' rows in turn."""
        return next(iter(context.inputs.values())) if len(context.inputs) == 1 else Value.of_rows(context.rows())


class Gate(FlowBlock):
    """Holds its input back, then passes it on unchanged."""

    def check(self, inputs: Mapping[str, Columns]) -> Columns:
        return merge_columns(inputs.values())
