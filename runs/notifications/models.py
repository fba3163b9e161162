"""The engine's news goes to the outbox, becomes a notification, and reaches inboxes and deliveries."""

from django.conf import settings
from django.db import models
from django.db.models import Q

from runs.models import Run
from workflows.models import Project


class Kind(models.TextChoices):
    STARTED = "started", "A run starts"
    FINISHED = "finished", "A run finishes"
    FAILED = "failed", "A run fails"
    BLOCK_FAILED = "block_failed", "A block fails while its run goes on"
    CANCELLED = "cancelled", "A run is cancelled"
    NEEDS_PERSON = "needs_person", "A run waits for a person"
    SCHEDULE = "schedule", "A schedule is refused, out of budget or stopped"


TEST = "test"  # the kind of a message that somebody asked for, to try an address


def all_kinds() -> list[str]:
    return list(Kind.values)


def usual_kinds() -> list[str]:
    return [kind for kind in Kind.values if kind not in (Kind.STARTED, Kind.CANCELLED)]


class OutboxEntry(models.Model):
    """The news of one commit of a live run, until it has been made into notifications."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="+")
    news = models.JSONField(help_text="Each as kind, label and detail.")
    created_at = models.FloatField()
    due_at = models.FloatField()

    class Meta:
        verbose_name_plural = "outbox entries"

    def __str__(self) -> str:
        return f"News of run {self.run_id}"


class Notification(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="notifications")
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="notifications")
    kind = models.CharField(max_length=20, choices=[*Kind.choices, (TEST, "A test")])
    title = models.CharField(max_length=100, help_text="Holds no text of a user's.")
    about = models.CharField(max_length=500, help_text="The workflow and its project.")
    body = models.TextField(blank=True)
    path = models.CharField(max_length=200)
    created_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.title


class InboxEntry(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    notification = models.ForeignKey(Notification, models.CASCADE, related_name="inbox_entries")
    is_read = models.BooleanField(default=False)

    class Meta:
        ordering = ["-pk"]
        verbose_name_plural = "inbox entries"
        indexes = [models.Index(fields=["user"], condition=Q(is_read=False), name="unread_entries")]

    def __str__(self) -> str:
        return f"Inbox entry {self.pk}"


class Preference(models.Model):
    """Somebody without a row has the defaults, and their account's address."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="notification_preference")
    address = models.EmailField(blank=True, help_text="Empty for no e-mail.")
    inbox_kinds = models.JSONField(default=all_kinds)
    email_kinds = models.JSONField(default=usual_kinds)

    def __str__(self) -> str:
        return f"Preferences of user {self.user_id}"


class Destination(models.Model):
    """A project's chat channel or webhook."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="destinations")
    name = models.CharField(max_length=100)
    service = models.CharField(max_length=100)
    sealed_url = models.TextField()
    kinds = models.JSONField(default=usual_kinds)
    private_by = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.SET_NULL,
        null=True,
        related_name="+",
        help_text="The administrator who let it reach private addresses.",
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name", "pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return f"/projects/{self.project_id}/notifications/{self.pk}/"

    @property
    def allow_private(self) -> bool:
        """The permission ends with the office of whoever gave it."""
        return bool(self.private_by and self.private_by.is_active and self.private_by.is_superuser)


class Delivery(models.Model):
    """One notification on its way to a destination, or to a member's e-mail."""

    class State(models.TextChoices):
        PENDING = "pending"
        SENT = "sent"
        GIVEN_UP = "given_up", "Given up"

    notification = models.ForeignKey(Notification, models.CASCADE, related_name="deliveries")
    destination = models.ForeignKey(Destination, models.CASCADE, null=True, related_name="deliveries")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")
    state = models.CharField(max_length=10, choices=State.choices, default=State.PENDING)
    attempts = models.PositiveIntegerField(default=0, help_text="Rises with each claim.")
    due_at = models.DateTimeField(null=True, help_text="Of the next try, or the end of a claim.")
    ended_at = models.DateTimeField(null=True)
    error = models.CharField(max_length=300, blank=True)

    class Meta:
        ordering = ["-pk"]
        verbose_name_plural = "deliveries"
        indexes = [models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="due_deliveries")]

    def __str__(self) -> str:
        return f"Delivery {self.pk}"
