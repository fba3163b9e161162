"""What is on the editor's canvas, between saved versions."""

from django.conf import settings
from django.db import models

from workflows.models.design import Workflow


class Draft(models.Model):
    workflow = models.OneToOneField(Workflow, models.CASCADE, related_name="draft")
    drawing = models.TextField(blank=True, help_text="JSON text. Empty where the draft is the latest version.")
    revision = models.PositiveIntegerField(default=0, help_text="A write has to name it, and raises it.")
    base = models.PositiveIntegerField(default=0, help_text="The number of the version that the changes started from.")
    saved_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    saved_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return f"Draft of workflow {self.workflow_id}"
