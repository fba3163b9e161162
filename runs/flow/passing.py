from collections.abc import Mapping
from typing import Any

from workflows.blocks.base import BlockType, Columns, Context, merge_columns
from workflows.values import Value


class FlowBlock(BlockType):
    category = "Flow"
    pure = False
    waits_for_hold = False

    def incoming(self, context: Context) -> Value:
        """A lone parent's output, whatever it is, or else the parents' rows in turn."""
        return next(iter(context.inputs.values())) if len(context.inputs) == 1 else Value.of_rows(context.rows())


class Gate(FlowBlock):
    """Holds its input back, then passes it on unchanged."""

    @classmethod
    def reproduce(cls, params: Mapping[str, Any], context: Context, outputs: Mapping[str, Value]) -> Value:
        return cls.build(params).incoming(context)

    def check(self, inputs: Mapping[str, Columns]) -> Columns:
        return merge_columns(inputs.values())
