from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from runs.models import Run, Source
from workflows.models import Workflow

MAX_OFFSET = 366


class Schedule(models.Model):
    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="schedules")
    cron = models.CharField(max_length=200, help_text="Minute, hour, day of the month, month and day of the week.")
    time_zone = models.CharField(max_length=64, default="UTC")
    source = models.CharField(
        max_length=10,
        choices=[(each.value, each.label) for each in (Source.SIMULATED, Source.LIVE)],
        default=Source.SIMULATED.value,
    )
    parameters = models.JSONField(default=dict, blank=True, help_text="Values in place of the workflow's defaults.")
    date_offset = models.SmallIntegerField(
        default=0,
        validators=[MinValueValidator(-MAX_OFFSET), MaxValueValidator(MAX_OFFSET)],
        help_text="Days from the local date of the firing to the run's date: -1 runs for the day before.",
    )
    allow_overlap = models.BooleanField(default=False, help_text="Start a run while an earlier one is still active.")
    budget = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=[MaxValueValidator(10**9)],
        help_text="The most answers that its runs may take, over the schedule's whole life.",
    )
    is_on = models.BooleanField(default=True)

    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+", help_text="Who saved it last."
    )
    next_at = models.DateTimeField(null=True, db_index=True, help_text="Empty while it is off.")
    revision = models.PositiveIntegerField(default=0, help_text="Rises with each edit, which voids a firing under way.")
    stopped_because = models.CharField(max_length=400, blank=True, help_text="Set where it switched itself off.")
    last_complaint = models.TextField(blank=True, help_text="What members were last told, so that they hear it once.")
    carried_answers = models.PositiveIntegerField(default=0, help_text="Taken by runs that have been deleted.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Schedule {self.pk}"

    def get_absolute_url(self) -> str:
        return f"/projects/{self.workflow.project_id}/schedules/{self.pk}/"

    @property
    def description(self) -> str:
        from runs.schedules.times import Timetable

        return Timetable(self.cron, self.time_zone).description

    def active_runs(self) -> models.QuerySet[Run]:
        return Run.objects.filter(workflow_id=self.workflow_id, ended_at=None, firing__schedule=self)


class Firing(models.Model):
    """What came of one of a schedule's times."""

    class Outcome(models.TextChoices):
        STARTED = "started"
        SKIPPED = "skipped"  # missed, overlapping or out of budget
        REFUSED = "refused"  # the run could not have been started by hand either, or the schedule has no right to

    schedule = models.ForeignKey(Schedule, models.CASCADE, related_name="firings", db_index=False)
    due_at = models.DateTimeField()
    outcome = models.CharField(max_length=10, choices=Outcome.choices)
    reason = models.TextField(blank=True)
    run = models.OneToOneField(Run, models.SET_NULL, null=True, related_name="firing")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-due_at", "-pk"]
        constraints = [models.UniqueConstraint(fields=["schedule", "due_at"], name="one_firing_per_time")]

    def __str__(self) -> str:
        return f"Firing {self.pk}"
