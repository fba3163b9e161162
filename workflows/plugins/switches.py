"""Whether a type is switched on. A switch is a marker file in the home: every process sees it at once, unqueried."""

import os
from pathlib import Path

from django.conf import settings

from workflows.blocks.base import BlockType
from workflows.blocks.registry import block_types


def is_on(name: str) -> bool:
    return os.access(_marker(name), os.F_OK) != _starts_on(name)


def set_switch(name: str, *, on: bool) -> None:
    marker = Path(_marker(name))
    if on == _starts_on(name):
        marker.unlink(missing_ok=True)
    else:
        marker.parent.mkdir(exist_ok=True)
        marker.touch()


def _starts_on(name: str) -> bool:
    return block_types().get(name, BlockType).on_by_default


def _marker(name: str) -> str:
    return f"{settings.HOME}/switches/{name}.{'off' if _starts_on(name) else 'on'}"
