"""Levels of execution and the critical path, from the adjacency matrix.

A block is at level N if row 0 of the matrix's Nth power is the last to reach it, that is, if its longest path from a
start has N arcs. Taking powers would count paths, which overflows, in a matrix that grows with the square of the
blocks. So the matrix is held sparse, and each level is found by subtracting the rows of the one before from the
column sums.
"""

from collections.abc import Mapping, Sequence

from workflows.graph import children_of


def levels_of(parents: Mapping[str, Sequence[str]]) -> list[list[str]]:
    """Each level's labels, in the workflow's order. The graph must have no cycle."""
    rows = children_of(parents)
    column_sums = {label: len(own_parents) for label, own_parents in parents.items()}
    places = {label: place for place, label in enumerate(parents)}
    level, levels = [label for label, total in column_sums.items() if not total], []
    while level:
        levels.append(level)
        released = []
        for label in level:
            for child in rows[label]:
                column_sums[child] -= 1
                if not column_sums[child]:
                    released.append(child)
        level = sorted(released, key=places.__getitem__)
    return levels


def critical_path(
    parents: Mapping[str, Sequence[str]], levels: Sequence[Sequence[str]], seconds: Mapping[str, float]
) -> list[str]:
    """The path that takes longest by `seconds`, and among equals the one with the most blocks."""
    cost: dict[str, tuple[float, int]] = {}
    came_from: dict[str, str | None] = {}
    for label in (label for level in levels for label in level):
        came_from[label] = before = max(parents[label], key=cost.__getitem__, default=None)
        time, blocks = (0.0, 0) if before is None else cost[before]
        cost[label] = time + seconds.get(label, 0), blocks + 1
    path, last = [], max(cost, key=cost.__getitem__, default=None)
    while last is not None:
        path.append(last)
        last = came_from[last]
    return path[::-1]
