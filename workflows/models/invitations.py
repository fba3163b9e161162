from django.conf import settings
from django.db import models

from workflows.models.projects import Project, Role


class Invitation(models.Model):
    """A link that makes one person a member. `workflows.members` says whether it still works."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="invitations")
    role = models.PositiveSmallIntegerField(choices=Role.choices)
    note = models.CharField(max_length=200, blank=True, help_text="Whom it is for. Only owners see this.")
    key_hash = models.CharField(max_length=64, unique=True, editable=False)
    invited_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True)
    accepted_at = models.DateTimeField(null=True)
    accepted_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Invitation {self.pk}"
