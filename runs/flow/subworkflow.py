from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

from django.db import transaction
from pydantic import Field, model_validator

from runs import reports, services
from runs.engine.frozen import load_plan
from runs.engine.machine import port_output
from runs.engine.states import ENDED, News, State
from runs.flow.models import Round
from runs.flow.passing import FlowBlock
from runs.models import Run, Source
from runs.outputs import load_value
from workflows.blocks.base import Context, Parameters, Wait, require_column
from workflows.blocks.conditions import Condition, Conditions
from workflows.blocks.registry import register
from workflows.errors import BlockError, Refusal, suggest
from workflows.models import Project, Workflow
from workflows.spec import split_arc
from workflows.values import Value
from workflows.versions import latest_version

MAX_DEPTH = 5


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

    def check_in(self, project: Project) -> None:
        latest_version(self._workflow(project))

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
        workflow, lineage = self._workflow(run.project), [run]
        while parent := lineage[-1].parent:
            lineage.append(parent)
        if workflow.pk in [each.workflow_id for each in lineage]:
            raise BlockError(f"“{workflow.name}” would run inside itself. To repeat it, use `until` and `max_rounds`.")
        if len(lineage) > MAX_DEPTH:
            raise BlockError(f"Sub-workflows are nested over {MAX_DEPTH} deep. Flatten some.")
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
        child = services.prepare_run(workflow=workflow, version=version, options=options, started_by=run.started_by)
        self._output_name(child)  # refused now, not after the round has been paid for
        with transaction.atomic():
            if not services.is_running(run_id=run.pk, label=context.label):
                raise BlockError("The block was stopped before its round began.")
            services.launch([child])
            begun = run.rounds.create(label=context.label, number=number, child=child)
            self._show(run, context.label, begun, done=number - 1, total=self.params.max_rounds, settled=None)
        return _waiting_for(begun)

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
