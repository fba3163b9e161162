"""Jobs, the people who work on them, and their answers. Times are Unix seconds."""

from django.db import models
from django.db.models import F, Q
from django.urls import reverse

from runs.models import Run
from workflows.models import Project, Workflow


class Job(models.Model):
    """All the answers to one design of one block, from one source. Runs place orders with it."""

    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="jobs")
    block_uid = models.CharField(max_length=36)
    design_hash = models.CharField(max_length=32)
    source = models.CharField(max_length=70)
    token = models.CharField(max_length=32, unique=True, help_text="The secret part of the job's link.")
    label = models.CharField(max_length=200, help_text="The block's label in the latest run.")
    group = models.CharField(max_length=200, blank=True)
    params = models.JSONField(help_text="The block's parameters in the latest run.")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Job {self.pk} ({self.label})"

    def get_absolute_url(self) -> str:
        return reverse("task", args=[self.token])


class Unit(models.Model):
    """An item as a job shows it."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="units", db_index=False)
    key = models.CharField(max_length=32)
    shown = models.JSONField(help_text="Only the columns that the task shows.")
    position = models.BigIntegerField(help_text="Its place in the job's random order.")
    wanted = models.PositiveIntegerField(db_default=0)
    answered = models.PositiveIntegerField(db_default=0)
    taken = models.PositiveIntegerField(db_default=0, help_text="Answers, and places on open pages.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "key"], name="one_unit_per_key")]
        indexes = [models.Index(fields=["job", "position"], condition=Q(taken__lt=F("wanted")), name="open_units")]

    def __str__(self) -> str:
        return f"Unit {self.pk}"


class Order(models.Model):
    """What one block of one run wants from a job."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="orders")
    run = models.ForeignKey(Run, models.CASCADE, related_name="orders", db_index=False)
    label = models.CharField(max_length=200)
    votes = models.PositiveIntegerField(help_text="For each item.")
    is_open = models.BooleanField(default=False)
    total = models.PositiveIntegerField(default=0)
    collected = models.PositiveIntegerField(default=0, help_text="Answers bought for this order.")
    reused = models.PositiveIntegerField(default=0, help_text="Answers bought for another.")
    turns_played = models.PositiveIntegerField(default=0, help_text="How far a rehearsal has got.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "label"], name="one_order_per_block")]
        indexes = [models.Index(fields=["job"], condition=Q(is_open=True), name="open_orders")]

    def __str__(self) -> str:
        return f"Order of run {self.run_id} ({self.label})"

    @property
    def missing(self) -> int:
        return self.total - self.collected - self.reused


class Demand(models.Model):
    """An open order includes this unit."""

    order = models.ForeignKey(Order, models.CASCADE, related_name="demands")
    unit = models.ForeignKey(Unit, models.CASCADE, related_name="demands", db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["unit", "order"], name="one_demand_per_unit")]

    def __str__(self) -> str:
        return f"Unit {self.unit_id} in order {self.order_id}"


class Participant(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="participants", db_index=False)
    source = models.CharField(max_length=70)
    name = models.CharField(max_length=200, help_text="The pseudonym that outputs give as `worker`.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "source", "name"], name="one_participant_per_name")]

    def __str__(self) -> str:
        return self.name


class Enrolment(models.Model):
    """A participant has been shown a job's items."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="enrolments")
    participant = models.ForeignKey(Participant, models.CASCADE, related_name="enrolments", db_index=False)
    position = models.BigIntegerField(help_text="Where in the job's order their next page starts.")
    answers = models.PositiveIntegerField(db_default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["participant", "job"], name="one_enrolment_per_job")]

    def __str__(self) -> str:
        return f"Participant {self.participant_id} in job {self.job_id}"


class Page(models.Model):
    """Items handed to one participant. While it is open it holds a place on each."""

    class State(models.TextChoices):
        OPEN = "open"
        SUBMITTED = "submitted"
        EXPIRED = "expired"

    job = models.ForeignKey(Job, models.CASCADE, related_name="pages")
    participant = models.ForeignKey(Participant, models.CASCADE, related_name="pages")
    units = models.JSONField()
    state = models.CharField(max_length=10, choices=State.choices)
    issued_at = models.FloatField()
    expires_at = models.FloatField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["participant", "job"], condition=Q(state="open"), name="one_open_page")
        ]
        indexes = [models.Index(fields=["job", "expires_at"], condition=Q(state="open"), name="open_pages")]

    def __str__(self) -> str:
        return f"Page {self.pk}"


class Answer(models.Model):
    job = models.ForeignKey(Job, models.CASCADE, related_name="answers")
    unit = models.ForeignKey(Unit, models.CASCADE, related_name="answers", db_index=False)
    participant = models.ForeignKey(Participant, models.CASCADE, related_name="answers")
    responses = models.JSONField(help_text="By question.")
    seconds = models.FloatField(null=True, help_text="The page's time, shared among its items.")
    submitted_at = models.FloatField()
    spare = models.BooleanField(help_text="Came after its page had expired and its place was taken. Kept for later.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["unit", "participant"], name="one_answer_per_person")]
        indexes = [models.Index(fields=["job"], condition=Q(spare=True), name="spare_answers")]

    def __str__(self) -> str:
        return f"Answer {self.pk}"
