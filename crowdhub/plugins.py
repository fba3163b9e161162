"""All that a plug-in imports from CrowdHub. These names are stable; see docs/plugins.md."""

from workflows.blocks.base import (
    CODE,
    COLUMN,
    LONG_TEXT,
    BlockType,
    Columns,
    Context,
    Parameters,
    Ports,
    Wait,
    merge_columns,
    require_column,
)
from workflows.errors import BlockError
from workflows.values import Row, Value, as_text

__all__ = [
    "CODE",
    "COLUMN",
    "LONG_TEXT",
    "BlockError",
    "BlockType",
    "Columns",
    "Context",
    "Parameters",
    "Ports",
    "Row",
    "Value",
    "Wait",
    "as_text",
    "merge_columns",
    "require_column",
]
