"""What happens when a workflow runs. Only the engine's store writes steps, attempts and events."""

from django.conf import settings
from django.db import models
from django.db.models import Q

from runs.engine.states import ENDED, State
from workflows.models import Project, Version, Workflow

STATES = [(state.value, state.value.replace("_", " ")) for state in State]


class Chunk(models.Model):
    hash = models.CharField(max_length=32, primary_key=True)
    data = models.BinaryField(help_text="JSON text, compressed with zstd.")

    def __str__(self) -> str:
        return self.hash


class Output(models.Model):
    """A stored `Value`. Equal values share one row."""

    hash = models.CharField(max_length=32, primary_key=True)
    size = models.PositiveBigIntegerField(help_text="Bytes of JSON text.")
    row_count = models.PositiveIntegerField(null=True, help_text="Empty where the value is not a table.")
    columns = models.JSONField()
    chunk_hashes = models.JSONField()
    inline = models.BinaryField(null=True, help_text="The only chunk, where it is small.")
    saved_at = models.FloatField(null=True, help_text="When it was last stored for a run that was about to start.")

    class Meta:
        indexes = [models.Index(fields=["saved_at"], condition=Q(saved_at__isnull=False), name="saved_outputs")]

    def __str__(self) -> str:
        return self.hash


class Source(models.TextChoices):
    LIVE = "live"
    SIMULATED = "simulated"
    REPLAYED = "replayed"
    BUNDLE = "bundle"  # replays an imported run, whose `scripts.Script` is its recording


class Run(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="runs")
    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="runs")
    version = models.ForeignKey(
        Version, models.SET_NULL, null=True, related_name="runs", help_text="Empty for a trial."
    )
    graph = models.ForeignKey(Output, models.PROTECT, related_name="+")
    items = models.ForeignKey(Output, models.PROTECT, related_name="+")
    items_revision = models.PositiveIntegerField(null=True, help_text="Empty where the run was given its own items.")
    source = models.CharField(max_length=10, choices=Source.choices)
    seed = models.BigIntegerField(default=0)
    recording = models.ForeignKey(Output, models.PROTECT, null=True, related_name="+")
    pace = models.PositiveIntegerField(null=True, help_text="Pages a second in a rehearsal; empty for full speed.")
    rerun_of = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    rerun_from = models.JSONField(default=list, help_text="The labels of the blocks that it began again from.")
    date = models.DateField(help_text="The day that the run is for, which its products belong to.")
    max_running = models.PositiveIntegerField(null=True, help_text="Steps of its workflow at once.")
    parent = models.ForeignKey(
        "self", models.CASCADE, null=True, related_name="children", help_text="Of a sub-workflow."
    )
    root = models.ForeignKey("self", models.CASCADE, null=True, related_name="+", help_text="The topmost parent.")
    started_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)

    state = models.CharField(max_length=12, choices=STATES, default=State.RUNNING.value)
    counts = models.JSONField(default=dict, help_text="How many steps are in each state.")
    ready_since = models.FloatField(null=True, help_text="Since when ready steps have been waiting for a worker.")
    last_event = models.PositiveIntegerField(default=0)

    opening_budget = ""  # of a run that is yet to be launched, which hands it to `runs.money`

    class Meta:
        ordering = ["-pk"]
        indexes = [
            models.Index(fields=["ready_since"], condition=Q(ready_since__isnull=False), name="runs_with_work"),
            models.Index(fields=["workflow", "date"], name="runs_by_date"),
            models.Index(fields=["project", "date"], name="project_runs_by_date"),
        ]

    def __str__(self) -> str:
        return f"Run {self.pk}"

    def get_absolute_url(self) -> str:
        return f"/runs/{self.pk}/"

    def same_batch(self) -> models.QuerySet["Run"]:
        """The runs that share this one's products, latest first. Trials and sub-workflows produce none."""
        runs = Run.objects.filter(project_id=self.project_id, date=self.date, source=self.source)
        if self.is_rehearsal:
            runs = runs.filter(seed=self.seed, recording=self.recording_id)
        return runs.filter(version__isnull=False, parent=None)

    @property
    def has_ended(self) -> bool:
        return self.state in ENDED

    @property
    def is_rehearsal(self) -> bool:
        return self.source != Source.LIVE

    @property
    def source_key(self) -> str:
        """Nothing stored under one source serves another."""
        return f"{self.source}:{self.seed}:{self.recording_id or ''}" if self.is_rehearsal else str(self.source)

    @property
    def seconds(self) -> float | None:
        return (self.ended_at - self.started_at).total_seconds() if self.ended_at else None


