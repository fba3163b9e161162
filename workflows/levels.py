"""Levels of execution and the critical path, from the adjacency matrix.

A block is at level N if row 0 of the matrix's Nth power is the last to reach it, that is, if its longest path from a
start has N arcs. Taking powers would count paths, which overflows, in a matrix that grows with the square of the
blocks. So the matrix is held sparse, and each level is found by subtracting the rows of the one before from the
column sums.
"""

from collections.abc import Mapping, Sequence

import numpy as np


def levels_of(parents: Mapping[str, Sequence[str]]) -> list[list[str]]:
    """Each level's labels, in the workflow's order. The graph must have no cycle."""
    labels = list(parents)
    index = {label: place for place, label in enumerate(labels)}
    arcs = np.array([(index[p], index[label]) for label in labels for p in parents[label]], dtype=np.intp).reshape(
        -1, 2
    )
    rows, columns = arcs[np.argsort(arcs[:, 0], kind="stable")].T
    row_starts = np.searchsorted(rows, np.arange(len(labels) + 1))
    unfinished_parents = np.bincount(columns, minlength=len(labels))
    level, levels = np.flatnonzero(unfinished_parents == 0), []
    while level.size:
        levels.append([labels[place] for place in level])
        children = np.concatenate([columns[row_starts[place] : row_starts[place + 1]] for place in level])
        np.subtract.at(unfinished_parents, children, 1)
        level = np.unique(children[unfinished_parents[children] == 0])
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
