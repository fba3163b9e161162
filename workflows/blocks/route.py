from collections.abc import Iterable, Mapping, Sequence

from pydantic import Field

from workflows.blocks.base import Context, Parameters, Ports
from workflows.blocks.conditions import Conditions
from workflows.blocks.fields import PortName
from workflows.blocks.registry import register
from workflows.blocks.table_block import TableBlock, deal
from workflows.values import Row


class Rule(Conditions):
    port: PortName = Field(title="Port", description="Where the matching rows go. Rules may share a port.")


@register("route")
class Route(TableBlock):
    """Send each row down the branch of the first rule that it meets."""

    title = "Route"

    class Params(Parameters):
        rules: list[Rule] = Field(min_length=1, title="Rules", description="The first rule that matches a row wins.")
        otherwise: PortName = Field("rest", title="Otherwise", description="The port for rows that match no rule.")

    params: Params

    def ports(self) -> Sequence[str]:
        return list(dict.fromkeys([*(rule.port for rule in self.params.rules), self.params.otherwise]))

    def reads(self) -> Mapping[str, Iterable[str]]:
        return {"rules": [column for rule in self.params.rules for column in rule.columns()]}

    def transform(self, context: Context) -> Ports:
        rules = [(rule.port, rule.compile(param="rules")) for rule in self.params.rules]

        def address(row: Row) -> tuple[str, Row]:
            for port, matches in rules:
                if matches(row):
                    return port, row
            return self.params.otherwise, row

        tables = deal(map(address, context.rows()), self.ports())
        return Ports({port: table for port, table in tables.items() if table.row_count})
