"""A study as web processes keep it in memory: its rules and open jobs, parsed once for each revision."""

import secrets
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import orjson

from runs.crowd.models import Job, Order, Study
from runs.crowd.params import DoParams
from runs.crowd.participation.words import ENGLISH
from runs.crowd.platforms.base import Platform
from runs.crowd.platforms.registry import platform_of
from runs.crowd.rules import StudyRules
from runs.sql import query
from workflows.values import digest


@dataclass(frozen=True)
class Condition:
    job: Job
    params: DoParams
    blank_questions: dict[int, str] = field(default_factory=dict, compare=False)  # see `PageForm`


def consent_hash(rules: StudyRules) -> str:
    return digest(rules.consent.encode()) if rules.consent else ""


class Setup:
    def __init__(self, study_id: int) -> None:
        self.study = Study.objects.select_related("workflow").get(pk=study_id)
        self.project_id = self.study.workflow.project_id
        self.rules = StudyRules.model_validate(self.study.rules)
        self.words = ENGLISH | self.rules.words
        self._conditions: dict[int, Condition] = {}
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
        return consent_hash(self.rules)

    @cached_property
    def questions_hash(self) -> str:
        asked = self.rules.model_dump(mode="json", include={"questions"}, exclude_defaults=True)
        return digest(orjson.dumps(asked)) if asked else ""

    @property
    def platform(self) -> Platform:
        """As the study's latest order set it. Not kept, since a plug-in may be edited."""
        return platform_of(self._latest_params)

    @cached_property
    def _latest_params(self) -> DoParams:
        latest = Order.objects.filter(job__study=self.study).order_by("-is_open", "-pk").values_list("job_id")
        return self.condition(latest[0][0]).params

    def invitation(self) -> tuple[str | None, str]:
        """The path to hand out, where there is one just now, and what the researcher should know of it."""
        if not self.study.takes_visitors or not (path := self.platform.entry_link(self.study.link)):
            return None, ""
        if self.study.is_paused:
            return None, "Its study is paused, so nobody can begin."
        if self.study.platform != "link":
            return path, "Give the recruiter this link:"
        if self.rules.access == "personal":
            return None, "It takes personal links only, which its study's page makes."
        return path, "Send participants this link:"

    def open_condition(self, block_uid: str) -> Condition | None:
        return self.condition(self.open_jobs[block_uid]) if block_uid in self.open_jobs else None

    def condition(self, job_id: int) -> Condition:
        if job_id not in self._conditions:
            job = self.study.jobs.get(pk=job_id)
            self._conditions[job_id] = Condition(job, DoParams.model_validate(job.params))
        return self._conditions[job_id]


def current_setup(study_id: int) -> Setup:
    return _setup(study_id, query("SELECT revision FROM crowd_study WHERE id = %s", study_id)[0][0])


def touch(study_id: int) -> None:
    """Call this in any transaction that changes a study, its jobs, or which of its orders are open."""
    query("UPDATE crowd_study SET revision = %s WHERE id = %s", secrets.token_hex(8), study_id)


@lru_cache(maxsize=100)
def _setup(study_id: int, revision: str) -> Setup:
    return Setup(study_id)
