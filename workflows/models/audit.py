from typing import Any, NoReturn

from django.db import models
from django.utils import timezone

from workflows.models.projects import Project


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise TypeError("The audit log is only ever added to.")


class AuditEntries(models.QuerySet["AuditEntry"]):
    update = delete = _refuse


class AuditEntry(models.Model):
    """Who did what. `workflows.audit` adds entries, which outlive their project."""

    class Kind(models.TextChoices):
        CHANGED = "changed"
        LAUNCHED = "launched"
        PAID = "paid"
        EXPORTED = "exported"
        ACCOUNT = "account"  # sign-ins, passwords and tokens

    class Via(models.TextChoices):
        PAGE = "page"
        API = "api", "API"
        ADMIN = "admin"
        COMMAND = "command"
        SERVER = "server"  # a schedule or a running workflow

    project = models.ForeignKey(Project, models.DO_NOTHING, null=True, db_constraint=False, related_name="+")
    at = models.DateTimeField(default=timezone.now)
    actor = models.CharField(max_length=150, blank=True, help_text="Their username at the time.")
    actor_id = models.BigIntegerField(null=True, help_text="Their account's id, which a new username does not change.")
    via = models.CharField(max_length=10, choices=Via.choices)
    kind = models.CharField(max_length=10, choices=Kind.choices)
    what = models.CharField(max_length=500)

    objects = AuditEntries.as_manager()

    class Meta:
        ordering = ["-pk"]
        verbose_name_plural = "audit entries"

    def __str__(self) -> str:
        return f"Audit entry {self.pk}"

    def save(self, **options: Any) -> None:
        if not self._state.adding:
            _refuse()
        options["force_insert"] = True
        super().save(**options)

    delete = _refuse
