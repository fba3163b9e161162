"""Blocks that run as the server does, such as `shell`, are written only by administrators."""

from typing import Any

from workflows.blocks.registry import block_types
from workflows.errors import Refusal
from workflows.plugins.catalogue import usable_type
from workflows.spec import BlockSpec, WorkflowSpec

# Anyone may move such a block, and choose what it reads and when: its input is data.
_OPEN_TO_ALL = {"position", "after", "start_after"}


def restricted_labels(spec: WorkflowSpec, author: Any) -> list[str]:
    """The blocks that this person may not write. None is the command line, whose user owns the installation."""
    if author is None or author.is_superuser:
        return []
    types = {
        name: block_types().get(name) or usable_type(name) for name in {block.type for block in spec.blocks.values()}
    }
    restricted = {name for name, found in types.items() if found and found.needs_administrator}
    return [label for label, block in spec.blocks.items() if block.type in restricted]


def require_unchanged(blocks: dict[str, BlockSpec], saved: WorkflowSpec | None) -> None:
    by_id = {block.id: _essence(block) for block in saved.blocks.values()} if saved else {}
    for label, block in blocks.items():
        if by_id.get(block.id) != _essence(block):
            raise Refusal(
                f"Only an administrator can add or change a {block.type} block, and “{label}” is not as it is in the "
                "latest saved version. Undo that change, or ask an administrator to save the workflow."
            )


def _essence(block: BlockSpec) -> dict[str, Any]:
    return block.model_dump(mode="json", exclude=_OPEN_TO_ALL)
