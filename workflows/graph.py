"""The order of a workflow's blocks."""

from collections.abc import Iterable, Iterator, Mapping
from graphlib import TopologicalSorter
from typing import TypeVar

from workflows.spec import BlockSpec, split_arc

Node = TypeVar("Node")


def producers_of(blocks: Mapping[str, BlockSpec]) -> dict[str, list[str]]:
    producers: dict[str, list[str]] = {}
    for label, block in blocks.items():
        for product in dict.fromkeys(block.produces):
            producers.setdefault(product, []).append(label)
    return producers


def parents_of(blocks: Mapping[str, BlockSpec]) -> dict[str, list[str]]:
    """What each block waits for in its own workflow: its parents that exist, and the producers of what it requires."""
    producers = producers_of(blocks)

    def awaited(block: BlockSpec) -> Iterator[str]:
        yield from (parent for parent, _ in map(split_arc, block.after) if parent in blocks)
        yield from (label for product in block.requires for label in producers.get(product, ()))

    return {label: list(dict.fromkeys(awaited(block))) for label, block in blocks.items()}


def children_of(parents: Mapping[str, Iterable[str]]) -> dict[str, list[str]]:
    children: dict[str, list[str]] = {label: [] for label in parents}
    for label, own_parents in parents.items():
        for parent in own_parents:
            children[parent].append(label)
    return children


def parents_first(parents: Mapping[Node, Iterable[Node]]) -> list[Node]:
    """Raises graphlib.CycleError, whose second argument lists a cycle."""
    return list(TopologicalSorter(parents).static_order())


def reachable(starts: Iterable[str], neighbours: Mapping[str, Iterable[str]]) -> set[str]:
    """The starts and all that follows from them: with `parents_of`, their ancestors."""
    found = set(starts)
    frontier = list(found)
    while frontier:
        new = set(neighbours[frontier.pop()]) - found
        found |= new
        frontier.extend(new)
    return found
