"""Running again from a block: a new run of the same frozen graph and items, which keeps the outputs that stand."""

from typing import Any

from django.db.models import Max
from django.utils import timezone

from runs.engine import store
from runs.engine.frozen import load_plan
from runs.engine.machine import Machine
from runs.engine.states import Claim, Outcome, State
from runs.models import Run
from runs.money.budgets import check_budget
from runs.money.quotes import Prospect, Quote, RunQuote, may_buy, quotes_in
from runs.money.sharing import share_out
from runs.outputs import load_value
from runs.services import launch, require_block, require_replaceable
from workflows.errors import Refusal
from workflows.graph import children_of, reachable

_COPIED = (
    *("project_id", "workflow_id", "version_id", "graph_id", "items_id", "items_revision", "date", "max_running"),
    *("source", "seed", "recording_id", "pace"),
)


def rerun_from(
    *, run: Run, label: str, with_dependants: bool = False, budget: str = "", started_by: Any = None
) -> list[Run]:
    """The new run comes first. Dependants are other workflows' runs for the date that used what the block leads to.

    The new runs share `budget` out among them.
    """
    check_budget(budget)
    starts = rerun_starts(run, label, with_dependants=with_dependants)
    for earlier in starts:
        require_replaceable(earlier)
    reruns = [
        Run(
            **{name: getattr(earlier, name) for name in _COPIED},
            rerun_of=earlier,
            rerun_from=labels,
            started_by=started_by,
            started_at=timezone.now(),
        )
        for earlier, labels in starts.items()
    ]
    shares = [budget] * len(reruns)
    if len(reruns) > 1 and budget.strip() and not run.is_rehearsal:
        shares = share_out(budget, [RunQuote(_quotes(*start)) for start in starts.items()])
    for rerun, share in zip(reruns, shares, strict=True):
        rerun.opening_budget = "" if rerun.is_rehearsal else share.strip()
    return list(launch(reruns, before_beginning=_keep_what_stands))


def quote_rerun(*, run: Run, label: str, with_dependants: bool = False) -> RunQuote:
    """Of the blocks that would run again, or that have yet to finish."""
    quotes = []
    for earlier, labels in rerun_starts(run, label, with_dependants=with_dependants).items():
        for quote in _quotes(earlier, labels):
            quote.label = quote.label if earlier == run else f"{earlier.workflow.name}.{quote.label}"
            quotes.append(quote)
    return RunQuote(quotes)


def rerun_starts(run: Run, label: str, *, with_dependants: bool) -> dict[Run, list[str]]:
    """The runs that a rerun would replace, each with the blocks that it would begin from."""
    require_block(run, label)
    if run.parent_id:
        raise Refusal(f"Run {run.pk} is a sub-workflow of run {run.parent_id}. Rerun from its block there.")
    # A trial produces nothing, so nothing depends on it.
    return _with_dependants(run, label) if with_dependants and run.version_id else {run: [label]}


def _quotes(earlier: Run, labels: list[str]) -> list[Quote]:
    if not may_buy((plan := load_plan(earlier.graph_id)).spec):
        return []
    unfinished = earlier.steps.exclude(state__in=[State.FINISHED, State.SKIPPED])
    again = _affected(earlier, labels) | set(unfinished.values_list("label", flat=True))
    return quotes_in(Prospect(earlier, plan, load_value(earlier.items_id)), again)


def _affected(run: Run, labels: list[str]) -> set[str]:
    return reachable(labels, children_of(load_plan(run.graph_id).parents))


def _with_dependants(run: Run, label: str) -> dict[Run, list[str]]:
    latest = run.same_batch().exclude(workflow_id=run.workflow_id).values("workflow_id").annotate(last=Max("pk"))
    runs = [run, *Run.objects.filter(pk__in=latest.values("last")).select_related("workflow").order_by("pk")]
    # A block that has not taken its products yet will wait for the new ones by itself.
    consumers = {each: set(each.steps.filter(bound__isnull=False).values_list("label", flat=True)) for each in runs}
    starts, grown = {run: [label]}, [run]
    while grown:
        producer = grown.pop()
        blocks = load_plan(producer.graph_id).spec.blocks
        products = {product for each in _affected(producer, starts[producer]) for product in blocks[each].produces}
        for other in runs:
            blocks = load_plan(other.graph_id).spec.blocks
            new = {each for each in consumers[other] if not products.isdisjoint(blocks[each].requires)}
            if other != producer and (new := new - set(starts.get(other, ()))):
                starts[other] = [*starts.get(other, ()), *sorted(new)]
                grown.append(other)
    return starts


def _keep_what_stands(rerun: Run, machine: Machine) -> None:
    assert rerun.rerun_of_id
    earlier = store.Steps(rerun.rerun_of_id)
    earlier.load_all()
    outputs, again = store.outputs_of(rerun.rerun_of_id, earlier), _affected(rerun, rerun.rerun_from)
    for node in machine.plan.nodes:
        step, last = earlier[node.number], earlier[machine.plan.last_step(node.label).number]
        if node.label in again:
            continue
        if last.state == State.FINISHED:
            machine.steps[node.number].bound = step.bound
            outcome = Outcome(Claim(node.number, None), machine.now, machine.now, outputs=outputs[node.number])
            outcome.reused_entry = step.entry_id
            machine.finish(outcome)
        elif last.state == State.SKIPPED:
            machine.skip(node.label)  # a person's decision stands, and any other skip has happened again already
        elif step.state == State.SUSPENDED or step.held:
            machine.suspend(node.label)
