"""What the editor asks of the server: the block types with their forms, and what is wrong with a drawing."""

from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

from workflows.blocks.base import BlockType, merge_columns
from workflows.blocks.registry import block_types
from workflows.drawings import Drawing, document_of
from workflows.models import Workflow
from workflows.plugins.catalogue import entries
from workflows.spec import BlockSpec, WorkflowSpec
from workflows.validation import InvalidWorkflow, Problem, Review, parse_spec


def describe_block_types() -> list[dict[str, Any]]:
    """Those that can be used now."""
    usable: list[Any] = [entry.block_type for entry in entries() if entry.is_on and entry.block_type]
    return list(map(_describe, usable))


@lru_cache(maxsize=1024)
def _describe(block_type: type[BlockType]) -> dict[str, Any]:
    return {
        "name": block_type.name,
        "title": block_type.title,
        "category": block_type.category,
        "description": block_type.summary(),
        "side_ports": block_type.side_ports,
        "schema": block_type.Params.model_json_schema(),
    }


@cache
def settings_schemas() -> dict[str, Any]:
    """The forms of what any block, and the workflow itself, can set beside what is drawn on the canvas."""
    block, workflow = BlockSpec.model_json_schema(), WorkflowSpec.model_json_schema()
    for schema, drawn in (
        (block, ("type", "after", "params", "position", "id")),
        (workflow, ("name", "blocks", "notes")),
    ):
        schema["properties"] = {key: value for key, value in schema["properties"].items() if key not in drawn}
    return {"block": block, "workflow": workflow}


def check_drawing(workflow: Workflow, drawing: Drawing) -> dict[str, Any]:
    document = document_of(drawing, workflow.name)
    spec, problems = _without_faulty_settings(document)
    review = Review(spec, workflow.project.item_columns if workflow.project.item_count else None)
    blocks = [
        {
            "id": block.id,
            "ports": _main_ports(block, review.ports[label]) if label in review.ports else None,
            "columns": merge_columns(columns or () for columns in review.inputs[label].values()),
        }
        for label, block in spec.blocks.items()
    ]
    return {"problems": [problem.as_data() for problem in [*problems, *review.problems]], "blocks": blocks}


def _main_ports(block: BlockSpec, ports: Iterable[str]) -> list[str]:
    """A side port is drawn only once an arc uses it."""
    return [port for port in ports if port not in block_types().get(block.type, BlockType).side_ports]


def _without_faulty_settings(document: dict[str, Any]) -> tuple[WorkflowSpec, list[Problem]]:
    """One half-typed setting must not hide every block's ports and other problems."""
    try:
        return parse_spec(document), []
    except InvalidWorkflow as invalid:
        for problem in invalid.problems:
            holder, keys = document, problem.location
            if problem.block is not None:
                holder, keys = document["blocks"][problem.block], keys[2:]
            if keys:
                holder.pop(str(keys[0]), None)
        return parse_spec(document), invalid.problems
