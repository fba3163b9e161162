"""A frozen workflow as steps that point at each other, numbered parents first."""

from dataclasses import dataclass, field

from workflows.blocks.base import BlockType
from workflows.blocks.registry import block_types
from workflows.graph import parents_first, parents_of
from workflows.spec import BlockSpec, WorkflowSpec, split_arc


@dataclass(slots=True)
class Node:
    number: int
    label: str
    phase: str
    block: BlockSpec
    pure: bool
    timeout: float | None
    reuses_cache: bool
    inputs: list[tuple[str, int, str]]  # (name as written in `after`, parent's step, port)
    parents: list[int] = field(default_factory=list)
    children: dict[int, list[str]] = field(default_factory=dict)  # step: the ports that it reads; "" is the first


class Plan:
    def __init__(self, spec: WorkflowSpec) -> None:
        self.spec = spec
        self.nodes: list[Node] = []
        self.steps_of: dict[str, range] = {}
        self.parents = parents_of(spec.blocks)
        for label in parents_first(self.parents):
            self._add(label, spec.blocks[label])

    def last_step(self, label: str) -> Node:
        return self.nodes[self.steps_of[label][-1]]

    def sinks(self) -> list[str]:
        return [label for label in self.spec.blocks if not self.last_step(label).children]

    def follower(self, node: Node) -> Node | None:
        """The next link of a plain chain, which a worker may run without committing first."""
        if len(node.children) != 1:
            return None
        child = self.nodes[next(iter(node.children))]
        return child if node.pure and child.pure and len(child.parents) == 1 else None

    def _add(self, label: str, block: BlockSpec) -> None:
        # A type that has gone since the run began fails its own step, when that runs.
        block_type = block_types().get(block.type, BlockType)
        inputs = [(name, self.last_step(split_arc(name)[0]).number, split_arc(name)[1]) for name in block.after]
        arcs = [(parent, port) for _, parent, port in inputs]
        cache = block_type.cache_by_default if block.cache is None else block.cache
        first = len(self.nodes)
        for number, phase in enumerate(block_type.phases, first):
            timeout = block.timeout or block_type.default_timeout
            node = Node(number, label, phase, block, block_type.pure, timeout, cache, inputs)
            for parent, port in arcs:
                self.nodes[parent].children.setdefault(number, []).append(port)
            node.parents = list(dict.fromkeys(parent for parent, _ in arcs))
            self.nodes.append(node)
            arcs = [(number, "")]
        self.steps_of[label] = range(first, len(self.nodes))
