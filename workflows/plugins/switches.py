"""Whether a type is switched on.

The database holds the switches. Each machine mirrors them as marker files in its home, which its processes read with
no query.
"""

import os
from pathlib import Path

from django.conf import settings
from django.db import transaction

from workflows.blocks.base import BlockType
from workflows.blocks.registry import block_types
from workflows.models import Setting

_PREFIX = "block type "


def is_on(name: str) -> bool:
    return os.access(_marker(name), os.F_OK) != _starts_on(name)


@transaction.atomic
def share_switch(name: str, *, on: bool) -> None:
    Setting.objects.update_or_create(name=_PREFIX + name, defaults={"value": "on" if on else "off"})
    set_switch(name, on=on)


def follow_shared_switches() -> None:
    """Each command does this as it starts, and each supervisor once a second."""
    if _differing():
        with transaction.atomic():  # or it might undo a switch that is being made on this machine
            for name, on in _differing().items():
                set_switch(name, on=on)


def _differing() -> dict[str, bool]:
    stored = Setting.objects.filter(name__startswith=_PREFIX).values_list("name", "value")
    shared = {name.removeprefix(_PREFIX): value == "on" for name, value in stored}
    return {name: on for name, on in shared.items() if on != is_on(name)}


def set_switch(name: str, *, on: bool) -> None:
    """On this machine only."""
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
