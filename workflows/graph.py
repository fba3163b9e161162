"""The order of a workflow's blocks."""

from collections.abc import Iterable, Mapping
from graphlib import TopologicalSorter

from workflows.spec import BlockSpec, split_arc


def parents_of(blocks: Mapping[str, BlockSpec]) -> dict[str, list[str]]:
    """Each block's distinct parents, leaving out any that do not exist."""
    return {
        label: [parent for parent in dict.fromkeys(split_arc(name)[0] for name in block.after) if parent in blocks]
        for label, block in blocks.items()
    }


def children_of(parents: Mapping[str, Iterable[str]]) -> dict[str, list[str]]:
    children: dict[str, list[str]] = {label: [] for label in parents}
    for label, own_parents in parents.items():
        for parent in own_parents:
            children[parent].append(label)
    return children


def parents_first(parents: Mapping[str, Iterable[str]]) -> list[str]:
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
