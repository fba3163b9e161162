"""The platforms, by the name that `platform` takes."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from runs.crowd.platforms import plugins
from runs.crowd.platforms.base import Platform
from workflows.errors import BlockError, suggest

if TYPE_CHECKING:
    from runs.crowd.params import DoParams

P = TypeVar("P", bound=type[Platform])

_built_in: dict[str, type[Platform]] = {}


def register_platform(platform: P) -> P:
    """For a class in a module that an app's `ready` imports."""
    _built_in[platform.name] = platform
    return platform


class _Usable(Mapping[str, type[Platform]]):
    """Looks for plug-ins only when it has to, and leaves out those that are broken."""

    def __getitem__(self, name: str) -> type[Platform]:
        with suppress(BlockError):
            if found := _built_in.get(name) or plugins.load(name):
                return found
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter([name for name in _names() if name in self])

    def __len__(self) -> int:
        return sum(1 for _ in self)


def platforms() -> Mapping[str, type[Platform]]:
    return _Usable()


def built_in_platforms() -> Mapping[str, type[Platform]]:
    return _built_in


def find_platform(name: str) -> type[Platform]:
    if found := _built_in.get(name) or plugins.load(name):
        return found
    raise BlockError(f"There is no platform “{name}”. {suggest(name, _names())}", param="platform")


def _names() -> list[str]:
    return list(dict.fromkeys([*_built_in, *(each.name for each in plugins.installed())]))


def platform_of(block: "DoParams") -> Platform:
    """Raises BlockError where there is no such platform, and ValidationError where its parameters are wrong."""
    platform = find_platform(block.platform)
    return platform(block, platform.Params.model_validate(block.model_extra))
