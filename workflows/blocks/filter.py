from collections.abc import Iterable, Mapping

from workflows.blocks.base import Context
from workflows.blocks.conditions import Conditions
from workflows.blocks.registry import register
from workflows.blocks.table_block import TableBlock
from workflows.values import Value


@register("filter")
class Filter(TableBlock):
    """Keep the rows that meet your conditions."""

    title = "Filter"

    class Params(Conditions):
        pass

    params: Params

    def reads(self) -> Mapping[str, Iterable[str]]:
        return {"conditions": self.params.columns()}

    def transform(self, context: Context) -> Value:
        return Value.of_rows(filter(self.params.compile(param="conditions"), context.rows()))
