from django.conf import settings
from django.db import models

from runs.models import Run


class Decision(models.Model):
    """A person's answer to one attempt of an approval block."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="decisions", db_index=False)
    label = models.CharField(max_length=300)
    asked_at = models.FloatField(help_text="When the attempt began.")
    approved = models.BooleanField()
    comment = models.TextField(blank=True, max_length=2000)
    decided_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    decided_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "label", "asked_at"], name="one_decision_per_attempt")]

    def __str__(self) -> str:
        who = self.decided_by or "somebody at the command line"
        return f"{'Approved' if self.approved else 'Stopped'} by {who}{f': {self.comment}' if self.comment else '.'}"


class Round(models.Model):
    """One run of a sub-workflow block."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="rounds", db_index=False)
    label = models.CharField(max_length=300)
    number = models.PositiveIntegerField()
    child = models.OneToOneField(Run, models.CASCADE, related_name="round")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "label", "number"], name="one_run_per_round")]

    def __str__(self) -> str:
        return f"Round {self.number} of “{self.label}”"
