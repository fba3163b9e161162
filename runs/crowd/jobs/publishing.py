"""do-publish: from a block's input to open places in a job."""

import secrets
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Count

from runs import services
from runs.crowd.jobs import gold, orders, wanted
from runs.crowd.jobs.subjects import Subjects
from runs.crowd.models import Job, Order
from runs.crowd.params import DoParams
from runs.crowd.participation import studies
from runs.crowd.participation.media import missing_media
from runs.models import Run
from runs.sql import execute_many, query, to_json
from workflows.errors import BlockError
from workflows.values import batches


@dataclass(frozen=True)
class Request:
    run: Run
    label: str
    block_uid: str
    params: DoParams
    conditions: dict[str, str]  # each label of the block's study, by block id
    afresh: bool


def place_order(request: Request, subjects: Subjects) -> Order:
    """Open places for the answers that the job lacks. Repeating it, after a crash or for a retry, adds nothing."""
    run, label, params = request.run, request.label, request.params
    order = run.orders.filter(label=label).first()
    if order and (order.is_open or order.is_complete):
        wanted.finish_recount(order)
        return order
    gold.share_out(range(subjects.gold_count), params)
    if not run.is_rehearsal and (missing := missing_media(params.task, (s.shown for s in subjects), run.project_id)):
        raise BlockError(f"The project has no media file “{missing[0]}”. Upload it, or correct the item, then retry.")
    with transaction.atomic():
        votes = params.vote_range
        least = votes.min if votes.min < votes.max else None
        order = order or run.orders.create(job=_job_for(request), label=label, votes=votes.max, least_votes=least)
    gold_ids = _add_units(order, subjects)
    for earlier in wanted.unfinished().filter(job_id=order.job_id):
        wanted.finish_recount(earlier)
    with transaction.atomic():
        if not services.is_running(run_id=run.pk, label=label):
            raise BlockError("The block was stopped before its job was published.")
        job = order.job
        job.label, job.params, job.gold = label, params.model_dump(mode="json"), gold.share_out(gold_ids, params)
        job.save()
        study = job.study
        study.rules, study.run, study.conditions = job.params["study"], run, request.conditions
        study.save(update_fields=["rules", "run", "conditions"])
        order.refresh_from_db()
        order.items = len(subjects)
        orders.open_order(order)
    wanted.finish_recount(order)
    order.refresh_from_db()
    return order


def reusable_job(run: Run, block_uid: str, params: DoParams) -> Job | None:
    """The job whose answers a run would reuse. The run need not be a saved one."""
    jobs = run.workflow.jobs.filter(block_uid=block_uid, design_hash=params.design_hash(), source=run.source_key)
    if len(jobs) > 1:  # runs with `cache: false` have made further ones
        return jobs.annotate(size=Count("answers")).order_by("-size", "pk").first()
    return jobs.first()


def _job_for(request: Request) -> Job:
    run, params = request.run, request.params
    if not request.afresh and (job := reusable_job(run, request.block_uid, params)):
        return job
    key = f"{params.study.design} {params.group}" if params.group else f"block {request.block_uid}"
    if request.afresh and run.is_rehearsal:
        key += f" run {run.pk}"  # so that the same made-up people come again
    stored = params.model_dump(mode="json")
    new = {"token": secrets.token_hex(12), "rules": stored["study"]}
    study, _ = run.workflow.studies.get_or_create(
        key=key, source=run.source_key, platform=params.platform, defaults=new
    )
    studies.touch(study.pk)
    return run.workflow.jobs.create(
        study=study,
        block_uid=request.block_uid,
        design_hash=params.design_hash(),
        source=run.source_key,
        seed=run.seed,
        label=request.label,
        group=params.group,
        params=stored,
    )


def _add_units(order: Order, subjects: Subjects) -> list[int]:
    """In short transactions, so that answers to other jobs are not kept waiting. Gives the gold units.

    A unit that is there already changes only where an erasure has blanked it.
    """
    gold_keys, job = [], order.job
    # An adaptive order uses every stored answer, up to its most.
    least, most = order.least_votes, order.votes
    votes = f"CASE WHEN answered < {least} THEN {least} WHEN answered > {most} THEN {most} ELSE answered END"
    for batch in batches(subjects, orders.UNITS_PER_COMMIT):
        units = [
            (job.pk, s.key, to_json(s.shown), to_json(s.gold), orders.position_of(f"{job.seed} {s.key}")) for s in batch
        ]
        gold_keys += [subject.key for subject in batch if subject.gold]
        with transaction.atomic():
            execute_many(
                "INSERT INTO crowd_unit (job_id, key, shown, gold, position) VALUES (%s, %s, %s, %s, %s)"
                " ON CONFLICT (job_id, key) DO UPDATE SET shown = excluded.shown"
                " WHERE crowd_unit.shown <> excluded.shown",
                units,
            )
            execute_many(
                f"INSERT INTO crowd_demand (order_id, unit_id, votes) SELECT %s, id, {votes if least else 'NULL'}"
                " FROM crowd_unit WHERE job_id = %s AND key = %s ON CONFLICT DO NOTHING",
                [(order.pk, job.pk, subject.key) for subject in batch if not subject.gold],
            )
    return [query("SELECT id FROM crowd_unit WHERE job_id = %s AND key = %s", job.pk, key)[0][0] for key in gold_keys]
