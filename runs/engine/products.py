"""Whether a product's producers in other workflows have finished. Those in the consumer's own run are its parents."""

from dataclasses import dataclass
from functools import cache

from runs.engine.frozen import load_plan
from runs.engine.plan import Node, Plan
from runs.engine.states import Bound, State
from runs.models import Run
from workflows.models import Declaration

REASONS_GIVEN = 3


@dataclass(frozen=True)
class Producer:
    """A declared producer, in its workflow's latest run for the date."""

    workflow_id: int
    name: str  # workflow.label
    run_id: int | None = None
    label: str = ""  # in that run
    state: str = State.NOT_STARTED
    output_hash: str | None = None

    @property
    def is_done(self) -> bool:
        return self.state in (State.FINISHED, State.SKIPPED)

    def delay(self, date: object) -> str:
        if self.run_id is None:
            return f"{self.name} has not run for {date}"
        words = {State.NOT_STARTED: "has not started", State.READY: "has not started", State.FAILED: "has failed"}
        return f"{self.name} {words.get(State(self.state), f'is {self.state}')} in run {self.run_id}"


class Supply:
    """The products of one project, date and source: those of `run`, which need not be a saved one."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self.producers = cache(self._producers)
        self.latest_run = cache(self._latest_run)

    def resolve(self, node: Node, workflow_id: int) -> Bound | str:
        """The outputs that other workflows bring to the step, or else what holds it up."""
        bound, reasons = Bound(), []
        for product, own in node.products.items():
            others = [producer for producer in self.producers(product) if producer.workflow_id != workflow_id]
            bound[product] = {producer.name: producer.output_hash for producer in others}
            delays = [producer.delay(self._run.date) for producer in others if not producer.is_done]
            if delays or not (own or others):
                more = [f"and {len(delays) - REASONS_GIVEN} more"] if len(delays) > REASONS_GIVEN else []
                reasons.append(f"“{product}”: {'; '.join(delays[:REASONS_GIVEN] + more) or 'no block produces it'}.")
        return "Waits for " + " Also for ".join(reasons) if reasons else bound

    def _producers(self, product: str) -> list[Producer]:
        declared = Declaration.objects.filter(workflow__project_id=self._run.project_id, product=product, produces=True)
        rows = declared.order_by("workflow__name", "pk").values_list(
            "workflow_id", "workflow__name", "label", "block_uid"
        )
        return [self._producer(workflow_id, f"{name}.{label}", uid) for workflow_id, name, label, uid in rows]

    def _latest_run(self, workflow_id: int) -> Run | None:
        return self._run.same_batch().filter(workflow_id=workflow_id).first()

    def _producer(self, workflow_id: int, name: str, block_uid: str) -> Producer:
        run = self.latest_run(workflow_id)
        plan: Plan | None = run and load_plan(run.graph_id)  # type: ignore[assignment]
        if not (run and plan and (label := plan.labels_by_id.get(block_uid))):
            return Producer(workflow_id, name)
        steps = run.steps.filter(number__in=plan.steps_of[label]).order_by("number")
        rows = list(steps.values_list("state", "entry__outputs"))
        state = next((state for state, _ in rows if state != State.FINISHED), State.FINISHED)
        first_port = rows[-1][1][0][1] if state == State.FINISHED else None
        return Producer(workflow_id, name, run.pk, label, state, first_port)
