from django.conf import settings
from django.db import models


class ApiToken(models.Model):
    """Lets a script act as its user. Revoking deletes it."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=100, help_text="Where it is used, such as “Analysis notebook”.")
    key_hash = models.CharField(max_length=64, unique=True, editable=False)
    ending = models.CharField(max_length=4, editable=False, help_text="The token's last characters.")
    created_at = models.DateTimeField(auto_now_add=True)
    last_used_at = models.DateTimeField(null=True, editable=False, help_text="To within five minutes.")
    last_network = models.CharField(max_length=64, default="", editable=False, help_text="A keyed hash.")

    class Meta:
        ordering = ["-pk"]
        verbose_name = "API token"

    def __str__(self) -> str:
        return self.name


class Identity(models.Model):
    """An account at a single sign-on provider. Its e-mail address can change hands there; its subject cannot."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="identities")
    issuer = models.CharField(max_length=500)
    subject = models.CharField(max_length=255)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_account_per_identity")]
        verbose_name_plural = "identities"

    def __str__(self) -> str:
        return f"{self.user} at {self.issuer}"


class Throttle(models.Model):
    """Recent tries at one thing, counted here so that all processes and machines share the count."""

    key = models.CharField(max_length=64, unique=True, help_text="A keyed hash, so no name or address is kept.")
    tries = models.PositiveIntegerField(default=0)
    ends_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"Throttle {self.pk}"
