from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any, Self

from django.db import transaction
from pydantic import Field, model_validator

from runs import reports, services
from runs.engine.frozen import load_plan
from runs.engine.machine import port_output
from runs.engine.plan import Plan
from runs.engine.playback import skip_as_recorded
from runs.engine.scripts import load_script, script_of
from runs.engine.states import ENDED, News, State
from runs.flow.models import Round
from runs.flow.passing import FlowBlock
from runs.models import Run, Source, Step
from runs.money.quotes import Prospect, Quote, may_buy, quotes_in
from runs.outputs import load_value, save_value
from runs.quoting import workflow_named
from workflows.blocks.base import Context, Parameters, Wait, require_column
from workflows.blocks.conditions import Condition, Conditions
from workflows.blocks.registry import register
from workflows.errors import BlockError, Refusal, suggest
from workflows.expansion import Batch, Expansion
from workflows.models import Project, Workflow
from workflows.spec import split_arc
from workflows.values import Value
from workflows.versions import latest_version, spec_of, with_block_ids

MAX_DEPTH = 5
MAX_RUNS = 10_000  # inside one run, at every depth and in every round
MAX_STEPS = 500_000  # of those runs together
MAX_QUOTED = 2000


@register("workflow")
class SubWorkflow(FlowBlock):
    """Run another workflow of the project on the input, once or until its output meets your conditions."""

    title = "Sub-workflow"

    class Params(Parameters):
        workflow: str = Field(min_length=1, max_length=200, description="The name of a saved workflow in this project.")
        output: str = Field("", description="The block whose output to give, if it has several last blocks.")
        parameters: dict[str, Any] = Field(default_factory=dict, description="Values for its parameters.")
        until: list[Condition] = Field(
            default_factory=list, description="Repeat, on each round's output, until every row meets all of these."
        )
        max_rounds: int = Field(1, ge=1, le=1000, description="The most rounds; without `until`, exactly this many.")

        @model_validator(mode="after")
        def _repeating_has_a_bound(self) -> Self:
            if self.until and "max_rounds" not in self.model_fields_set:
                raise ValueError("`until` needs a bound. Set `max_rounds`")
            return self

    params: Params

    @classmethod
    def reproduce(cls, params: Mapping[str, Any], context: Context, outputs: Mapping[str, Value]) -> Any:
        has_rounds = script_of(Run.objects.get(pk=context.run_id)).blocks[context.label].rounds
        return cls.build(params).run(context) if has_rounds else None

    def check_in(self, project: Project) -> None:
        latest_version(self._workflow(project))

    def quote(self, prospect: Prospect) -> list[Quote]:
        name, inside = self.params.workflow, (*prospect.inside, prospect.run.workflow.name)
        workflow = workflow_named(name, prospect.run.project)
        version = workflow.versions.first()
        spec = prospect.unsaved.get(name) or (spec_of(version) if version else None)
        if not spec or not may_buy(spec) or name in inside or len(inside) > MAX_DEPTH:
            return []  # it buys nothing, or is refused before it can
        if next(prospect.opened) > MAX_QUOTED:
            raise Refusal(f"Over {MAX_QUOTED:,} sub-workflows would have to be priced. Repeat fewer of them.")
        graph = Expansion(with_block_ids(workflow, spec), Batch(prospect.run.date, self.params.parameters)).spec
        child, rounds = copy(prospect.run), self.params.max_rounds
        child.workflow = workflow
        is_guess = prospect.items_are_guessed or bool(prospect.plan.parents[prospect.label]) or rounds > 1
        quotes = list(
            quotes_in(replace(prospect, run=child, plan=Plan(graph), items_are_guessed=is_guess, inside=inside))
        )
        for quote in quotes:
            quote.label = f"{prospect.label}.{quote.label}"
            if quote.price and rounds > 1:
                quote.price = quote.price.times(rounds)
                quote.assuming += f", in each of {'up to ' * bool(self.params.until)}{rounds} rounds"
        return quotes

    def run(self, context: Context) -> Any:
        run = Run.objects.get(pk=context.run_id)
        latest = run.rounds.filter(label=context.label).order_by("number").last()
        if latest is None:
            return self._begin_round(run, context, 1, self.incoming(context))
        child = latest.child
        if child.state == State.SUSPENDED:
            services.resume_run(child)
        elif child.ended_at and child.state != State.FINISHED and child.ended_at.timestamp() < context.started_at:
            services.retry_run(child)  # this attempt is a retry of the block
        if not child.has_ended:
            return _waiting_for(latest)
        if child.state != State.FINISHED:
            raise BlockError(_why_it_stopped(child))
        output = self._output_of(child)
        settled = self._is_settled(output) if self.params.until else None
        context.log.write(f"Round {latest.number} finished as run {child.pk}.\n")
        if not settled and latest.number < self.params.max_rounds:
            return self._begin_round(run, context, latest.number + 1, output)
        if settled is False:
            context.log.write("The bound is reached, and some rows still do not meet the conditions.\n")
        self._show(run, context.label, latest, done=latest.number, total=latest.number, settled=settled)
        return output

    def _workflow(self, project: Project) -> Workflow:
        if workflow := project.workflows.filter(name=self.params.workflow).first():
            return workflow
        remedy = suggest(self.params.workflow, project.workflows.values_list("name", flat=True))
        raise BlockError(f"The project has no workflow “{self.params.workflow}”. {remedy}", param="workflow")

    def _begin_round(self, run: Run, context: Context, number: int, items: Value) -> Wait:
        is_imported = run.source == Source.BUNDLE
        child = _recorded_round(run, context.label, number, items) if is_imported else self._new_round(run, items)
        self._output_name(child)  # refused now, not after the round has been paid for
        with transaction.atomic():
            if not services.is_running(run_id=run.pk, label=context.label):
                raise BlockError("The block was stopped before its round began.")
            services.launch([child], before_beginning=skip_as_recorded if is_imported else None)
            begun = run.rounds.create(label=context.label, number=number, child=child)
            self._show(run, context.label, begun, done=number - 1, total=self.params.max_rounds, settled=None)
        return _waiting_for(begun)

    def _new_round(self, run: Run, items: Value) -> Run:
        workflow, lineage = self._workflow(run.project), [run]
        while parent := lineage[-1].parent:
            lineage.append(parent)
        if workflow.pk in [each.workflow_id for each in lineage]:
            raise BlockError(f"“{workflow.name}” would run inside itself. To repeat it, use `until` and `max_rounds`.")
        if len(lineage) > MAX_DEPTH:
            raise BlockError(f"Sub-workflows are nested over {MAX_DEPTH} deep. Flatten some.")
        _require_room(lineage[-1])
        if not items.is_table:
            raise BlockError("A sub-workflow takes a table as its items, and this round's input is not one.")
        options = services.RunOptions(
            items=items,
            simulate=run.source == Source.SIMULATED,
            recording=load_value(run.recording_id) if run.recording_id else None,
            seed=run.seed,
            pace=run.pace,
            date=run.date,
            parameters=self.params.parameters,
            parent=run,
        )
        # The version of when the topmost run began, so that later edits change no round.
        version = workflow.versions.filter(saved_at__lte=lineage[-1].started_at).first()
        return services.prepare_run(workflow=workflow, version=version, options=options, started_by=run.started_by)

    def _output_name(self, child: Run) -> tuple[str, str]:
        plan = load_plan(child.graph_id)
        sinks = plan.sinks()
        label, port = split_arc(self.params.output) if self.params.output else (sinks[0], "")
        if not self.params.output and len(sinks) > 1:
            raise BlockError(f"“{plan.spec.name}” ends in several blocks. Set `output`. {suggest('', sinks)}")
        if label not in plan.steps_of:
            raise BlockError(f"“{plan.spec.name}” has no block “{label}”. {suggest(label, plan.steps_of)}")
        return label, port

    def _output_of(self, child: Run) -> Value:
        label, port = self._output_name(child)
        outputs = reports.block_outputs(child, label)
        if outputs and port and port not in outputs:
            raise BlockError(f"“{label}” has no port “{port}”. {suggest(port, outputs)}")
        return port_output(outputs, port) or Value.of([])

    def _is_settled(self, output: Value) -> bool:
        if not output.is_table:
            raise BlockError("`until` reads rows, and the sub-workflow's output is not a table.")
        conditions = Conditions(conditions=self.params.until)
        for column in conditions.columns():
            require_column(column, output.columns or None, param="until")
        return all(map(conditions.compile(param="until"), output.rows()))

    def _show(self, run: Run, label: str, latest: Round, **progress: Any) -> None:
        progress |= {"rounds": latest.number, "run": latest.child_id}
        services.report_progress(run_id=run.pk, label=label, progress=progress)


