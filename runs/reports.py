"""Reading a run: the snapshot that pages start from, the report that scripts get, and one block's data."""

from collections import Counter
from typing import Any

from runs.engine import store
from runs.engine.appearance import run_view
from runs.engine.execution import inputs_from
from runs.engine.states import Outputs, RunState
from runs.models import Run
from runs.outputs import load_value
from workflows.blocks.base import BlockType
from workflows.blocks.registry import block_types
from workflows.errors import BlockError
from workflows.values import Value


def snapshot(run_id: int) -> dict[str, Any]:
    """The run's state as of event `number` or later. Events carry whole states, so applying one again does no harm."""
    run = Run.objects.get(pk=run_id)
    plan, steps = store.load_plan(run.graph_id), store.Steps(run.pk)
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
    plan = store.load_plan(run.graph_id)
    blocks = {}
    for label, view in snapshot(run_id)["blocks"].items():
        counters = block_types().get(plan.spec.blocks[label].type, BlockType).counters
        blocks[label] = {
            "state": view["state"],
            "cached": view["cached"],
            "attempts": view["attempts"],
            "error": view["error"] and str(BlockError(**view["error"])),
            "cache_entry": view["entry"],
            **{name: (view["progress"] or {}).get(name, 0) for name in counters},
        }
    outputs = {label: _as_data(ports) for label, ports in sink_outputs(run).items()} if with_outputs else {}
    return {"run": run.pk, "state": run.state, "seconds": run.seconds, "blocks": blocks, "outputs": outputs}


def sink_outputs(run: Run) -> dict[str, Outputs]:
    plan = store.load_plan(run.graph_id)
    labels = {plan.last_step(label).number: label for label in plan.sinks()}
    found = store.outputs_of(run.pk, labels)
    return {label: found[number] for number, label in labels.items() if number in found}


def block_outputs(run: Run, label: str) -> Outputs:
    """Empty until the block has finished."""
    number = store.load_plan(run.graph_id).last_step(label).number
    return store.outputs_of(run.pk, [number]).get(number, {})


def block_inputs(run: Run, label: str) -> dict[str, Value]:
    """What the block's finished parents have brought."""
    node = store.load_plan(run.graph_id).last_step(label)
    if not node.inputs:
        return {"default": load_value(run.items_id)}
    outputs = store.outputs_of(run.pk, {parent for _, parent, _ in node.inputs})
    inputs = inputs_from(node, outputs)
    return {name: inputs[name] for name, parent, _ in node.inputs if parent in outputs}


def _as_data(outputs: Outputs) -> Any:
    """A block with several ports gives a map from each port to its output."""
    data: dict[str, Any] = {port: value.data() if value else [] for port, value in outputs.items()}
    return data if len(data) > 1 else data.popitem()[1]
