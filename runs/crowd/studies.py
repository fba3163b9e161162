"""A study as web processes keep it in memory: its rules and open jobs, parsed once for each revision."""

import secrets
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import orjson

from runs.crowd.models import Job, Order, Study
from runs.crowd.params import DoParams
from runs.crowd.rules import StudyRules
from runs.crowd.words import ENGLISH
from runs.sql import query
from workflows.values import digest


@dataclass(frozen=True)
class Condition:
    job: Job
    params: DoParams


class Setup:
    def __init__(self, study_id: int) -> None:
        self.study = Study.objects.select_related("workflow").get(pk=study_id)
        self.project_id = self.study.workflow.project_id
        self.rules = StudyRules.model_validate(self.study.rules)
        self.words = ENGLISH | self.rules.words
        self.condition = cache(self._condition)
        orders = list(
            Order.objects.filter(job__study=self.study, is_open=True)
            .order_by("-pk")
            .values_list("job_id", "job__block_uid", "run_id")
        )
        self.open_jobs = {block_uid: job_id for job_id, block_uid, _ in orders}  # a block's oldest comes first
        self.run_of = {job_id: run_id for job_id, _, run_id in orders}
        self.open_runs = {run_id for *_, run_id in orders}

    @cached_property
    def consent_hash(self) -> str:
        return digest(self.rules.consent.encode()) if self.rules.consent else ""

    @cached_property
    def questions_hash(self) -> str:
        asked = self.rules.model_dump(mode="json", include={"questions"}, exclude_defaults=True)
        return digest(orjson.dumps(asked)) if asked else ""

    def open_condition(self, block_uid: str) -> Condition | None:
        return self.condition(self.open_jobs[block_uid]) if block_uid in self.open_jobs else None

    def _condition(self, job_id: int) -> Condition:
        job = self.study.jobs.get(pk=job_id)
        return Condition(job, DoParams.model_validate(job.params))


def current_setup(study_id: int) -> Setup:
    return _setup(study_id, query("SELECT revision FROM crowd_study WHERE id = %s", study_id)[0][0])


def touch(study_id: int) -> None:
    """Call this in any transaction that changes a study, its jobs, or which of its orders are open."""
    query("UPDATE crowd_study SET revision = %s WHERE id = %s", secrets.token_hex(8), study_id)


@lru_cache(maxsize=100)
def _setup(study_id: int, revision: str) -> Setup:
    return Setup(study_id)
