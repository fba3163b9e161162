from typing import TYPE_CHECKING, Any

from django.db import models
from django.db.models import Q

from runs.connections.kinds import find_kind
from workflows.models import Project

if TYPE_CHECKING:
    import httpx

SECONDS = 30
MAX_BYTES = 10_000_000


class Connection(models.Model):
    """An account with an outside service. Blocks name it, so that no workflow holds a secret."""

    project = models.ForeignKey(
        Project, models.CASCADE, null=True, related_name="connections", help_text="Empty for the whole site."
    )
    name = models.CharField(max_length=100)
    kind = models.CharField(max_length=50)
    url = models.CharField(max_length=500)
    sealed_secret = models.TextField(blank=True)
    settings = models.JSONField(default=dict, help_text="Those of its kind.")
    is_open_to_all = models.BooleanField(
        default=False, help_text="A site connection that also serves projects which no administrator has approved."
    )
    private_by = models.ForeignKey(
        "auth.User",
        models.SET_NULL,
        null=True,
        related_name="+",
        help_text="The administrator who let it reach private addresses.",
    )
    private_by_command = models.BooleanField(default=False, help_text="The command line did.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name", "pk"]
        constraints = [
            models.UniqueConstraint(fields=["project", "name"], name="one_connection_per_name"),
            models.UniqueConstraint(fields=["name"], condition=Q(project=None), name="one_site_connection_per_name"),
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return f"/connections/{self.pk}/"

    @property
    def allow_private(self) -> bool:
        """An administrator's permission ends with their office."""
        by = self.private_by
        return self.private_by_command or bool(by and by.is_active and by.is_superuser)

    @property
    def has_secret(self) -> bool:
        return bool(self.sealed_secret)

    @property
    def options(self) -> Any:
        """Its kind's `Settings`."""
        return find_kind(self.kind).Settings.model_validate(self.settings)

    def client(self, *, seconds: float = SECONDS, max_bytes: int = MAX_BYTES) -> "httpx.Client":
        """Paths are relative to `url`. Both limits are for each whole request. See `errors` for what it raises."""
        from runs.connections import http

        return http.client(http.Route(self, seconds, max_bytes))

    def async_client(self, *, seconds: float = SECONDS, max_bytes: int = MAX_BYTES) -> "httpx.AsyncClient":
        """Call this outside the event loop, since it may read the database. It sets no limit on requests at once."""
        from runs.connections import http

        return http.async_client(http.Route(self, seconds, max_bytes))


class Hold(models.Model):
    """While there is one, nothing acts outside CrowdHub. See docs/backups.md."""

    reason = models.CharField(max_length=500)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.reason
