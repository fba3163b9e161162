"""Studies and their jobs, the people who work on them, and their answers. Plain times are Unix seconds."""

from functools import cached_property

from django.conf import settings
from django.db import models
from django.db.models import F, Q
from django.urls import reverse

from runs.crowd.platforms.base import Person
from runs.crowd.platforms.registry import platforms
from runs.engine.clusters import server_url
from runs.models import Run, Source
from workflows.models import Project, Workflow

LOOKS = 50


class Study(models.Model):
    """What one link leads to: a `do` block, or the blocks of an experimental group, with one source and platform."""

    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="studies", db_index=False)
    key = models.CharField(max_length=220, help_text="Names the block or the group.")
    source = models.CharField(max_length=70)
    platform = models.CharField(max_length=50, default="link")
    token = models.CharField(max_length=32, unique=True, help_text="The secret part of the link.")
    rules = models.JSONField(help_text="From the latest run.")
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+", help_text="The latest.")
    conditions = models.JSONField(default=dict, help_text="Each block's label in that run, by its id.")
    is_paused = models.BooleanField(default=False)
    visits = models.PositiveIntegerField(default=0, help_text="Views of the first page.")
    revision = models.CharField(max_length=16, help_text="Changes with anything that web processes keep in memory.")

    class Meta:
        verbose_name_plural = "studies"
        constraints = [
            models.UniqueConstraint(fields=["workflow", "key", "source", "platform"], name="one_study_per_key")
        ]

    def __str__(self) -> str:
        return f"Study {self.pk}"

    @cached_property
    def link(self) -> str:
        return reverse("task", args=[self.token])

    @property
    def public_link(self) -> str:
        return (settings.PUBLIC_URL or server_url() or "").rstrip("/") + self.link

    @property
    def takes_visitors(self) -> bool:
        platform = platforms().get(self.platform)
        return self.source == Source.LIVE and bool(platform and platform.asks_people)


class Job(models.Model):
    """All the answers to one design of one block, from one source. Runs place orders with it."""

    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="jobs")
    study = models.ForeignKey(Study, models.CASCADE, related_name="jobs")
    block_uid = models.CharField(max_length=36)
    design_hash = models.CharField(max_length=32)
    source = models.CharField(max_length=70)
    seed = models.BigIntegerField(default=0, help_text="Of the order in which people meet the items.")
    label = models.CharField(max_length=300, help_text="The block's label in the latest run.")
    group = models.CharField(max_length=200, blank=True)
    params = models.JSONField(help_text="The block's parameters in the latest run.")
    gold = models.JSONField(default=dict, help_text="The gold units for training, for the test, and to hide.")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Job {self.pk} ({self.label})"


class Unit(models.Model):
    """An item as a job shows it."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="units", db_index=False)
    key = models.CharField(max_length=32)
    shown = models.JSONField(help_text="Only the columns that the task shows.")
    gold = models.JSONField(null=True, help_text="By question: the accepted responses, and the reason.")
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
    label = models.CharField(max_length=300)
    items = models.PositiveIntegerField(default=0)
    votes = models.PositiveIntegerField(help_text="For each item; the most, where they are adaptive.")
    least_votes = models.PositiveIntegerField(null=True, help_text="Set only where they are adaptive.")
    is_open = models.BooleanField(default=False)
    is_complete = models.BooleanField(default=False, help_text="Full, or closed early. It never opens again.")
    total = models.PositiveIntegerField(default=0)
    collected = models.PositiveIntegerField(default=0, help_text="Answers bought for this order.")
    reused = models.PositiveIntegerField(default=0, help_text="Answers bought for another.")
    excluded = models.PositiveIntegerField(default=0, help_text="Those of both kinds that have since been left out.")
    turns_played = models.PositiveIntegerField(default=0, help_text="How far a rehearsal has got.")
    rounds = models.PositiveIntegerField(default=0, help_text="Of adaptive votes, that a rehearsal has played.")
    looked_at = models.PositiveIntegerField(default=0, help_text="Its changes, when adaptive votes were last weighed.")
    recount_after = models.BigIntegerField(null=True, help_text="Units of later demands have yet to learn of a change.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "label"], name="one_order_per_block")]
        indexes = [
            models.Index(fields=["job"], condition=Q(is_open=True), name="open_orders"),
            models.Index(fields=["job"], condition=Q(recount_after__isnull=False), name="orders_to_recount"),
        ]

    def __str__(self) -> str:
        return f"Order of run {self.run_id} ({self.label})"

    @property
    def missing(self) -> int:
        return self.total - self.collected - self.reused + self.excluded

    @property
    def changes(self) -> int:
        """Moves whenever it gains or loses an answer."""
        return self.collected + self.reused + self.excluded

    @property
    def needs_a_look(self) -> bool:
        """Each look reads every answer, so a large order is looked at no more often than a small one."""
        since = abs(self.changes - self.looked_at)
        return bool(self.least_votes) and since >= min(max(self.total // LOOKS, 1), self.missing)


class Posting(models.Model):
    """An order as it stands on its platform."""

    class State(models.TextChoices):
        PUBLISHING = "publishing"  # there may or may not be something on the platform
        UP = "up"
        STOPPING = "stopping"
        DOWN = "down"

    LIVE = (State.PUBLISHING, State.UP, State.STOPPING)

    order = models.OneToOneField(Order, models.CASCADE, related_name="posting")
    state = models.CharField(max_length=10, choices=State.choices, default=State.PUBLISHING, db_index=True)
    notes = models.JSONField(default=dict, help_text="What its platform remembers.")
    due_at = models.FloatField(default=0, help_text="No try at stopping it begins before then.")
    failures = models.PositiveIntegerField(default=0)
    error = models.CharField(max_length=500, blank=True, help_text="Why it could not be stopped.")

    def __str__(self) -> str:
        return f"Posting of order {self.order_id}"


class Roll(models.Model):
    """An order's people and answers as they stood when its output was made. It holds no name and no answer."""

    order = models.OneToOneField(Order, models.CASCADE, related_name="roll")
    people = models.JSONField(help_text="Participants' numbers, by what became of them.")
    figures = models.JSONField()

    def __str__(self) -> str:
        return f"Roll of order {self.order_id}"