class CacheEntry(models.Model):
    """A step's output. It stays readable from its run even when it may no longer be reused."""

    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="cache_entries", db_index=False)
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="cache_entries")
    block_uid = models.CharField(max_length=36)
    label = models.CharField(max_length=300)
    key = models.CharField(max_length=32, blank=True, help_text="Empty where the entry may not be reused.")
    outputs = models.JSONField(help_text="Each port in order, with its output's hash, or null where it got nothing.")
    former_outputs = models.JSONField(null=True, help_text="What `outputs` was, where retention has removed them.")

    class Meta:
        verbose_name_plural = "cache entries"
        indexes = [models.Index(fields=["workflow", "block_uid", "key"], name="entries_by_key")]

    def __str__(self) -> str:
        return f"Output of “{self.label}”"


class Step(models.Model):
    """The stored form of `runs.engine.states.StepState`, which explains the fields. Times are Unix seconds."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="steps", db_index=False)
    number = models.PositiveIntegerField()
    label = models.CharField(max_length=300)
    phase = models.CharField(max_length=30)
    queue = models.CharField(max_length=200)
    priority = models.IntegerField()
    state = models.CharField(max_length=12, choices=STATES)
    pending = models.PositiveIntegerField()
    fed = models.BooleanField(db_default=False)
    attempts = models.PositiveIntegerField(db_default=0)
    failures = models.PositiveIntegerField(db_default=0)
    losses = models.PositiveIntegerField(db_default=0)
    fence = models.PositiveIntegerField(db_default=0)
    worker = models.CharField(max_length=40, db_default="")
    due_at = models.FloatField(null=True)
    woken = models.BooleanField(db_default=False)
    started_at = models.FloatField(null=True)
    ended_at = models.FloatField(null=True)
    cached = models.BooleanField(db_default=False)
    entry = models.ForeignKey(CacheEntry, models.RESTRICT, null=True, related_name="steps")
    row_count = models.PositiveIntegerField(null=True)
    error = models.JSONField(null=True)
    progress = models.JSONField(null=True)
    log = models.TextField(db_default="")
    reason = models.TextField(db_default="")
    gated = models.BooleanField(db_default=False)
    held = models.BooleanField(db_default=False)
    bound = models.JSONField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="one_step_per_number")]
        indexes = [
            models.Index(
                fields=["run", "queue", "-priority", "number"], condition=Q(state="ready"), name="ready_steps"
            ),
            models.Index(fields=["run"], condition=Q(gated=True), name="gated_steps"),
            models.Index(fields=["due_at"], condition=Q(state="running"), name="running_steps"),
            models.Index(fields=["due_at"], condition=Q(state="waiting"), name="waiting_steps"),
        ]

    def __str__(self) -> str:
        return f"“{self.label}” in run {self.run_id}"


class Attempt(models.Model):
    """One try of a step, written when it ends."""

    class Result(models.TextChoices):
        FINISHED = "finished"
        FAILED = "failed"
        CANCELLED = "cancelled"
        LOST = "lost", "Lost with its process"

    step = models.ForeignKey(Step, models.CASCADE, related_name="past_attempts")
    number = models.PositiveIntegerField()
    result = models.CharField(max_length=12, choices=Result)
    worker = models.CharField(max_length=40)
    started_at = models.FloatField()
    ended_at = models.FloatField()
    error = models.JSONField(null=True)
    log = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"Attempt {self.number}"


class Event(models.Model):
    """What one commit changed in a run. A snapshot with the later events applied equals a fresh snapshot."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="events", db_index=False)
    number = models.PositiveIntegerField()
    data = models.TextField(help_text="JSON text, sent to browsers as it is.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="one_event_per_number")]

    def __str__(self) -> str:
        return f"Event {self.number} of run {self.run_id}"


class Queue(models.Model):
    """A queue needs a row only to have a limit."""

    name = models.CharField(max_length=200, primary_key=True)
    max_running = models.PositiveIntegerField(null=True, blank=True, help_text="Steps at once. 0 pauses the queue.")

    def __str__(self) -> str:
        return self.name


class Cluster(models.Model):
    """A supervisor with its django-q workers."""

    host = models.CharField(max_length=255)
    pid = models.PositiveIntegerField()
    pid_space = models.CharField(max_length=300, blank=True, help_text="Equal where processes see each other's ids.")
    workers = models.PositiveIntegerField()
    url = models.CharField(max_length=300, blank=True, help_text="Where it serves pages, if it does.")
    queues = models.JSONField(default=list)
    only_runs = models.JSONField(null=True, help_text="Set where a command started it for these runs.")
    started_at = models.DateTimeField(auto_now_add=True)
    seen_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return f"{self.host}, process {self.pid}"
