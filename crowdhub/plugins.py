"""All that a plug-in imports from CrowdHub. These names are stable; see docs/plugins.md and docs/platforms.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from runs.connections.errors import NotSent, Unanswered
from runs.crowd.platforms.base import Declined, Ending, Hire, Person, Platform, TryLater, TurnedAway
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

if TYPE_CHECKING:
    from runs.connections.lookup import find_connection, picker
    from runs.crowd.platforms.recruiter import read_id

# These need Django, which a block type's own tests should not have to set up.
_LATE = {
    "find_connection": "runs.connections.lookup",
    "picker": "runs.connections.lookup",
    "read_id": "runs.crowd.platforms.recruiter",
}

__all__ = [
    "CODE",
    "COLUMN",
    "LONG_TEXT",
    "BlockError",
    "BlockType",
    "Columns",
    "Context",
    "Declined",
    "Ending",
    "Hire",
    "NotSent",
    "Parameters",
    "Person",
    "Platform",
    "Ports",
    "Row",
    "TryLater",
    "TurnedAway",
    "Unanswered",
    "Value",
    "Wait",
    "as_text",
    "find_connection",
    "merge_columns",
    "picker",
    "read_id",
    "require_column",
]


def __getattr__(name: str) -> Any:
    if name not in _LATE:
        raise AttributeError(f"crowdhub.plugins has no “{name}”.")
    return getattr(import_module(_LATE[name]), name)
