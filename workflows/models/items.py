"""Items, and the uploads that bring them. Only `workflows.items` and `workflows.uploads` write these."""

from django.conf import settings
from django.db import models
from django.db.models import Q

from workflows.models.projects import Project


class Upload(models.Model):
    """Checked rows that are not items until they are imported."""

    class State(models.TextChoices):
        STAGING = "staging"
        READY = "ready"
        IMPORTED = "imported"

    project = models.ForeignKey(Project, models.CASCADE, related_name="uploads")
    name = models.CharField(max_length=255, blank=True)
    key = models.CharField(max_length=200, blank=True, help_text="Uploads with the same key are imported once.")
    state = models.CharField(max_length=10, choices=State.choices, default=State.STAGING)
    row_count = models.PositiveIntegerField(default=0)
    staged_count = models.PositiveIntegerField(default=0, help_text="How many of the rows are stored so far.")
    digest = models.CharField(max_length=64, blank=True, help_text="Of the rows.")
    tally = models.JSONField(default=list)
    notes = models.JSONField(default=list)
    sheets = models.JSONField(default=list)
    sheet = models.TextField(blank=True)
    encoding = models.CharField(max_length=40, blank=True)
    replaced = models.BooleanField(default=False)
    uploaded_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    touched_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["-pk"]
        indexes = [
            models.Index(fields=["project", "key"], name="uploads_by_key"),
            models.Index(fields=["touched_at"], condition=~Q(state="imported"), name="open_uploads"),
        ]

    def __str__(self) -> str:
        return self.name or f"Upload {self.pk}"


class ItemBatch(models.Model):
    """As many items as one short transaction can write or remove. Switching batches on or off moves no item.

    A batch is staged while it has an `upload`, live while it has `added_in`, and waits for removal with neither.
    """

    project = models.ForeignKey(Project, models.CASCADE, related_name="item_batches", db_index=False)
    upload = models.ForeignKey(Upload, models.SET_NULL, null=True, related_name="batches")
    added_in = models.PositiveIntegerField(null=True, help_text="The revision of the items that first held it.")
    count = models.PositiveIntegerField()

    class Meta:
        verbose_name_plural = "item batches"
        indexes = [
            models.Index(fields=["project", "added_in"], name="batches_in_order"),
            models.Index(fields=["upload"], condition=Q(added_in__isnull=True), name="batches_not_live"),
        ]

    def __str__(self) -> str:
        return f"Batch {self.pk}"


class Item(models.Model):
    batch = models.ForeignKey(ItemBatch, models.CASCADE, related_name="items")
    # JSON text rather than a JSON column, which in some databases reorders keys.
    data = models.TextField()
    revision = models.PositiveIntegerField(db_default=1, help_text="Raised by each edit.")

    def __str__(self) -> str:
        return f"Item {self.pk}"
