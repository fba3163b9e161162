"""What people and blocks can do to runs. Pages, the API, commands and admin actions all come here."""

import datetime as dt
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from runs.engine import store
from runs.engine.frozen import load_plan
from runs.engine.machine import Machine
from runs.engine.states import ENDED, State
from runs.models import CacheEntry, Run, Source
from runs.money.budgets import check_budget, set_budget
from runs.money.models import Scope
from runs.outputs import load_value, save_values
from runs.sql import query
from workflows import audit
from workflows.blocks.base import Columns
from workflows.errors import Conflict, Refusal, suggest
from workflows.expansion import Batch, Expansion
from workflows.items import item_rows
from workflows.models import Project, Version, Workflow
from workflows.plugins.authorship import restricted_labels
from workflows.plugins.catalogue import traits_of
from workflows.spec import WorkflowSpec
from workflows.validation import validate, validate_in
from workflows.values import Value
from workflows.versions import Saved, latest_version, require_as_saved, spec_of, with_block_ids

MAX_SEED = 2**53
YEARS = range(1900, 3000)


@dataclass(frozen=True)
class RunOptions:
    items: Value | None = None  # in place of the project's
    simulate: bool = False
    recording: Value | None = None  # answers to replay
    seed: int = 0
    pace: int | None = None
    date: dt.date | None = None  # today, by default
    parameters: Mapping[str, Any] = field(default_factory=dict)
    budget: str = ""  # the most that a live run may spend: "12.50", "£12.50" or "10 GBP + 5 USD"
    parent: Run | None = None  # where the run is a sub-workflow

    @property
    def source(self) -> Source:
        return Source.REPLAYED if self.recording else Source.SIMULATED if self.simulate else Source.LIVE

    @property
    def batch(self) -> Batch:
        return Batch(self.date, self.parameters)


def check_run(spec: WorkflowSpec, items: Value, options: RunOptions) -> Expansion:
    """Refuses whatever is sure to fail. Stores nothing."""
    if options.simulate and options.recording:
        raise Refusal("A run is either simulated or replayed. Choose one.")
    if abs(options.seed) >= MAX_SEED:
        raise Refusal(f"The seed must be less than {MAX_SEED:,}.")
    if options.date and options.date.year not in YEARS:
        raise Refusal(f"The date must be in the years {YEARS[0]} to {YEARS[-1]}.")
    check_budget(options.budget)
    return validate(spec, items.columns, options.recording, options.batch)


def start_run(
    *, workflow: Workflow, options: RunOptions, version: Version | None = None, started_by: Any = None
) -> Run:
    """Run a frozen copy of a saved version (the latest by default) and the items, which later edits cannot affect."""
    return launch([prepare_run(workflow=workflow, options=options, version=version, started_by=started_by)])[0]


def prepare_run(
    *, workflow: Workflow, options: RunOptions, version: Version | None = None, started_by: Any = None
) -> Run:
    """The slow half of `start_run`, for callers who launch inside a transaction of their own. The run is not saved."""
    run = Run(workflow=workflow, started_at=timezone.now(), started_by=started_by)
    run.version = version = version or latest_version(workflow)
    return _check_and_freeze(run, spec_of(version), options)


def start_checked(*, saved: Saved, options: RunOptions, item_columns: Columns) -> Run:
    """`start_run` for what has just passed `check_run` with these options and columns, and then been saved."""
    run = Run(workflow=saved.version.workflow, version=saved.version, started_at=timezone.now())
    items = _take_items(run, options)
    is_same = items.columns == item_columns
    expansion = Expansion(saved.spec, options.batch) if is_same else check_run(saved.spec, items, options)
    return launch([_freeze(run, expansion, items, options)])[0]


def start_trial(*, workflow: Workflow, spec: WorkflowSpec, options: RunOptions, started_by: Any = None) -> Run:
    """Rehearse a graph that has not been saved."""
    if options.source == Source.LIVE:
        raise Refusal("Only a saved version can run live. Save the workflow first.")
    run = Run(workflow=workflow, started_at=timezone.now(), started_by=started_by)
    spec = with_block_ids(workflow, spec)
    require_as_saved(spec, restricted_labels(spec, started_by), workflow.versions.first())
    return launch([_check_and_freeze(run, spec, options)])[0]


