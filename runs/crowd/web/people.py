"""A study's participants and their answers, as queries. Nothing here writes, or reads more answers than it shows."""

from typing import Any

from django.db import models
from django.db.models import Case, F, OuterRef, Q, QuerySet, Subquery, Sum, When
from django.db.models.functions import Coalesce

from runs import clock
from runs.crowd.models import Answer, Enrolment, Page, Participation, Study
from runs.crowd.participation.admission import FOR_GOOD

REASONS: dict[str, str] = {
    Answer.Status.SPARE: "The item had its votes already. It fills the next place that comes free.",
    Answer.Status.EXCLUDED: "Sent late, past the cap for each participant.",  # unless its author is excluded
}


class Standing(models.TextChoices):
    """Each participant has exactly one."""

    IN_PROGRESS = "in_progress", "In progress"
    COMPLETED = "completed", "Completed"
    LEFT = "left", "Left early"
    SCREENED_OUT = "screened_out", "Screened out"
    OVER_QUOTA = "over_quota", "Over quota"
    FAILED_TEST = "failed_test", "Failed the test"
    EXCLUDED = "excluded", "Excluded"


def enrolled(study: Study, *conditions: Q, **fields: Any) -> Q:
    """Matches the participations of people with such an enrolment."""
    return Q(participant__in=Enrolment.objects.filter(*conditions, job__study=study, **fields).values("participant"))


def with_standing(study: Study) -> QuerySet[Any]:
    now = clock.now()
    open_pages = Page.objects.filter(job__study=study, state=Page.State.OPEN, expires_at__gt=now)
    rules = {
        Standing.EXCLUDED: enrolled(study, ~Q(excluded_for="")),
        Standing.FAILED_TEST: enrolled(study, stage=Enrolment.Stage.FAILED_TEST),
        Standing.SCREENED_OUT: Q(status=Participation.Status.SCREENED_OUT),
        Standing.OVER_QUOTA: Q(status=Participation.Status.OVER_QUOTA),
        Standing.COMPLETED: ~Q(code="") & ~Q(participant__in=open_pages.values("participant")),
        Standing.IN_PROGRESS: Q(participant__in=open_pages.values("participant"))
        | Q(holds_until__gt=now, holds_until__lt=FOR_GOOD),
    }
    cases = [When(rule, then=models.Value(standing.value)) for standing, rule in rules.items()]
    return study.participations.annotate(standing=Case(*cases, default=models.Value(Standing.LEFT.value)))


def participants(study: Study, *, search: str = "", standing: str = "", condition: str = "") -> QuerySet[Any]:
    """The latest first. `condition` is a block's id."""
    theirs = Enrolment.objects.alias(study_id=F("job__study_id") + 0).filter(
        participant=OuterRef("participant"), study_id=study.pk
    )
    sums = {
        name: Coalesce(Subquery(theirs.values("participant").annotate(sum=Sum(name)).values("sum")), 0)
        for name in ("answers", "pages", "gold_seen", "gold_right", "failed_checks", "fast_pages")
    }
    found = with_standing(study)
    if search := search.strip():
        found = found.filter(Q(participant__name__icontains=search) | Q(code__iexact=search))
    if standing:
        found = found.filter(standing=standing)
    if condition:
        found = found.filter(conditions__contains=condition)
    reason = Coalesce(
        Subquery(theirs.exclude(excluded_for="").values("excluded_for")[:1]),
        models.Value(""),
        output_field=models.TextField(),
    )
    return found.select_related("participant").annotate(**sums, excluded_for=reason).order_by("-pk")


def condition_labels(study: Study) -> dict[str, str]:
    """By block id, with those of earlier runs."""
    return dict(study.jobs.order_by("pk").values_list("block_uid", "label")) | study.conditions


def labels_of(arm: str, labels: dict[str, str]) -> list[str]:
    return [labels.get(block_uid, "(removed)") for block_uid in arm.split()]


def answers(study: Study, *, participant: int | None = None, status: str = "") -> QuerySet[Any]:
    jobs = list(study.jobs.values_list("pk", flat=True))
    if participant is None:
        found = Answer.objects.filter(job__in=jobs).order_by("job_id", "pk")
    else:  # adding 0 keeps SQLite from reading the job's every answer
        theirs = Answer.objects.alias(its_job=F("job_id") + 0).filter(participant=participant, its_job__in=jobs)
        found = theirs.order_by("pk")
    enrolment = Enrolment.objects.filter(participant=OuterRef("participant"), job=OuterRef("job"))
    found = found.filter(status=status) if status else found
    return found.annotate(excluded_for=Subquery(enrolment.values("excluded_for"))).prefetch_related(
        "unit", "participant", "job"
    )


def reason_for(status: str, excluded_for: str | None) -> str:
    """Why an answer is left out of outputs."""
    return excluded_for if excluded_for and status == Answer.Status.EXCLUDED else REASONS.get(status, "")
