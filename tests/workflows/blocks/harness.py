from workflows.blocks.base import Context, Ports
from workflows.blocks.registry import block_types
from workflows.values import Value


def build(block, /, **params):
    block_type = block_types()[block]
    return block_type(block_type.Params.model_validate(params))


def run(block, /, *tables, **params):
    """A block's output as plain data. Its parents are called p0, p1 and so on."""
    output = build(block, **params).run(Context({f"p{n}": Value.of(table) for n, table in enumerate(tables)}))
    if isinstance(output, Ports):
        return {port: table.data() for port, table in output.items()}
    return (output if isinstance(output, Value) else Value.of(output)).data()


def table(**columns):
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def column(rows, name):
    return [row[name] for row in rows]
