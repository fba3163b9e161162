"""Where plug-ins come from. Each is known by its type's name without being imported."""

import importlib
import importlib.util
import linecache
import os
import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from django.conf import settings

from workflows.blocks.base import BlockType
from workflows.values import digest

GROUP = "crowdhub.blocks"
NAME = re.compile(r"[a-z][a-z0-9_]{0,49}")

_imported: dict[str, str] = {}  # each package in this process, with the fingerprint that it had then


class Unfit(Exception):
    """Why a plug-in cannot be used, with the remedy."""


@dataclass(frozen=True)
class Library:
    name: str  # of the type that it gives
    title: str

    def files(self) -> list[Path]:
        raise NotImplementedError

    def load(self) -> tuple[Any, str]:
        """The class, and a fingerprint of its code."""
        raise NotImplementedError

    def stamp(self) -> list[object]:
        """Cheap to take, and different after any edit."""
        return [self.title, *map(_stamp, self.files())]


@dataclass(frozen=True)
class File(Library):
    path: Path
    base: type = BlockType

    def files(self) -> list[Path]:
        return [self.path]

    def load(self) -> tuple[Any, str]:
        # Compiled from the very bytes that are fingerprinted: Python's bytecode cache can miss a quick edit.
        source = self.path.read_bytes()
        module = ModuleType(f"crowdhub_{self.path.parent.name}_{self.name}")
        module.__file__, sys.modules[module.__name__] = str(self.path), module
        linecache.checkcache(module.__file__)
        exec(compile(source, self.path, "exec", dont_inherit=True), vars(module))
        classes = {part for part in vars(module).values() if isinstance(part, type) and issubclass(part, self.base)}
        own = {each for each in classes if each.__module__ == module.__name__}
        own -= {base for each in own for base in each.__bases__}
        if len(own) != 1:
            raise Unfit(f"It defines {len(own)} subclasses of {self.base.__name__}. Give each a file of its own.")
        return own.pop(), digest(source)


@dataclass(frozen=True)
class Package(Library):
    entry_point: EntryPoint

    @property
    def _top(self) -> str:
        return self.entry_point.value.partition(":")[0].partition(".")[0].strip()

    def files(self) -> list[Path]:
        with suppress(ImportError, ValueError):
            if spec := importlib.util.find_spec(self._top):
                folders = map(Path, spec.submodule_search_locations or ())
                code = [path for folder in folders for path in folder.rglob("*") if path.suffix in (".py", ".so")]
                return sorted(code) or [Path(spec.origin or "")]
        return []

    def load(self) -> tuple[Any, str]:
        fingerprint = digest(" ".join([self.title, *(digest(path.read_bytes()) for path in self.files())]).encode())
        if self._top not in sys.modules:
            _imported[self._top] = fingerprint
            for left_by_a_failure in [name for name in list(sys.modules) if name.startswith(f"{self._top}.")]:
                del sys.modules[left_by_a_failure]
        # Python cannot safely import a package twice, and the old code must not run beside the new.
        if _imported.setdefault(self._top, fingerprint) != fingerprint:
            raise Unfit("Its package has changed since it was loaded. Restart CrowdHub's server and workers.")
        return self.entry_point.load(), fingerprint


def libraries(folder: str = "plugins", group: str = GROUP, base: type = BlockType) -> list[Library]:
    files = sorted((settings.HOME / folder).glob("[!_.]*.py"))
    own = [File(path.stem, f"{folder}/{path.name}", path, base) for path in files]
    return [*own, *_packages(group, installed_stamp())]


def installed_stamp() -> tuple[object, ...]:
    """Changes when pip installs or removes anything."""
    return tuple(map(_stamp, sys.path))


@lru_cache(maxsize=2)
def _packages(group: str, _installed: object) -> list[Library]:
    importlib.invalidate_caches()
    return [
        Package(point.name, f"{point.dist.name} {point.dist.version}" if point.dist else point.value, point)
        for point in entry_points(group=group)
    ]


def _stamp(path: Path | str) -> object:
    try:
        found = os.stat(path)  # noqa: PTH116 - sys.path holds plain text
    except OSError:
        return None
    return path, found.st_ino, found.st_size, found.st_ctime_ns
