"""The blocks of a run and of its sub-workflows, each with what it gave."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from runs import reports
from runs.engine.frozen import load_plan
from runs.engine.states import State
from runs.flow.models import Round
from runs.models import CacheEntry, Run
from workflows.blocks.registry import block_types
from workflows.graph import reachable
from workflows.spec import BlockSpec
from workflows.values import Value


@dataclass
class Block:
    run: Run
    label: str
    within: str  # the sub-workflow blocks that it is inside, each followed by a slash
    state: str
    entry_id: int | None
    is_last_round: bool

    @property
    def name(self) -> str:
        return self.within + self.label

    @property
    def spec(self) -> BlockSpec:
        return load_plan(self.run.graph_id).spec.blocks[self.label]

    @cached_property
    def params(self) -> Any:
        """With their defaults. Only for built-in types, since a plug-in may have gone."""
        return block_types()[self.spec.type].build(self.spec.params).params

    @property
    def is_finished(self) -> bool:
        return self.state == State.FINISHED

    @cached_property
    def origin(self) -> int | None:
        """The run that made its output: an earlier one, where a rerun kept it."""
        return CacheEntry.objects.get(pk=self.entry_id).run_id if self.entry_id else self.run.pk

    @cached_property
    def outputs(self) -> dict[str, Value]:
        return {port: value for port, value in reports.block_outputs(self.run, self.label).items() if value}

    def table(self, port: str) -> Value | None:
        """None also where a note stands in its place, as after an erasure."""
        return value if (value := self.outputs.get(port)) and value.is_table else None

    def ancestors(self) -> set[str]:
        parents = load_plan(self.run.graph_id).parents
        return {self.within + label for label in reachable(parents[self.label], parents)}


def blocks_of(run: Run, within: str = "", *, is_last_round: bool = True) -> Iterator[Block]:
    """Parents first. A sub-workflow's block is followed by the blocks of each of its rounds."""
    plan, views = load_plan(run.graph_id), reports.snapshot(run.pk)["blocks"]
    for label in plan.steps_of:
        yield (block := Block(run, label, within, views[label]["state"], views[label]["entry"], is_last_round))
        if plan.spec.blocks[label].type == "workflow":
            rounds = Round.objects.filter(run_id=block.origin or 0, label=label).select_related("child")
            children = [each.child for each in rounds.order_by("number")]
            for child in children:
                yield from blocks_of(child, f"{block.name} / ", is_last_round=is_last_round and child == children[-1])
