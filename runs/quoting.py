"""Quoting a run that has not started. It may ask a platform for its prices, so call it outside any transaction."""

from collections.abc import Mapping

from runs.engine.plan import Plan
from runs.models import Run
from runs.money.quotes import Prospect, RunQuote, may_buy, quotes_in
from runs.services import RunOptions, check_run, project_items
from workflows.expansion import Expansion
from workflows.models import Project, Workflow
from workflows.spec import WorkflowSpec
from workflows.values import Value
from workflows.versions import with_block_ids


def workflow_named(name: str, project: Project | None) -> Workflow:
    """The saved one, or else one that has nothing stored, since no row has its number."""
    project = project or Project(pk=0)
    return project.workflows.filter(name=name).first() or Workflow(pk=0, project=project, name=name)


def quote_run(
    workflow: Workflow,
    spec: WorkflowSpec,
    options: RunOptions,
    *,
    unsaved: Mapping[str, WorkflowSpec] | None = None,
    without_items: bool = False,
    is_checked: bool = False,
) -> RunQuote:
    """`without_items` quotes a workflow that has none yet, in place of refusing it. `is_checked`: by `check_run`."""
    if not may_buy(spec):
        return RunQuote([])
    items = options.items or (project_items(workflow.project)[0] if workflow.project_id else Value.of([]))
    spec, is_guess = with_block_ids(workflow, spec), without_items and not items.row_count
    expansion = Expansion(spec, options.batch) if is_guess or is_checked else check_run(spec, items, options)
    run = Run(
        project=workflow.project, workflow=workflow, source=options.source, seed=options.seed, date=expansion.date
    )
    run.recording_id = options.recording.hash if options.recording else None
    prospect = Prospect(run, Plan(expansion.spec), items, items_are_guessed=is_guess, unsaved=unsaved or {})
    return RunQuote(quotes_in(prospect))
