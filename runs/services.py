"""What people and blocks can do to runs. Pages, the API, commands and admin actions all come here."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from runs.engine import store
from runs.engine.states import Claim, Outcome, State
from runs.engine.tasks import call_workers
from runs.models import CacheEntry, Run, Source
from runs.outputs import load_value, save_value
from workflows.errors import Refusal, suggest
from workflows.graph import children_of, reachable
from workflows.items import item_rows
from workflows.models import Project, Version, Workflow
from workflows.spec import WorkflowSpec
from workflows.validation import validate
from workflows.values import Value
from workflows.versions import latest_version, spec_of, with_block_ids

MAX_SEED = 2**53


@dataclass(frozen=True)
class RunOptions:
    items: Value | None = None  # in place of the project's
    simulate: bool = False
    recording: Value | None = None  # answers to replay
    seed: int = 0
    pace: int | None = None

    @property
    def source(self) -> Source:
        return Source.REPLAYED if self.recording else Source.SIMULATED if self.simulate else Source.LIVE


def check_run(spec: WorkflowSpec, items: Value, options: RunOptions) -> None:
    """Refuses whatever is sure to fail. Stores nothing."""
    if options.simulate and options.recording:
        raise Refusal("A run is either simulated or replayed. Choose one.")
    if abs(options.seed) >= MAX_SEED:
        raise Refusal(f"The seed must be less than {MAX_SEED:,}.")
    validate(spec, items.columns, options.recording)


def start_run(
    *, workflow: Workflow, options: RunOptions, version: Version | None = None, started_by: Any = None
) -> Run:
    """Run a frozen copy of a saved version (the latest by default) and the items, which later edits cannot affect."""
    requested_at = timezone.now()
    version = version or latest_version(workflow)
    return _start(workflow, spec_of(version), options, requested_at, version=version, started_by=started_by)


def start_trial(*, workflow: Workflow, spec: WorkflowSpec, options: RunOptions, started_by: Any = None) -> Run:
    """Rehearse a graph that has not been saved."""
    if options.source == Source.LIVE:
        raise Refusal("Only a saved version can run live. Save the workflow first.")
    return _start(workflow, with_block_ids(workflow, spec), options, timezone.now(), started_by=started_by)


def rerun_from(*, run: Run, label: str, started_by: Any = None) -> Run:
    """A new run of the same frozen graph and items, which keeps the outputs that do not depend on the block."""
    plan = store.load_plan(run.graph_id)
    if label not in plan.steps_of:
        raise Refusal(f"Run {run.pk} has no block “{label}”. {suggest(label, plan.steps_of)}")
    again = reachable([label], children_of(plan.parents))
    kept = ("project_id", "workflow_id", "version_id", "graph_id", "items_id", "items_revision")
    source = ("source", "seed", "recording_id", "pace")
    with transaction.atomic():
        rerun = _create(
            **{name: getattr(run, name) for name in (*kept, *source)},
            rerun_of=run,
            rerun_from=label,
            started_by=started_by,
            started_at=timezone.now(),
        )
        earlier = store.Steps(run.pk)
        earlier.load_all()
        outputs = store.outputs_of(run.pk, earlier)
        with store.changing(rerun.pk) as (machine, steps):
            steps.load_all()
            for node in plan.nodes:
                if node.label not in again and plan.last_step(node.label).number in outputs:
                    outcome = Outcome(Claim(node.number, None), machine.now, machine.now, outputs=outputs[node.number])
                    outcome.reused_entry = earlier[node.number].entry_id
                    machine.finish(outcome)
    rerun.refresh_from_db()
    return rerun


def cancel_run(run: Run) -> None:
    """No step starts after this, and those that are running are stopped."""
    with store.changing(run.pk) as (machine, steps):
        steps.load_all()
        if not (ended := machine.run.state not in (State.RUNNING, State.WAITING)):
            machine.cancel()
    run.refresh_from_db()
    if ended:
        raise Refusal(f"Run {run.pk} has already ended ({run.state}).")


def retry_run(run: Run) -> None:
    """Go on with a failed or cancelled run. No finished step is redone."""
    with store.changing(run.pk) as (machine, steps):
        steps.load_all()
        machine.retry()
        call_workers()
    run.refresh_from_db()
    if not machine.changed:
        raise Refusal(f"Run {run.pk} has no failed or cancelled block to retry.")


def clear_cache(entries: QuerySet[CacheEntry]) -> int:
    """The entries are never reused again, though their runs still show them. People's answers are not touched."""
    return entries.exclude(key="").update(key="")


def report_progress(*, run_id: int, label: str, progress: dict[str, Any], wake: bool = False) -> None:
    """Show a block's progress live: `done` of `total`, with its counters. `wake` runs it again if it is waiting."""
    with store.changing(run_id) as (machine, _):
        if machine.run.state in (State.RUNNING, State.WAITING):
            machine.report_progress(label, progress)
            if wake:
                machine.wake(label)
                call_workers()


def is_running(*, run_id: int, label: str) -> bool:
    """Ask inside the transaction that starts an outside effect, so that a cancel either precedes it or sees it."""
    with store.changing(run_id) as (machine, steps):
        return any(steps[number].state == State.RUNNING for number in machine.plan.steps_of[label])


def project_items(project: Project) -> tuple[Value, int | None]:
    """The project's items as one value, and their revision. An earlier run's copy serves while they are unchanged."""
    revision = _items_revision(project)
    if frozen := project.runs.filter(items_revision=revision).values_list("items_id", flat=True).first():
        return load_value(frozen), revision
    items = Value.of_rows(item_rows(project))
    return items, revision if revision == _items_revision(project) else None


def _items_revision(project: Project) -> int:
    return Project.objects.values_list("items_revision", flat=True).get(pk=project.pk)


def _start(workflow: Workflow, spec: WorkflowSpec, options: RunOptions, requested_at: datetime, **fields: Any) -> Run:
    items, revision = (options.items, None) if options.items else project_items(workflow.project)
    check_run(spec, items, options)
    return _create(
        project_id=workflow.project_id,
        workflow=workflow,
        graph_id=save_value(Value.of(spec.document())),
        items_id=save_value(items),
        items_revision=revision,
        source=options.source,
        seed=options.seed,
        recording_id=options.recording and save_value(options.recording),
        pace=options.pace,
        started_at=requested_at,
        **fields,
    )


def _create(**fields: Any) -> Run:
    plan = store.load_plan(fields["graph_id"])
    with transaction.atomic():
        run = Run.objects.create(**fields)
        store.create_steps(run.pk, plan)
        call_workers()
    run.refresh_from_db()
    return run
