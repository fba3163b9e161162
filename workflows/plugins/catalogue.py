"""The class factory: from a type's name to its class, be it built in or a plug-in, which is imported on first use."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import PermissionDenied

from workflows import audit
from workflows.blocks.base import BlockType
from workflows.blocks.registry import block_types
from workflows.errors import BlockError, Refusal, suggest
from workflows.plugins import switches
from workflows.plugins.guard import FAULTS, Guarded, explain, guard
from workflows.plugins.libraries import NAME, Library, installed_stamp, libraries

BUILT_IN = "Built in"
PATIENCE_SECONDS = 5.0  # how long a list of all types waits for slow imports


@dataclass(frozen=True)
class Entry:
    name: str
    library: str
    is_on: bool
    block_type: type[BlockType] | None = None  # None for a plug-in that is off or broken
    error: str = ""
    has_switch: bool = True


@dataclass
class _Slot:
    """What became of one plug-in in this process."""

    lock: threading.Lock
    stamp: object = None
    installed: object = None
    loaded: type[Guarded] | None = None
    error: str = ""
    loader: threading.Thread | None = None
    patience_ends: float = 0


_slots: defaultdict[str, _Slot] = defaultdict(lambda: _Slot(threading.Lock()))


def find_type(name: str) -> type[BlockType]:
    """Raises BlockError, with the cause, for a type that is missing, switched off or broken."""
    if built_in := block_types().get(name):
        _require_on(name)
        return built_in
    found = libraries()
    if not (library := next((each for each in found if each.name == name), None)):
        known = sorted({*block_types(), *(each.name for each in found)})
        raise BlockError(f"There is no block type “{name}”. {suggest(name, known)} If it is a plug-in, install it.")
    if fault := _naming_fault(library, found):
        raise BlockError(f"{_cannot_load(library)} {fault}")
    _require_on(name)
    return _load(library)


def usable_type(name: str) -> type[BlockType] | None:
    with suppress(BlockError):
        return find_type(name)
    return None


def traits_of(names: Iterable[str]) -> dict[str, Any]:
    """Of those that are plug-ins."""
    found = {name: usable_type(name) for name in sorted(set(names) - block_types().keys())}
    return {name: each.traits.model_dump() for name, each in found.items() if each and issubclass(each, Guarded)}


def entries() -> list[Entry]:
    """Every type, usable or not. Imports the plug-ins that are switched on, side by side."""
    found = libraries()
    faults = {library: _naming_fault(library, found) for library in found}
    for slot in [_start_loading(each) for each in found if not faults[each] and switches.is_on(each.name)]:
        assert slot.loader
        slot.loader.join(slot.patience_ends - time.monotonic())
    return [
        *(Entry(name, BUILT_IN, switches.is_on(name), each) for name, each in block_types().items()),
        *(_entry(library, fault) for library, fault in faults.items()),
    ]


def switch_type(name: str, *, on: bool, by: Any) -> None:
    if not by.is_superuser:
        raise PermissionDenied("Only a superuser can switch block types on and off.")
    known = [*block_types(), *(each.name for each in libraries() if NAME.fullmatch(each.name))]
    if name not in known:
        raise Refusal(f"There is no block type “{name}”. {suggest(name, known)}")
    switches.share_switch(name, on=on)
    audit.record(None, "changed", f"Switched the block type “{name}” {'on' if on else 'off'}", by=by)


def _require_on(name: str) -> None:
    if not switches.is_on(name):
        raise BlockError(
            f"The block type “{name}” is switched off. An administrator can switch it on in admin, under Block types."
        )


def _naming_fault(library: Library, found: list[Library]) -> str:
    if not NAME.fullmatch(library.name):
        return "A type's name is a letter, then up to 49 letters, digits and underscores, in lower case. Rename it."
    if library.name in block_types():
        return "A built-in type has the same name, and is used instead. Rename the plug-in."
    rivals = [each.title for each in found if each.name == library.name and each is not library]
    return f"{rivals[0]} gives a type of the same name. Remove or rename one." if rivals else ""


def _cannot_load(library: Library) -> str:
    return f"The plug-in “{library.name}” ({library.title}) cannot be loaded."


def _load(library: Library) -> type[Guarded]:
    slot = _slots[library.name]
    with slot.lock:
        stamp = library.stamp()
        # A failure is tried again after any installation, which may have brought what it lacked.
        if stamp != slot.stamp or (slot.error and slot.installed != installed_stamp()):
            slot.installed = installed_stamp()
            try:
                slot.loaded, slot.error = guard(library), ""
            except FAULTS as error:
                slot.loaded, slot.error = None, str(explain(error, library, _cannot_load(library)))
            slot.stamp = stamp
        if slot.loaded is None:
            raise BlockError(slot.error)
        return slot.loaded


def _start_loading(library: Library) -> _Slot:
    slot = _slots[library.name]
    if not (slot.loader and slot.loader.is_alive()):
        loader = threading.Thread(target=usable_type, args=[library.name], name="plug-in", daemon=True)
        loader.start()
        slot.patience_ends, slot.loader = time.monotonic() + PATIENCE_SECONDS, loader
    return slot


def _entry(library: Library, fault: str) -> Entry:
    if fault:
        return Entry(library.name, library.title, False, error=fault, has_switch=False)
    if not switches.is_on(library.name):
        return Entry(library.name, library.title, False)
    slot = _slots[library.name]
    if slot.stamp != library.stamp():
        return Entry(library.name, library.title, True, error="It is still being imported. Look again in a moment.")
    return Entry(library.name, library.title, True, slot.loaded, slot.error)
