"""Reading a run: the snapshot that pages start from, the report that scripts get, and one block's data."""

from collections import Counter
from typing import Any

from runs.engine import store
from runs.engine.appearance import run_view
from runs.engine.execution import inputs_from, product_value, products_from
from runs.engine.frozen import load_plan
from runs.engine.states import Outputs, RunState
from runs.models import Run
from runs.money import standing
from runs.outputs import load_value
from workflows.blocks.base import BlockType
from workflows.blocks.registry import block_types
from workflows.errors import BlockError
from workflows.values import Value


def snapshot(run_id: int) -> dict[str, Any]:
    """The run's state as of event `number` or later. Events carry whole states, so applying one again does no harm."""
    run = Run.objects.get(pk=run_id)
    plan, steps = load_plan(run.graph_id), store.Steps(run.pk)
    steps.load_all()
    return {
        "number": run.last_event,
        "run": summary(run),
        "blocks": {label: store.view_of(plan, steps, label) for label in plan.spec.blocks},
    }


def summary(run: Run) -> dict[str, Any]:
    return run_view(RunState(run.state, Counter(run.counts)), run.ended_at)


def report(run_id: int, *, with_outputs: bool = True) -> dict[str, Any]:
    run = Run.objects.get(pk=run_id)
    plan = load_plan(run.graph_id)
    blocks = {}
    for label, view in snapshot(run_id)["blocks"].items():
        counters = block_types().get(plan.spec.blocks[label].type, BlockType).counters
        blocks[label] = {
            "state": view["state"],
            "cached": view["cached"],
            "attempts": view["attempts"],
            "error": view["error"] and str(BlockError(**view["error"])),
            "reason": view["reason"] or None,
            "cache_entry": view["entry"],
            **{name: (view["progress"] or {}).get(name, 0) for name in counters},
        }
    outputs = {label: _as_data(ports) for label, ports in sink_outputs(run).items()} if with_outputs else {}
    found = {"run": run.pk, "state": run.state, "seconds": run.seconds, "blocks": blocks, "outputs": outputs}
    if not run.is_rehearsal and ((money := standing.run_standing(run))["accounts"] or money["waiting"]):
        found["money"] = money
        for label, spent in standing.spent_by_block(run).items():
            blocks[label]["spent"] = spent
    return found


def sink_outputs(run: Run) -> dict[str, Outputs]:
    """The results of the blocks that have no children, without their side ports."""
    plan = load_plan(run.graph_id)
    labels = {plan.last_step(label).number: label for label in plan.sinks()}
    found = store.outputs_of(run.pk, labels)
    sides = {label: block_types().get(plan.spec.blocks[label].type, BlockType).side_ports for label in labels.values()}
    return {
        label: {port: value for port, value in found[number].items() if port not in sides[label]}
        for number, label in labels.items()
        if number in found
    }


def block_outputs(run: Run, label: str) -> Outputs:
    """Empty until the block has finished."""
    number = load_plan(run.graph_id).last_step(label).number
    return store.outputs_of(run.pk, [number]).get(number, {})


def block_inputs(run: Run, label: str) -> dict[str, Value]:
    """What the block's finished parents have brought, and its products once they are available."""
    plan = load_plan(run.graph_id)
    node = plan.nodes[plan.steps_of[label].start]
    outputs = store.outputs_of(run.pk, node.sources())
    brought = inputs_from(node, outputs)
    inputs = {name: brought[name] for name, parent, _ in node.inputs if parent in outputs}
    bound = store.Steps(run.pk)[node.number].bound if node.products else None
    products = products_from(node, outputs, bound) if bound else {}
    return (inputs if node.inputs else {"default": load_value(run.items_id)}) | {
        product: product_value(parts) for product, parts in products.items()
    }


def _as_data(outputs: Outputs) -> Any:
    """A block with several ports gives a map from each port to its output."""
    data: dict[str, Any] = {port: value.data() if value else [] for port, value in outputs.items()}
    return data if len(data) > 1 else data.popitem()[1]
