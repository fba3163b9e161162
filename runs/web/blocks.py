"""A run's frozen graph, and all that there is to know of one of its blocks."""

from collections.abc import Mapping
from typing import Any

from django.db.models import F
from pydantic import ValidationError

from runs import reports
from runs.engine import store
from runs.engine.execution import NOTHING
from runs.engine.frozen import load_plan
from runs.engine.plan import Plan
from runs.engine.states import ERASED, REMOVED
from runs.models import Attempt, Run
from runs.web.caching import explain_cache
from workflows.blocks.registry import block_types
from workflows.errors import BlockError, Refusal, suggest
from workflows.spec import BlockSpec, split_arc
from workflows.validation import build_block
from workflows.values import Value, as_text

VALUE_BYTES = 4_000_000  # of all a block's inputs, and again of its outputs, that are not tables
PREVIEW_BYTES = 20_000


def plan_with(run: Run, label: str) -> Plan:
    plan = load_plan(run.graph_id)
    if label not in plan.steps_of:
        raise Refusal(f"Run {run.pk} has no block “{label}”. {suggest(label, plan.steps_of)}")
    return plan


def frozen_graph(run: Run) -> dict[str, Any]:
    """What it takes to draw the run, parents first. A block's parameters come with its details."""
    plan = load_plan(run.graph_id)
    types, specs = block_types(), plan.spec.blocks
    arcs = [(*split_arc(name), label) for label, block in specs.items() for name in block.after]
    ports = {label: _ports(block) for label, block in specs.items()}
    for source, port, _ in arcs:
        if port and port not in ports[source]:
            ports[source].append(port)
    blocks = [
        {
            "label": label,
            "type": specs[label].type,
            "title": types[specs[label].type].title if specs[label].type in types else specs[label].type,
            "ports": ports[label],
            "position": specs[label].position,
            "produces": specs[label].produces,
            "requires": specs[label].requires,
            "group": as_text(specs[label].params.get("group")) if specs[label].type == "do" else "",
        }
        for label in plan.steps_of
    ]
    return {
        "blocks": blocks,
        "arcs": [{"source": source, "port": port or ports[source][0], "target": to} for source, port, to in arcs],
        "notes": [note.model_dump() for note in plan.spec.notes],
    }


def block_details(run: Run, label: str) -> dict[str, Any]:
    plan = plan_with(run, label)
    block, numbers, steps = plan.spec.blocks[label], plan.steps_of[label], store.Steps(run.pk)
    steps.load(numbers)
    view = store.view_of(plan, steps, label)
    attempts = Attempt.objects.filter(step_id__in=[steps[number].id for number in numbers]).order_by("pk")
    return {
        "label": label,
        "type": block.type,
        "params": block.params,
        "options": block.model_dump(
            mode="json", exclude_defaults=True, exclude={"type", "params", "after", "position", "id"}
        ),
        "status": view,
        "attempts": list(
            attempts.values("number", "result", "started_at", "ended_at", "error", "log", phase=F("step__phase"))
        ),
        "log": "".join(steps[number].log for number in numbers),
        "inputs": _describe(reports.block_inputs(run, label)),
        "outputs": _describe(reports.block_outputs(run, label)),
        "cache": explain_cache(run, label, view),
        "rounds": list(
            run.rounds.filter(label=label).order_by("number").values("number", "child", state=F("child__state"))
        ),
        "decisions": list(
            run.decisions.filter(label=label)
            .order_by("pk")
            .values("approved", "comment", "decided_at", by=F("decided_by__username"))
        ),
    }


def find_value(run: Run, label: str, *, port: str | None, input_name: str | None) -> tuple[str, Value]:
    """One input or output of a block, with its name. By default, the first output."""
    plan_with(run, label)
    if port is not None and input_name is not None:
        raise Refusal("Give either `port` or `input`, not both.")
    values: Mapping[str, Value | None]
    if input_name is not None:
        kind, name, values = "input", input_name, reports.block_inputs(run, label)
    else:
        kind, values = "port", reports.block_outputs(run, label)
        if not values:
            raise Refusal(f"“{label}” has no output, because it has not finished.")
        name = next(iter(values)) if port is None else port
    if name not in values:
        raise Refusal(f"“{label}” has no {kind} “{name}”. {suggest(name, values)}")
    if (value := values[name] or NOTHING).hash == REMOVED.hash:
        raise Refusal(f"This old data of “{label}” was removed to save space. A rerun computes it again.")
    return name, value


def _ports(block: BlockSpec) -> list[str]:
    try:
        built = build_block(block)
        return [port for port in built.ports() if port not in built.side_ports]
    except (BlockError, ValidationError):
        return ["out"]  # its type has gone or changed since the run


def _describe(values: Mapping[str, Value | None]) -> list[dict[str, Any]]:
    described, room = [], VALUE_BYTES
    for name, given in values.items():
        value = given or NOTHING
        facts: dict[str, Any] = {"name": name, "hash": value.hash, "size": value.size, "row_count": value.row_count}
        if value.hash == ERASED.hash:
            facts["is_erased"] = True
        elif value.hash == REMOVED.hash:
            facts["is_removed"] = True
        elif value.is_table:
            facts["columns"] = value.columns
        elif value.size <= room:
            facts["value"] = value.data()
            room -= value.size
        else:
            facts["preview"] = value.text()[:PREVIEW_BYTES].decode(errors="ignore") if room > 0 else ""
            room -= PREVIEW_BYTES
        described.append(facts)
    return described
