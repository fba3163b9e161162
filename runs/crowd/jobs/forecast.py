"""The quote of a `do` block: what it would reuse, what it would buy, and its platform's price for that."""

from collections import Counter
from contextlib import suppress
from typing import Any

from runs.crowd.jobs.collecting import with_unit_ids
from runs.crowd.jobs.groups import members_of
from runs.crowd.jobs.publishing import reusable_job
from runs.crowd.jobs.subjects import Subjects
from runs.crowd.models import Job
from runs.crowd.params import DoParams
from runs.crowd.platforms.registry import platform_of
from runs.crowd.web.inputs import stored_input, subjects_of
from runs.engine.frozen import load_plan
from runs.engine.plan import Plan
from runs.models import Run
from runs.money.quotes import Prospect, Quote
from runs.sql import query, query_in
from workflows.errors import BlockError, Refusal
from workflows.graph import reachable
from workflows.spec import BlockSpec
from workflows.values import Value

RUNS_SEARCHED = 20


def quote_block(prospect: Prospect, params: DoParams) -> Quote:
    run, label, votes = prospect.run, prospect.label, params.vote_range.max
    block = prospect.plan.spec.blocks[label]
    job = None if block.cache is False else reusable_job(run, block.id or "", params)
    quote = Quote(label, certainty="unknown", asks_people=platform_of(params).asks_people)
    subjects, answers = None, None
    try:
        subjects = _count(quote, prospect, params, job)
        answers = quote.buys
    except BlockError as error:
        quote.summary = f"Will fail: {error}"
    if not quote.summary:
        stored, up_to = _stored(job) if job else 0, "up to " * (params.vote_range.min < votes)
        reuse = f"Reuses up to {stored:,} stored answers" if stored else "Reuses no answers"
        quote.summary = f"{reuse}. Its items are known only once the run reaches it; each takes {up_to}{votes:,}."
        if count := prospect.items.row_count:
            answers, quote.assuming = count * votes, f"if it gets as many items as the run has ({count:,}), all new"
            if {*params.shown_columns} <= {*prospect.items.columns}:
                with suppress(BlockError):
                    subjects = subjects_of({"default": prospect.items}, params)
    quote.note = _note(run, block, job, quote.buys)
    if params.is_within and (cap := params.max_per_participant) and platform_of(params).pays_by_person:
        # One reward is for a person's way through every condition.
        count, quote.shared_by = len(members_of(label, prospect.plan.spec.blocks)), params.group
        params, answers = params.model_copy(update={"max_per_participant": cap * count}), answers and answers * count
    if not run.is_rehearsal:
        _add_price(quote, run.project_id, params, answers, subjects)
    return quote


def _count(quote: Quote, prospect: Prospect, params: DoParams, job: Job | None) -> Subjects | None:
    """Fills in the quote's answers, and gives the block's items, where they can be told."""
    inputs: dict[str, Value] | None = {"default": prospect.items}
    like_run, is_exact = None, True
    if prospect.items_are_guessed:
        return None
    if prospect.plan.parents[prospect.label]:
        inputs, like_run, is_exact = _earlier_input(prospect.run, prospect.plan, prospect.label, prospect.items)
    if not inputs:
        return None
    subjects = subjects_of(inputs, params)
    votes = params.vote_range
    quote.reuses = _reusable(job, subjects, votes.max) if job else 0
    quote.buys = len(subjects) * votes.max - quote.reuses
    buys = f"{quote.buys:,}"
    if votes.min < votes.max and quote.buys:
        least = len(subjects) * votes.min - (_reusable(job, subjects, votes.min) if job else 0)
        buys, quote.assuming = f"{least:,} to {buys}", "if no item settles early"
    quote.certainty = "exact" if is_exact and not quote.assuming else "estimate"
    about = "" if is_exact else f", if its input is as in run {like_run}"
    quote.summary = f"Reuses {quote.reuses:,} answer{'s' * (quote.reuses != 1)}, buys {buys}{about}."
    return subjects


def _add_price(quote: Quote, project_id: int, params: DoParams, answers: int | None, subjects: Subjects | None) -> None:
    platform = platform_of(params)
    quote.is_paid = platform.overrides("price")  # until the platform says otherwise
    try:
        platform.check_live(project_id)
    except (BlockError, Refusal) as error:
        quote.obstacle = str(error)
        return
    try:
        price = platform.price(project_id, answers=1 if answers is None else answers, subjects=subjects)
    except (BlockError, Refusal) as error:
        quote.problem = str(error)
        return
    quote.is_paid = price is not None
    if price and answers is None:
        quote.currency = price.cost.currency
    else:
        quote.price = price


def _note(run: Run, block: BlockSpec, job: Job | None, buys: int | None) -> str:
    if job:
        other = job.orders.filter(is_open=True).values_list("run_id", flat=True).first() if buys != 0 else None
        return f"Run {other} is still collecting. Answers that both need are bought once." if other else ""
    if block.cache is False:
        return "Cache is off, so this buys afresh."
    has_asked = run.workflow.jobs.filter(block_uid=block.id or "", source=run.source_key).exists()
    return "The question changed, so this buys afresh." if has_asked else ""


def _stored(job: Job) -> int:
    """Usable answers, to any items."""
    [(answered,)] = query("SELECT COALESCE(SUM(answered), 0) FROM crowd_unit WHERE job_id = %s", job.pk)
    return int(answered) + _spares(job).total()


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
