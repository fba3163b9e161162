"""Whether a product's producers in other workflows have finished. Those in the consumer's own run are its parents."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from django.db.models import Max, Q, QuerySet

from runs.engine.frozen import load_plan
from runs.engine.plan import Node
from runs.engine.scripts import script_of
from runs.engine.states import Bound, State
from runs.models import Run, Source, Step
from runs.sql import MAX_PARAMETERS
from workflows.expansion import REFERENCE, family_of
from workflows.models import Declaration

REASONS_GIVEN = 3


@dataclass(frozen=True)
class Party:
    """A declared producer or consumer, in its workflow's latest run for the date."""

    workflow_id: int
    name: str  # workflow.label
    run_id: int | None = None
    run_state: str | None = None
    label: str = ""  # in that run
    state: str = State.NOT_STARTED
    reason: str = ""  # what it waits for, or its error
    output_hash: str | None = None

    @property
    def is_done(self) -> bool:
        return self.state in (State.FINISHED, State.SKIPPED)

    def delay(self, date: object) -> str:
        if self.run_id is None:
            return f"{self.name} has not run for {date}"
        if self.state == State.NOT_STARTED and self.run_state == State.FAILED:
            return f"run {self.run_id} failed before {self.name}"
        words = {State.NOT_STARTED: "has not started", State.READY: "has not started", State.FAILED: "has failed"}
        return f"{self.name} {words.get(State(self.state), f'is {self.state}')} in run {self.run_id}"


class Supply:
    """The products of one project, date and source: those of `run`, which need not be a saved one."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._producers: dict[str, list[Party]] = {}

    def resolve(self, node: Node, workflow_id: int) -> Bound | str:
        """The outputs that other workflows bring to the step, or else what holds it up."""
        if self._run.source == Source.BUNDLE:
            recorded = script_of(self._run).blocks[node.label].products
            return {product: recorded.get(product, {}) for product in node.products}
        bound, reasons = Bound(), []
        for product, own in node.products.items():
            others = [producer for producer in self.producers(product) if producer.workflow_id != workflow_id]
            bound[product] = {producer.name: producer.output_hash for producer in others}
            if (others or not own) and (hold := self.hold(others)):
                reasons.append(f"“{product}”: {hold}.")
        return "Waits for " + " Also for ".join(reasons) if reasons else bound

    def hold(self, producers: list[Party]) -> str:
        """What keeps a product with these producers from being available. Empty where nothing does."""
        delays = [producer.delay(self._run.date) for producer in producers if not producer.is_done]
        more = [f"and {len(delays) - REASONS_GIVEN} more"] if len(delays) > REASONS_GIVEN else []
        return "; ".join(delays[:REASONS_GIVEN] + more) if producers else "no block produces it"

    def producers(self, product: str) -> list[Party]:
        if product not in self._producers:
            self._producers[product] = self.parties(produces=True, products={product})[product]
        return self._producers[product]

    def parties(self, *, produces: bool, products: Collection[str] | None = None) -> defaultdict[str, list[Party]]:
        """Each product's producers or consumers, in three queries however many there are."""
        declared = Declaration.objects.filter(workflow__project_id=self._run.project_id, produces=produces)
        if products is not None:
            declared = declared.filter(Q(product__in=products) | ~Q(template=""))
        runs = self._latest_runs(declared)
        rows = dict.fromkeys(row for row in _as_run(declared, runs, produces) if products is None or row[0] in products)
        uids = defaultdict(set)
        for _, workflow_id, _, _, uid in rows:
            uids[workflow_id].add(uid)
        places = {
            (workflow_id, uid): place
            for workflow_id, run in runs.items()
            for uid, place in _places(run.graph_id, frozenset(uids[workflow_id])).items()
        }
        steps = _steps(runs.values(), {number for _, numbers in places.values() for number in numbers})
        found = defaultdict(list)
        for product, workflow_id, workflow_name, declared_label, uid in rows:
            party = Party(workflow_id, f"{workflow_name}.{declared_label}")
            if place := places.get((workflow_id, uid)):
                run = runs[workflow_id]
                party = _in_run(party, run, place[0], [steps[run.pk, number] for number in place[1]])
            found[product].append(party)
        return found

    def names(self) -> set[str]:
        declared = Declaration.objects.filter(workflow__project_id=self._run.project_id)
        names = set(declared.filter(template="").values_list("product", flat=True).distinct())
        for produces in (True, False):
            varying = declared.filter(produces=produces).exclude(template="")
            names.update(row[0] for row in _as_run(varying, self._latest_runs(varying), produces))
        return names

    def _latest_runs(self, declared: QuerySet[Declaration]) -> dict[int, Run]:
        runs = self._run.same_batch().filter(workflow_id__in=declared.values("workflow_id"))
        latest = runs.values("workflow_id").annotate(last=Max("pk")).values("last")
        return {run.workflow_id: run for run in Run.objects.filter(pk__in=latest).only("workflow", "graph", "state")}


def _as_run(
    declared: QuerySet[Declaration], runs: dict[int, Run], produces: bool
) -> Iterator[tuple[str, int, str, str, str]]:
    """A saved block repeats over its list's default. Where a run has copies of it, those stand in their place."""
    rows = declared.order_by("workflow__name", "pk").values_list(
        "product", "workflow_id", "workflow__name", "label", "block_uid", "template"
    )
    replaced = set()
    for product, workflow_id, name, label, uid, template in rows:
        run = runs.get(workflow_id) if template else None
        if not (copies := run and _copies(run.graph_id, family_of(uid), produces)):
            yield product, workflow_id, name, label, uid
        elif (key := (workflow_id, family_of(uid), template)) not in replaced:
            replaced.add(key)
            for copy_label, copy_uid, own_products in copies:
                for each in own_products if REFERENCE.search(template) else [template]:
                    yield each, workflow_id, name, copy_label, copy_uid


@lru_cache(maxsize=1024)
def _copies(graph_hash: str, family: str, produces: bool) -> list[tuple[str, str, list[str]]]:
    return [
        (label, block.id, block.produces if produces else block.requires)
        for label, block in load_plan(graph_hash).spec.blocks.items()
        if block.id and family_of(block.id) == family
    ]


@lru_cache(maxsize=1024)  # whole plans are large, so fewer are kept than a project may have workflows
def _places(graph_hash: str, uids: frozenset[str]) -> dict[str, tuple[str, range]]:
    """The label and step numbers of each of these blocks that the graph has."""
    plan = load_plan(graph_hash)
    return {uid: (label, plan.steps_of[label]) for uid in uids if (label := plan.labels_by_id.get(uid))}


def _steps(runs: Iterable[Run], numbers: set[int]) -> dict[tuple[int, int], Any]:
    steps = Step.objects.filter(run__in=[run.pk for run in runs])
    if len(numbers) < MAX_PARAMETERS:
        steps = steps.filter(number__in=numbers)
    rows = steps.values_list("run_id", "number", "state", "reason", "error", "entry__outputs", named=True)
    return {(row.run_id, row.number): row for row in rows}


def _in_run(party: Party, run: Run, label: str, steps: list[Any]) -> Party:
    step = next((step for step in steps if step.state != State.FINISHED), steps[-1])
    reason = step.error["message"] if step.state == State.FAILED and step.error else step.reason
    first_port = step.entry__outputs[0][1] if step.state == State.FINISHED else None
    return Party(party.workflow_id, party.name, run.pk, run.state, label, step.state, reason, first_port)
