"""Workflows. Versions, blocks and arcs are never changed: saving makes new ones."""

from django.conf import settings
from django.db import models

from workflows.models.projects import Project


class Workflow(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="workflows")
    name = models.CharField(max_length=200)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_workflow_per_name")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return f"/workflows/{self.pk}/"


class Version(models.Model):
    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    description = models.TextField(blank=True)
    notes = models.JSONField(default=list)
    options = models.JSONField(default=dict, help_text="The workflow's other settings.")
    saved_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    saved_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["workflow", "number"], name="one_version_per_number")]

    def __str__(self) -> str:
        return f"Version {self.number}"


class Block(models.Model):
    version = models.ForeignKey(Version, models.CASCADE, related_name="blocks")
    uid = models.CharField(max_length=36, help_text="The same in every version, through renames.")
    label = models.CharField(max_length=200)
    type = models.CharField(max_length=100)
    params = models.JSONField(default=dict)
    options = models.JSONField(default=dict, help_text="Cache, retries, timeout and position.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "label"], name="one_block_per_label")]

    def __str__(self) -> str:
        return self.label


class Arc(models.Model):
    source = models.ForeignKey(Block, models.CASCADE, related_name="arcs_out")
    port = models.CharField(max_length=200, blank=True, help_text="Empty for the source's first port.")
    target = models.ForeignKey(Block, models.CASCADE, related_name="arcs_in")

    def __str__(self) -> str:
        return f"Arc {self.pk}"
