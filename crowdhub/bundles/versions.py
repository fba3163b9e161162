"""The versions of whatever could change an output."""

import platform
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata

from workflows.plugins.catalogue import usable_type

PACKAGES = ("crowdhub", "numpy", "scipy", "orjson", "pydantic-monty", "quickjs-ng")


def software() -> dict[str, str]:
    found = {"python": platform.python_version(), "machine": f"{platform.system()} {platform.machine()}"}
    for name in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def block_versions(names: Iterable[str]) -> dict[str, str]:
    """Of the types that can be used here."""
    return {name: str(found.version) for name in sorted(set(names)) if (found := usable_type(name))}
