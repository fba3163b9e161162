"""What a run would reuse and what it would buy, before it starts. Nothing is stored."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from runs import services
from runs.crowd.block import Do
from runs.crowd.collecting import with_unit_ids
from runs.crowd.models import Job
from runs.crowd.publishing import reusable_job
from runs.crowd.subjects import Subjects
from runs.crowd.web.inputs import params_of, stored_input, subjects_of
from runs.engine.frozen import load_plan
from runs.engine.plan import Plan
from runs.models import Run
from runs.sql import query, query_in
from workflows.errors import BlockError
from workflows.graph import reachable
from workflows.models import Version, Workflow
from workflows.spec import BlockSpec
from workflows.values import Value
from workflows.versions import spec_of

RUNS_SEARCHED = 20
AFRESH = {"cache_off": "Cache is off, so this buys afresh.", "changed": "The question changed, so this buys afresh."}


@dataclass
class Forecast:
    label: str
    votes_per_item: int
    afresh: str | None  # a key of AFRESH
    stored: int = 0  # usable answers, to any items
    items: int | None = None
    reuses: int | None = None
    buys: int | None = None
    is_exact: bool = False
    like_run: int | None = None  # whose input was read
    shared_with_run: int | None = None
    problem: str = ""

    @property
    def summary(self) -> str:
        if self.problem:
            return f"Will fail: {self.problem}"
        if self.buys is not None:
            about = "" if self.is_exact else f", if its input is as in run {self.like_run}"
            return f"Reuses {self.reuses:,} answer{'s' * (self.reuses != 1)}, buys {self.buys:,}{about}."
        reuse = f"Reuses up to {self.stored:,} stored answers" if self.stored else "Reuses no answers"
        return f"{reuse}. Its items are known only once the run reaches it; each takes {self.votes_per_item:,}."

    @property
    def note(self) -> str:
        if self.shared_with_run and self.buys != 0:
            return f"Run {self.shared_with_run} is still collecting. Answers that both need are bought once."
        return AFRESH.get(self.afresh or "", "")


def forecast(workflow: Workflow, version: Version, options: services.RunOptions) -> list[Forecast]:
    spec = spec_of(version)
    if not any(block.type == Do.name for block in spec.blocks.values()):
        return []
    items, _ = services.project_items(workflow.project)
    plan = Plan(services.check_run(spec, items, options).spec)
    run = Run(workflow=workflow, source=options.source, seed=options.seed)
    run.recording_id = options.recording.hash if options.recording else None
    return [_foresee(run, plan, label, items) for label in plan.steps_of if plan.spec.blocks[label].type == Do.name]


def _foresee(run: Run, plan: Plan, label: str, items: Value) -> Forecast:
    block, params = plan.spec.blocks[label], params_of(label, plan.spec.blocks)
    job = None if block.cache is False else reusable_job(run, block.id or "", params)
    has_asked = run.workflow.jobs.filter(block_uid=block.id or "", source=run.source_key).exists()
    afresh = "cache_off" if block.cache is False else "changed" if has_asked and not job else None
    found = Forecast(label, params.votes_per_item, afresh)
    if job:
        found.stored = query("SELECT COALESCE(SUM(answered), 0) FROM crowd_unit WHERE job_id = %s", job.pk)[0][0]
        found.stored += _spares(job).total()
        found.shared_with_run = job.orders.filter(is_open=True).values_list("run_id", flat=True).first()
    inputs: dict[str, Value] | None = {"default": items}
    if block.after:
        inputs, found.like_run, found.is_exact = _earlier_input(run, plan, label, items)
    else:
        found.is_exact = True
    if inputs:
        try:
            subjects = subjects_of(inputs, params)
            found.reuses = _reusable(job, subjects, params.votes_per_item) if job else 0
            found.items, found.buys = len(subjects), len(subjects) * params.votes_per_item - found.reuses
        except BlockError as error:
            found.problem = str(error)
    return found


def _earlier_input(run: Run, plan: Plan, label: str, items: Value) -> tuple[dict[str, Value] | None, int | None, bool]:
    """From a run with the same items and the same blocks before this one. Also gives that run, and whether the input
    is sure to be the same: people, products and other workflows may give something else this time.
    """
    blocks, ancestors = plan.spec.blocks, reachable(plan.parents[label], plan.parents)
    is_pure = all(plan.last_step(name).pure and not blocks[name].requires for name in ancestors)
    runs = run.workflow.runs.filter(items=items.hash)[:RUNS_SEARCHED]
    for earlier in sorted(runs, key=lambda each: each.source_key != run.source_key):
        before = load_plan(earlier.graph_id)
        was = before.labels_by_id.get(blocks[label].id)
        if (
            was is not None
            and before.spec.blocks[was].after == blocks[label].after
            and all(_effect(before.spec.blocks.get(name)) == _effect(blocks[name]) for name in ancestors)
            and (inputs := stored_input(earlier, was))
        ):
            was_steered = earlier.steps.filter(state="skipped", label__in=ancestors).exists()
            return inputs, earlier.pk, is_pure and not was_steered and earlier.source_key == run.source_key
    return None, None, False


def _effect(block: BlockSpec | None) -> Any:
    return block and (block.type, block.params, block.after, block.requires)


def _reusable(job: Job, subjects: Subjects, votes: int) -> int:
    spares = _spares(job)
    return sum(
        min(answered + spares[unit_id], votes)
        for units in with_unit_ids(job.pk, (subject for subject in subjects if not subject.gold))
        for unit_id, answered in query_in("SELECT id, answered FROM crowd_unit WHERE id IN ({})", among=units)
    )


def _spares(job: Job) -> Counter[int]:
    """By unit. They take free places before anybody is asked."""
    sql = "SELECT unit_id FROM crowd_answer WHERE job_id = %s AND status = 'spare'"
    return Counter(unit_id for (unit_id,) in query(sql, job.pk))
