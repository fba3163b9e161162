"""A frozen workflow as steps that point at each other, numbered parents first."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from workflows.blocks.base import BlockType
from workflows.blocks.registry import block_types
from workflows.graph import parents_first, parents_of, producers_of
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
    start_after: float | None
    products: dict[str, list[tuple[str, int]]]  # each required product's (label, step) here; first phase only
    parents: list[int] = field(default_factory=list)
    children: dict[int, list[str]] = field(
        default_factory=dict
    )  # step: the ports it reads; "" is the first, and a product reads none

    def sources(self) -> set[int]:
        """The steps whose outputs it is given."""
        return {parent for _, parent, _ in self.inputs} | {step for each in self.products.values() for _, step in each}


class Plan:
    def __init__(self, spec: WorkflowSpec, plugins: Mapping[str, type[BlockType]] | None = None) -> None:
        self.spec = spec
        self.types = {**block_types(), **(plugins or {})}  # whether or not they are switched on, or still installed
        self.nodes: list[Node] = []
        self.steps_of: dict[str, range] = {}
        self.parents = parents_of(spec.blocks)
        self.labels_by_id = {block.id: label for label, block in spec.blocks.items()}
        self._producers = producers_of(spec.blocks)
        self.has_producers = bool(self._producers)
        for label in parents_first(self.parents):
            self._add(label, spec.blocks[label])

    def last_step(self, label: str) -> Node:
        return self.nodes[self.steps_of[label][-1]]

    def may_repeat(self, node: Node) -> bool:
        return self.types.get(node.block.type, BlockType).may_repeat(node.block.params)

    def sinks(self) -> list[str]:
        """The blocks that no other comes after."""
        return [label for label in self.spec.blocks if not any(self.last_step(label).children.values())]

    def follower(self, node: Node) -> Node | None:
        """The next link of a plain chain, which a worker may run without committing first."""
        if len(node.children) != 1:
            return None
        child = self.nodes[next(iter(node.children))]
        alike = (child.block.queue, child.block.priority) == (node.block.queue, node.block.priority)
        ungated = not (child.products or child.start_after)
        return child if node.pure and child.pure and len(child.parents) == 1 and alike and ungated else None

    def _add(self, label: str, block: BlockSpec) -> None:
        # A type that has gone since the run began fails its own step, when that runs.
        block_type = self.types.get(block.type, BlockType)
        inputs = [
            (block.input_name(name), self.last_step(parent).number, port)
            for name, (parent, port) in zip(block.after, map(split_arc, block.after), strict=True)
        ]
        products = {
            product: [(producer, self.last_step(producer).number) for producer in self._producers.get(product, ())]
            for product in block.requires
        }
        start_after = datetime.fromisoformat(block.start_after).timestamp() if block.start_after else None
        cache = block_type.cache_by_default if block.cache is None else block.cache
        timeout = block.timeout or block_type.default_timeout
        reads: dict[int, list[str]] = {step: [] for producers in products.values() for _, step in producers}
        for _, parent, port in inputs:
            reads.setdefault(parent, []).append(port)
        first = len(self.nodes)
        for number, phase in enumerate(block_type.phases, first):
            node = Node(number, label, phase, block, block_type.pure, timeout, cache, inputs, start_after, products)
            for parent, ports in reads.items():
                self.nodes[parent].children[number] = ports
            node.parents = list(reads)
            self.nodes.append(node)
            reads, products, start_after = {number: [""]}, {}, None
        self.steps_of[label] = range(first, len(self.nodes))
