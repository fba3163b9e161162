"""A run's crowd tasks as they were when their answers were gathered, and the studies that they make up."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from runs.crowd.jobs import groups
from runs.crowd.jobs.roll import Fate
from runs.crowd.models import Order, Roll
from runs.crowd.params import DoParams
from runs.crowd.platforms.registry import platforms
from runs.crowd.report.blocks import Block
from runs.engine.frozen import load_plan
from runs.models import Source

Fates = dict[Any, Fate]  # by participant: their number, or their name where no roll was kept
WHO: dict[str, str] = {Source.LIVE: "participant", Source.SIMULATED: "simulated worker"}


class Task:
    """One `do` block, over all the rounds in which it ran."""

    def __init__(self, rounds: list[Block]) -> None:
        self.rounds, self.block = rounds, rounds[-1]
        self.name, self.source = self.block.name, self.block.run.source
        self.finished = [block for block in rounds if block.is_finished]
        self.platform: str = self.block.spec.params.get("platform", "link")
        found = (Order.objects.filter(run_id=each.origin or 0, label=each.label).first() for each in rounds)
        self._orders = list(zip(rounds, found, strict=True))
        self.orders = [order for _, order in self._orders if order]

    @cached_property
    def params(self) -> DoParams:
        """The run's own, since a job keeps only those of its latest. The platform need not be installed any more."""
        members = groups.members_of(self.block.label, load_plan(self.block.run.graph_id).spec.blocks)
        studies = (block.params["study"] for block in members.values() if block.params.get("study"))
        return DoParams.model_validate(self.block.spec.params | {"study": next(studies, {})})

    @property
    def is_live(self) -> bool:
        return self.source == Source.LIVE

    @cached_property
    def is_for_models(self) -> bool:
        if (rows := self.block.table("out")) and rows.row_count:
            return next(rows.rows(0, 1)).get("answered_by") == "model"
        return self.platform in platforms() and not platforms()[self.platform].asks_people

    @property
    def who(self) -> str:
        return "model voter" if self.is_live and self.is_for_models else WHO.get(self.source, "recorded worker")

    @property
    def has_path(self) -> bool:
        """Whether its workers met consent, screening, training and checks. Recordings and models pass them by."""
        return self.source in WHO and not self.is_for_models

    @property
    def votes(self) -> tuple[int, int]:
        """The fewest and most that were asked for an item, after any extension."""
        if not self.orders:
            return self.params.vote_range.min, self.params.vote_range.max
        return self.orders[-1].least_votes or self.orders[-1].votes, self.orders[-1].votes

    @property
    def is_adaptive(self) -> bool:
        return self.votes[0] < self.votes[1]

    @cached_property
    def rolls(self) -> list[Roll]:
        """One for each finished round, or else none."""
        gathered = [order for block, order in self._orders if block.is_finished and order]
        found = list(Roll.objects.filter(order__in=gathered).select_related("order"))
        return found if len(found) == len(self.finished) else []

    @property
    def fates(self) -> Fates:
        return self._read[0]

    @property
    def figures(self) -> dict[str, Any]:
        """Empty where nothing is known of its answers."""
        return self._read[1]

    @cached_property
    def _read(self) -> tuple[Fates, dict[str, Any]]:
        if not self.rolls:
            return self._from_rows()
        fates = merged(dict.fromkeys(ids, Fate(fate)) for roll in self.rolls for fate, ids in roll.people.items())

        def each(name: str) -> list[Any]:
            return [roll.figures[name] for roll in self.rolls if roll.figures[name] is not None]

        figures = {name: sum(each(name)) for name in ("items", "answers", "excluded", "gold_seen", "gold_right")}
        # Every answer that a rerun has kept was given before it.
        kept = {order.pk for block, order in self._orders if order and order.run_id != block.run.pk}
        return fates, figures | {
            "earlier": sum(roll.figures["answers" if roll.order_id in kept else "earlier"] for roll in self.rolls),
            "missing": sum(roll.order.missing for roll in self.rolls),
            "possible": sum(roll.order.votes * roll.figures["items"] for roll in self.rolls),
            "fewest_votes": min(each("fewest_votes")),
            "most_votes": max(each("most_votes")),
            "first_at": min(each("first_at"), default=None),
            "last_at": max(each("last_at"), default=None),
            "median_seconds": self.rolls[0].figures["median_seconds"] if len(self.rolls) == 1 else None,
            "all_consented": all(each("all_consented")),
        }

    def _from_rows(self) -> tuple[Fates, dict[str, Any]]:
        """For a run that gathered nothing itself, such as a bundle's."""
        fates, votes = {}, Counter[tuple[int, str]]()
        for block in self.finished:
            if not (table := block.table("out")):
                return {}, {}
            for row in table.rows():
                fates[row["worker"]] = Fate.COUNTED
                votes[block.run.pk, row["item"]] += 1
        spread = {"fewest_votes": min(votes.values(), default=0), "most_votes": max(votes.values(), default=0)}
        return fates, {"items": len(votes), "answers": votes.total(), **spread} if self.finished else {}


@dataclass
class Study:
    """A task by itself, or the tasks of an experimental group."""

    tasks: list[Task]

    @property
    def first(self) -> Task:
        return self.tasks[0]

    @property
    def name(self) -> str:
        return self.first.block.within + self.first.params.group if len(self.tasks) > 1 else self.first.name

    @property
    def gathered(self) -> list[Task]:
        return [task for task in self.tasks if task.figures]

    @cached_property
    def fates(self) -> Fates:
        return merged(task.fates for task in self.tasks)

    @cached_property
    def design(self) -> str:
        """Tasks of a group that follow each other are stages, and no experiment."""
        if len(self.tasks) == 1:
            return ""
        names = {task.name for task in self.tasks}
        return "stages" if any(names & task.block.ancestors() for task in self.tasks) else self.rules.design

    @property
    def rules(self) -> Any:
        return self.first.params.study

    def total(self, name: str) -> int:
        return sum(task.figures.get(name, 0) for task in self.tasks)


def merged(parts: Iterable[Fates]) -> Fates:
    rank, fates = {fate: place for place, fate in enumerate(Fate)}, dict[Any, Fate]()
    for part in parts:
        for person, fate in part.items():
            if person not in fates or rank[fate] < rank[fates[person]]:
                fates[person] = fate
    return fates


def studies_in(blocks: Iterable[Block]) -> list[Study]:
    rounds, members = defaultdict(list), defaultdict(list)
    for block in blocks:
        if block.spec.type == "do":
            rounds[block.name].append(block)
    for task in map(Task, rounds.values()):
        group = task.params.group
        members[task.block.within, group, "" if group else task.name].append(task)
    return [Study(tasks) for tasks in members.values()]