class Demand(models.Model):
    """An open order includes this unit."""

    order = models.ForeignKey(Order, models.CASCADE, related_name="demands")
    unit = models.ForeignKey(Unit, models.CASCADE, related_name="demands", db_index=False)
    votes = models.PositiveIntegerField(null=True, help_text="Wanted so far, where they are adaptive.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["unit", "order"], name="one_demand_per_unit")]

    def __str__(self) -> str:
        return f"Unit {self.unit_id} in order {self.order_id}"


class Participant(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="participants", db_index=False)
    source = models.CharField(max_length=70)
    name = models.CharField(max_length=200, help_text="The pseudonym that outputs give as `worker`.")
    is_blocked = models.BooleanField(default=False, help_text="From all the project's studies.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "source", "name"], name="one_participant_per_name")]

    def __str__(self) -> str:
        return self.name


class PersonalLink(models.Model):
    """Stands for one person, in any browser, in every study of the project."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="personal_links")
    key = models.CharField(max_length=32, unique=True)
    pseudonym = models.CharField(max_length=200, db_index=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Personal link of {self.pseudonym}"


class Recruit(models.Model):
    """Who a participant is to the platform that sent them to a study. Kept apart, so that no output has it."""

    class Credit(models.TextChoices):
        NONE = "", "None"
        DUE = "due", "Waiting"
        SENDING = "sending", "Being sent"
        GRANTED = "granted"
        FAILED = "failed", "Not granted"
        UNKNOWN = "unknown", "Not known"
        BY_HAND = "by_hand", "Settled by hand"

    study = models.ForeignKey(Study, models.CASCADE, related_name="recruits")
    participant = models.ForeignKey(Participant, models.CASCADE, related_name="recruits", db_index=False)
    external_id = models.CharField(max_length=200, db_index=True)
    details = models.JSONField(default=dict, help_text="What else their link carried.")
    condition = models.CharField(max_length=36, blank=True, help_text="The block that they were recruited for.")
    outcome = models.CharField(max_length=12, blank=True, help_text="Empty until they reach a last page.")
    ended_at = models.FloatField(null=True)
    credit = models.CharField(max_length=10, choices=Credit.choices, blank=True)
    due_at = models.FloatField(null=True, help_text="Of the next try, or the end of a claim.")
    tries = models.PositiveIntegerField(default=0)
    error = models.CharField(max_length=500, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["participant", "study"], name="one_recruit_per_study")]
        indexes = [models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="due_credits")]

    def __str__(self) -> str:
        return f"Recruit {self.pk}"

    @property
    def person(self) -> Person:
        return Person(self.external_id, self.details, self.condition)


class Participation(models.Model):
    """A person has begun a study."""

    class Status(models.TextChoices):
        ARRIVED = "arrived"  # has not been admitted yet
        ADMITTED = "admitted"
        SCREENED_OUT = "screened_out"
        OVER_QUOTA = "over_quota"  # may be admitted later, if a place comes free

    study = models.ForeignKey(Study, models.CASCADE, related_name="participations")
    participant = models.ForeignKey(Participant, models.CASCADE, related_name="participations", db_index=False)
    conditions = models.TextField(help_text="The ids of their blocks, in order, with spaces between.")
    position = models.PositiveIntegerField(default=0, help_text="How many of those they have finished.")
    consent = models.CharField(max_length=32, blank=True, help_text="The hash of the text that they agreed to.")
    attributes = models.TextField(default="{}", help_text="Their answers to the study's questions, as JSON.")
    asked = models.CharField(max_length=32, blank=True, help_text="The hash of those questions.")
    status = models.CharField(max_length=12, choices=Status.choices, default=Status.ARRIVED)
    holds_until = models.FloatField(help_text="They count towards balance and quotas until then.")
    has_stopped = models.BooleanField(default=False)
    code = models.CharField(max_length=100, blank=True, help_text="The completion code, once they have been given it.")
    arrived_at = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["participant", "study"], name="one_participation_per_study")]

    def __str__(self) -> str:
        return f"Participant {self.participant_id} in study {self.study_id}"


class Enrolment(models.Model):
    """A participant's way through one job."""

    class Stage(models.TextChoices):
        INSTRUCTIONS = "instructions"
        TRAINING = "training"
        FEEDBACK = "feedback"
        TEST = "test"
        FAILED_TEST = "failed_test"
        WORK = "work"

    job = models.ForeignKey(Job, models.CASCADE, related_name="enrolments")
    participant = models.ForeignKey(Participant, models.CASCADE, related_name="enrolments", db_index=False)
    run_number = models.PositiveBigIntegerField(help_text="The run that was open when they came.")
    stage = models.CharField(max_length=12, choices=Stage.choices)
    position = models.BigIntegerField(help_text="Where in the job's order their next page starts.")
    has_seen_items = models.BooleanField(default=False)
    pages = models.PositiveIntegerField(default=0, help_text="Of work, sent.")
    answers = models.PositiveIntegerField(default=0, help_text="Not counting gold.")
    gold_seen = models.PositiveIntegerField(default=0)
    gold_right = models.PositiveIntegerField(default=0)
    failed_checks = models.PositiveIntegerField(default=0)
    fast_pages = models.PositiveIntegerField(default=0)
    excluded_for = models.TextField(blank=True, help_text="Empty unless they are excluded.")
    is_trusted = models.BooleanField(default=False, help_text="Reinstated, so no rule excludes them again.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["participant", "job"], name="one_enrolment_per_job")]

    def __str__(self) -> str:
        return f"Participant {self.participant_id} in job {self.job_id}"


class Page(models.Model):
    """Items handed to one participant. While it is open it holds a place on each that is not gold."""

    class State(models.TextChoices):
        OPEN = "open"
        SUBMITTED = "submitted"
        EXPIRED = "expired"

    job = models.ForeignKey(Job, models.CASCADE, related_name="pages")
    participant = models.ForeignKey(Participant, models.CASCADE, related_name="pages")
    stage = models.CharField(max_length=12, choices=Enrolment.Stage.choices)
    units = models.JSONField(help_text="In the order shown.")
    held = models.JSONField(help_text="Those that are not gold.")
    attention_check = models.JSONField(null=True)
    state = models.CharField(max_length=10, choices=State.choices)
    issued_at = models.FloatField()
    expires_at = models.FloatField()
    seconds = models.FloatField(null=True, help_text="That it took.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["participant", "job"], condition=Q(state="open"), name="one_open_page")
        ]
        indexes = [models.Index(fields=["job", "expires_at"], condition=Q(state="open"), name="open_pages")]

    def __str__(self) -> str:
        return f"Page {self.pk}"


class Answer(models.Model):
    class Status(models.TextChoices):
        COUNTED = "counted"
        SPARE = "spare"  # its place was taken while its page had expired; it fills the next that comes free
        EXCLUDED = "excluded"
        GOLD = "gold"  # to a hidden gold item
        TRAINING = "training"
        TEST = "test"

    job = models.ForeignKey(Job, models.CASCADE, related_name="answers", db_index=False)
    unit = models.ForeignKey(Unit, models.CASCADE, related_name="answers", db_index=False)
    participant = models.ForeignKey(Participant, models.CASCADE, related_name="answers")
    responses = models.JSONField(help_text="By question.")
    seconds = models.FloatField(null=True, help_text="The page's time, shared among its items.")
    submitted_at = models.FloatField()
    status = models.CharField(max_length=10, choices=Status.choices)
    is_right = models.BooleanField(null=True, help_text="For gold items.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["unit", "participant"], name="one_answer_per_person")]
        indexes = [
            models.Index(fields=["job", "id", "status"], name="answers_in_order"),
            models.Index(fields=["job"], condition=Q(status="spare"), name="spare_answers"),
        ]

    def __str__(self) -> str:
        return f"Answer {self.pk}"