def _recorded_round(run: Run, label: str, number: int, items: Value) -> Run:
    """With the graph that the round had then, and the items that have been computed now."""
    rounds = script_of(run).blocks[label].rounds
    if number > len(rounds):
        raise BlockError(f"It wants round {number}, and the recorded run ended after round {len(rounds)}.")
    shared = {"project_id": run.project_id, "date": run.date, "started_by": run.started_by}
    place = {"parent": run, "root_id": run.root_id or run.pk, "items_id": save_value(items)}
    return load_script(rounds[number - 1]).new_run(rounds[number - 1], **shared, **place)


def _require_room(root: Run) -> None:
    """A few repeated blocks at each depth would otherwise multiply into millions of runs."""
    inside, remedy = Run.objects.filter(root=root), "Use fewer rounds or repeats, or split the work over several runs."
    if inside.count() >= MAX_RUNS:
        raise BlockError(f"Run {root.pk} has begun {MAX_RUNS:,} sub-workflow runs, which is the limit. {remedy}")
    if Step.objects.filter(run__root=root).count() >= MAX_STEPS:
        raise BlockError(f"The sub-workflows of run {root.pk} have reached {MAX_STEPS:,} steps, the limit. {remedy}")


def _waiting_for(current: Round) -> Wait:
    return Wait(reason=f"Waits for round {current.number}, which is run {current.child_id}.")


def _why_it_stopped(child: Run) -> str:
    failed: Mapping[str, Any] = dict(child.steps.filter(state=State.FAILED).values_list("label", "error")[:1])
    causes = [f" “{label}”: {BlockError(**error)}" for label, error in failed.items()]
    return f"Run {child.pk} of “{child.workflow.name}” {'failed' if failed else 'was cancelled'}.{''.join(causes)}"


def wake_parent(*, run_id: int, news: list[News], **_: Any) -> None:
    if any(each.kind in ENDED for each in news):
        for parent_id, label in Round.objects.filter(child_id=run_id).values_list("run_id", "label"):
            services.wake_block(run_id=parent_id, label=label)


def stop_children(*, run_id: int, labels: set[str], **_: Any) -> None:
    for active in Round.objects.filter(run_id=run_id, child__ended_at=None):
        if active.label in labels:
            is_suspended = active.run.steps.filter(label=active.label, state=State.SUSPENDED).exists()
            with suppress(Refusal):  # it is suspended already
                (services.suspend_run if is_suspended else services.cancel_run)(active.child)