def launch(runs: Sequence[Run], *, before_beginning: Callable[[Run, Machine], None] | None = None) -> Sequence[Run]:
    """All the runs exist before any begins, so that none takes its products from a run that another replaces."""
    plans = [load_plan(run.graph_id) for run in runs]
    with transaction.atomic():
        for run, plan in zip(runs, plans, strict=True):
            run.save()
            store.create_steps(run.pk, plan)
            if run.opening_budget:
                owner: dict[str, Any] = {"project_id": run.project_id, "scope": Scope.RUN, "owner_id": run.pk}
                set_budget(**owner, text=run.opening_budget, by=run.started_by)
            if not run.parent_id:
                what = f"Started run {run.pk} of “{run.workflow.name}” ({run.source})"
                audit.record(run.project_id, "launched", what, by=run.started_by)
        for run, plan in zip(runs, plans, strict=True):
            with store.changing(run.pk) as (machine, steps):
                if before_beginning:
                    steps.load_all()
                    before_beginning(run, machine)
                steps.load(node.number for node in plan.nodes if not node.parents)
                machine.begin()
    for run in runs:
        run.refresh_from_db()
    return runs


def register_runs(
    prepared: Iterable[Run], changed_at: Mapping[int, dt.datetime] | None = None
) -> list[tuple[Run, bool]]:
    """Launches each unless its workflow's latest run for the date is the same and was not cancelled.

    `changed_at` tells, by workflow, when its sub-workflows last changed. Gives each run, and whether it is new.
    """
    with transaction.atomic():
        registered = []
        for run in prepared:
            latest = run.same_batch().filter(workflow_id=run.workflow_id).first()
            is_same = latest and (latest.graph_id, latest.items_id) == (run.graph_id, run.items_id)
            if latest and changed_at and run.workflow_id in changed_at:
                is_same = is_same and changed_at[run.workflow_id] <= latest.started_at
            if latest and is_same and latest.state != State.CANCELLED:
                registered.append((latest, False))
                continue
            if latest:
                require_replaceable(latest)
            registered.append((run, True))
        launch([run for run, is_new in registered if is_new])
    return registered


def require_replaceable(run: Run) -> None:
    """A run goes on beside its replacement, so an effect that it has yet to have would happen twice."""
    for active in Run.objects.filter(Q(pk=run.pk) | Q(root=run), ended_at=None):
        plan = load_plan(active.graph_id)
        for number in active.steps.exclude(state__in=ENDED).values_list("number", flat=True):
            if not plan.may_repeat(node := plan.nodes[number]):
                raise Conflict(
                    f"Run {active.pk} has yet to finish “{node.label}”, which a new run would do as well. "
                    f"Wait for run {run.pk} to end, or cancel it."
                )


def cancel_run(run: Run) -> None:
    """No step starts after this, and those that are running are stopped."""
    if not _change(
        "Cancelled", run, None, lambda machine: machine.cancel() if machine.run.state not in ENDED else None
    ):
        raise Refusal(f"Run {run.pk} has already ended ({run.state}).")


def retry_run(run: Run, label: str | None = None) -> None:
    """Go on with a run's failed and cancelled blocks, or with one of them. No finished step is redone."""
    if not _change("Retried", run, label, lambda machine: machine.retry(label)):
        raise Refusal(f"{_subject(run, label)} has nothing failed or cancelled to retry.")


def skip_block(run: Run, label: str) -> None:
    """Stop or pass over a block. Its children run, and read it as an empty table."""
    if not _change("Skipped", run, label, lambda machine: machine.skip(label)):
        raise Refusal(f"{_subject(run, label)} has already finished or been skipped.")


def suspend_run(run: Run, label: str | None = None) -> None:
    """Hold a run, or one block, until it is resumed. Running steps finish, and a crowd task takes no new pages."""
    if not _change(
        "Suspended", run, label, lambda machine: machine.suspend(label) if machine.run.state not in ENDED else None
    ):
        raise Refusal(f"{_subject(run, label)} has ended or is suspended already.")


