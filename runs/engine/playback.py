"""Running one step of an imported bundle. Only this installation's own block types decide what may run."""

from collections.abc import Callable

from pydantic import ValidationError

from runs.engine import store
from runs.engine.machine import Machine
from runs.engine.plan import Node
from runs.engine.recomputing import hashes_of
from runs.engine.scripts import Record, script_of
from runs.engine.states import Outputs, outputs_from
from runs.models import Run, Source
from runs.outputs import load_values
from workflows.blocks.base import Context, Wait
from workflows.errors import BlockError
from workflows.plugins.catalogue import usable_type
from workflows.values import Value

STANDS_IN = "stands_in"  # the key of a step's progress that says why it was not computed
HAS_EFFECT = "It acts outside CrowdHub, so a replay never runs it."
IS_MISSING = "Its type is switched off, or not installed, here."
VARIES = "It uses the clock or unseeded randomness, so it gives another output each time."
LACKS_SETTING = "It needs a setting that was withheld from the bundle."

# Builds the block and runs it with this seed.
Compute = Callable[[int | None], Outputs | Wait]


def skip_as_recorded(run: Run, machine: Machine) -> None:
    """Before the run begins. Any skip that was not a person's happens again by itself."""
    for label, record in script_of(run).blocks.items():
        if record.skipped_by_person:
            machine.skip(label)


def play(run: Run, node: Node, context: Context, compute: Compute) -> Outputs | Wait:
    try:
        return _play(run, node, context, compute)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"]))
        raise BlockError(f"This version cannot read its setting `{where}`: {fault['msg']}.") from None


def _play(run: Run, node: Node, context: Context, compute: Compute) -> Outputs | Wait:
    script, block_type = script_of(run), usable_type(node.block.type)
    record = script.blocks[node.label]
    if block_type is None:
        return _stand_in(record, context, IS_MISSING)
    if block_type.needs_administrator:
        return _stand_in(record, context, HAS_EFFECT)
    if not block_type.pure:
        result = block_type.reproduce(node.block.params, context, _recorded(record))
        if result is None:
            return _stand_in(record, context, HAS_EFFECT)
        return outputs_from(result, ["out", *block_type.side_ports])
    seed = None if script.source == Source.LIVE else script.seed
    excuse = LACKS_SETTING if record.has_withheld else VARIES if block_type.may_vary(node.block.params) else ""
    try:
        outputs = compute(seed)
    except (BlockError, ValidationError):
        if excuse and record.outputs:
            return _stand_in(record, context, excuse)
        raise
    if isinstance(outputs, Wait):
        return outputs
    if record.outputs and hashes_of(outputs) != record.outputs:
        if excuse:
            return _stand_in(record, context, excuse)
        # A plug-in's code cannot be read for randomness, but it can be seen to disagree with itself.
        if not isinstance(again := compute(seed), Wait) and hashes_of(again) != hashes_of(outputs):
            return _stand_in(record, context, VARIES)
    return outputs


def _stand_in(record: Record, context: Context, reason: str) -> Outputs:
    if not record.outputs:
        raise BlockError(f"{reason} The bundle has no output to stand in for it.")
    context.log.write(f"The recorded output stands in. {reason}\n")
    with store.changing(context.run_id) as (machine, _):
        machine.report_progress(context.label, {"done": 1, "total": 1, STANDS_IN: reason})
    stored = _recorded(record)
    return {port: stored.get(port) for port in record.outputs}


def _recorded(record: Record) -> dict[str, Value]:
    values = load_values(filter(None, record.outputs.values()))
    return {port: values[value_hash] for port, value_hash in record.outputs.items() if value_hash}
