"""The built-in block types, by the name that workflow files use. `plugins.catalogue` adds plug-ins and switches."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping
from functools import cache
from typing import TypeVar

from pydantic import Field

from workflows import blocks
from workflows.blocks.base import BlockType, Parameters

T = TypeVar("T", bound=type[BlockType])

_types: dict[str, type[BlockType]] = {}


class Traits(Parameters):
    """What a run keeps of each plug-in, so that its plan imports nothing and outlives the plug-in."""

    title: str
    pure: bool
    cache_by_default: bool
    default_timeout: float | None = Field(gt=0)
    safe_to_repeat: bool

    def stand_in(self) -> type[BlockType]:
        may_repeat = staticmethod(lambda params: self.safe_to_repeat)
        return type("StandIn", (BlockType,), self.model_dump() | {"may_repeat": may_repeat})


def register(name: str) -> Callable[[T], T]:
    def add(block_type: T) -> T:
        block_type.name = name
        _types[name] = block_type
        return block_type

    return add


@cache
def block_types() -> Mapping[str, type[BlockType]]:
    for module in pkgutil.iter_modules(blocks.__path__):
        importlib.import_module(f"{blocks.__name__}.{module.name}")
    return _types