def resume_run(run: Run, label: str | None = None) -> None:
    if not _change("Resumed", run, label, lambda machine: machine.resume(label)):
        raise Refusal(f"{_subject(run, label)} is not suspended.")


def require_block(run: Run, label: str) -> None:
    if label not in (labels := load_plan(run.graph_id).steps_of):
        raise Refusal(f"Run {run.pk} has no block “{label}”. {suggest(label, labels)}")


def clear_cache(entries: QuerySet[CacheEntry]) -> int:
    """The entries are never reused again, though their runs still show them. People's answers are not touched."""
    return entries.exclude(key="").update(key="")


def report_progress(*, run_id: int, label: str, progress: dict[str, Any], wake: bool = False) -> None:
    """Show a block's progress live: `done` of `total`, with its counters. `wake` runs it again if it is waiting."""
    with store.changing(run_id) as (machine, _):
        machine.report_progress(label, progress)
        if wake:
            machine.wake(label)


def wake_block(*, run_id: int, label: str) -> None:
    """What a block waits for has happened. Call this in the transaction that makes it so."""
    with store.changing(run_id) as (machine, _):
        machine.wake(label)


def is_running(*, run_id: int, label: str) -> bool:
    """Ask inside the transaction that starts an outside effect, so that a cancel either precedes it or sees it."""
    with store.changing(run_id) as (machine, steps):
        return any(steps[number].state == State.RUNNING for number in machine.plan.steps_of[label])


def project_items(project: Project) -> tuple[Value, int | None]:
    """The project's items as one value, and their revision. An earlier run's copy serves while they are unchanged."""
    revision = _items_revision(project)
    sql = "SELECT items_id FROM runs_run WHERE project_id = %s AND items_revision = %s ORDER BY id DESC LIMIT 1"
    for (frozen,) in query(sql, project.pk, revision):
        return load_value(frozen), revision
    items = Value.of_rows(item_rows(project))
    return items, revision if revision == _items_revision(project) else None


def _items_revision(project: Project) -> int:
    return Project.objects.values_list("items_revision", flat=True).get(pk=project.pk)


def _take_items(run: Run, options: RunOptions) -> Value:
    run.project = run.workflow.project
    items, run.items_revision = (options.items, None) if options.items else project_items(run.project)
    return items


def _check_and_freeze(run: Run, spec: WorkflowSpec, options: RunOptions) -> Run:
    items = _take_items(run, options)
    return _freeze(run, check_run(spec, items, options), items, options)


def _freeze(run: Run, expansion: Expansion, items: Value, options: RunOptions) -> Run:
    validate_in(run.project, expansion)
    spec = expansion.spec
    graph = spec.document()
    if plugins := traits_of(block.type for block in spec.blocks.values()):
        graph["plugins"] = plugins
    frozen = Value.of(graph)
    save_values([frozen, items, *filter(None, [options.recording])])
    run.graph_id, run.items_id = frozen.hash, items.hash
    run.date, run.max_running = expansion.date, spec.max_running
    run.source, run.seed, run.pace = options.source, options.seed, options.pace
    run.recording_id = options.recording.hash if options.recording else None
    run.opening_budget = "" if run.is_rehearsal else options.budget.strip()
    if options.parent:
        run.parent, run.root_id = options.parent, options.parent.root_id or options.parent.pk
    return run


def _change(verb: str, run: Run, label: str | None, transition: Callable[[Machine], None]) -> bool:
    if label is not None:
        require_block(run, label)
    with store.changing(run.pk) as (machine, steps):
        if label is None:
            steps.load_all()
        transition(machine)
        if machine.changed:
            subject = f"run {run.pk}" if label is None else _subject(run, label)
            audit.record(run.project_id, "launched" if verb == "Retried" else "changed", f"{verb} {subject}")
    run.refresh_from_db()
    return bool(machine.changed)


def _subject(run: Run, label: str | None) -> str:
    return f"Run {run.pk}" if label is None else f"“{label}” in run {run.pk}"
