"""Two runs, block by block."""

from collections.abc import Sequence
from typing import Any

from runs.engine import store
from runs.engine.frozen import load_plan
from runs.engine.recomputing import former_hashes, hashes_of, is_removed
from runs.models import Run
from runs.web.caching import changed_params

Pair = tuple[str | None, str | None]  # a block's label in each run


def pair_blocks(first: Run, second: Run) -> list[Pair]:
    """Blocks match by id, which outlives a rename, and failing that by label."""
    one, other = load_plan(first.graph_id), load_plan(second.graph_id)
    by_id = {block.id: label for label, block in other.spec.blocks.items() if first.workflow_id == second.workflow_id}
    partners = {label: by_id.get(one.spec.blocks[label].id) for label in one.steps_of}
    unmatched = other.steps_of.keys() - partners.values()
    for label in unmatched & {label for label, partner in partners.items() if partner is None}:
        partners[label] = label
        unmatched.remove(label)
    return [*partners.items(), *((None, label) for label in other.steps_of if label in unmatched)]


def compare_blocks(first: Run, second: Run, pairs: Sequence[Pair]) -> list[dict[str, Any]]:
    """`changed_params` and `same_output` are None where one side has nothing to compare."""
    runs = (first, second)
    sides = [_sides(run, [label for pair in pairs if (label := pair[at])]) for at, run in enumerate(runs)]
    specs = [load_plan(run.graph_id).spec.blocks for run in runs]
    compared = []
    for left, right in pairs:
        a, b = sides[0].get(left), sides[1].get(right)
        changed = same_output = None
        if left and right and a and b:
            changed = changed_params(specs[0][left], specs[1][right]) if a["type"] == b["type"] else ["type"]
            same_output = a["outputs"] == b["outputs"] if a["outputs"] and b["outputs"] else None
        compared.append({"label": left or right, "a": a, "b": b, "changed_params": changed, "same_output": same_output})
    return compared


def _sides(run: Run, labels: list[str]) -> dict[str | None, dict[str, Any]]:
    plan, steps = load_plan(run.graph_id), store.Steps(run.pk)
    steps.load(number for label in labels for number in plan.steps_of[label])
    outputs = store.outputs_of(run.pk, [plan.last_step(label).number for label in labels])
    sides: dict[str | None, dict[str, Any]] = {}
    for label in labels:
        view = store.view_of(plan, steps, label)
        ports = outputs.get(plan.last_step(label).number, {})
        hashes = former_hashes(view["entry"]) if is_removed(ports) else hashes_of(ports)
        sides[label] = {
            "label": label,
            "type": plan.spec.blocks[label].type,
            "state": view["state"],
            "cached": view["cached"],
            "rows": view["rows"],
            "seconds": view["ended_at"] - view["started_at"] if view["ended_at"] and view["started_at"] else None,
            "outputs": hashes,
        }
    return sides
