"""Every block type, by the name that workflow files use."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping
from functools import cache
from typing import TypeVar

from workflows import blocks
from workflows.blocks.base import BlockType

T = TypeVar("T", bound=type[BlockType])

_types: dict[str, type[BlockType]] = {}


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
