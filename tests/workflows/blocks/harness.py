from workflows.blocks.base import Context, Ports
from workflows.blocks.registry import block_types
from workflows.values import Value


def build(block, /, **params):
    block_type = block_types()[block]
    return block_type(block_type.Params.model_validate(params))


def run(block, /, *tables, **params):
    """A block's output as plain data, without the side ports of `out`. Its parents are called p0, p1 and so on."""
    output = _run(block, tables, params)
    return output["out"] if block_types()[block].side_ports and "out" in output else output


def aggregate(*tables, **params):
    """With every port that has rows."""
    return _run("aggregate", tables, params)


def _run(block, tables, params):
    output = build(block, **params).run(Context({f"p{n}": Value.of(table) for n, table in enumerate(tables)}))
    if isinstance(output, Ports):
        return {
            port: part.data() if isinstance(part, Value) else Value.of(part).data() for port, part in output.items()
        }
    return (output if isinstance(output, Value) else Value.of(output)).data()


def table(**columns):
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def column(rows, name):
    return [row[name] for row in rows]
