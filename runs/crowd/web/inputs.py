"""A `do` block's items, read outside its run."""

from collections.abc import Mapping

from runs import reports
from runs.crowd.block import Do
from runs.crowd.jobs.subjects import Subjects
from runs.crowd.params import DoParams
from runs.engine.frozen import load_plan
from runs.models import Run
from workflows.blocks.base import Context
from workflows.spec import BlockSpec
from workflows.validation import build_block
from workflows.values import Value


def params_of(label: str, blocks: Mapping[str, BlockSpec]) -> DoParams:
    """With its group's shared rules."""
    block = build_block(blocks[label])
    assert isinstance(block, Do)
    block.meet(label, blocks)
    return block.params


def stored_input(run: Run, label: str) -> dict[str, Value] | None:
    """None unless all of it has arrived, as tables, which an erased output is not."""
    plan = load_plan(run.graph_id)
    names = [name for name, _, _ in plan.nodes[plan.steps_of[label].start].inputs] or ["default"]
    brought = reports.block_inputs(run, label)
    is_whole = all(name in brought and brought[name].is_table for name in names)
    return {name: brought[name] for name in names} if is_whole else None


def subjects_of(inputs: Mapping[str, Value], params: DoParams) -> Subjects:
    context = Context(inputs)
    return Subjects(context.rows, context.columns() or [], params)
