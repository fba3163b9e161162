"""Budgets, reservations and the ledger. Amounts are minor units.

Projects, runs and schedules are named by plain numbers, which are never used twice, so that the books outlive them.
"""

from django.db import models
from django.db.models import Q

from runs.money.amounts import Money


class Scope(models.TextChoices):
    RUN = "run"  # a topmost run, with its sub-workflows
    SCHEDULE = "schedule"
    PROJECT = "project"


class Kind(models.TextChoices):
    REWARD = "reward"
    BONUS = "bonus"
    FEE = "fee"
    TAX = "tax"
    TOKENS = "tokens"
    ADJUSTMENT = "adjustment"  # a correction, and the only kind that may be negative


class Account(models.Model):
    """The budget and running totals of one run, schedule or project, in one currency."""

    project_id = models.BigIntegerField(db_index=True)
    scope = models.CharField(max_length=8, choices=Scope.choices)
    owner_id = models.BigIntegerField(help_text="The number of the run, schedule or project.")
    currency = models.CharField(max_length=3)
    budget = models.BigIntegerField(null=True, help_text="Empty where none was set.")
    reserved = models.BigIntegerField(default=0, help_text="Set aside, and not yet spent.")
    spent = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scope", "owner_id", "currency"], name="one_account_each")]

    def __str__(self) -> str:
        return f"{self.currency} of {self.scope} {self.owner_id}"

    @property
    def committed(self) -> int:
        return self.reserved + self.spent


class Reservation(models.Model):
    key = models.CharField(max_length=300, unique=True)
    project_id = models.BigIntegerField(db_index=True)
    run_id = models.BigIntegerField(db_index=True)
    root_id = models.BigIntegerField(db_index=True, help_text="The run whose budget it draws on.")
    schedule_id = models.BigIntegerField(null=True)
    project_name = models.CharField(max_length=200)
    workflow = models.CharField(max_length=200)
    label = models.CharField(max_length=300)
    currency = models.CharField(max_length=3)
    amount = models.BigIntegerField(default=0, help_text="In all, with what has been spent of it.")
    spent = models.BigIntegerField(default=0)
    by_kind = models.JSONField(default=dict, help_text="What has been spent on each kind of entry.")

    def __str__(self) -> str:
        return f"Reservation for “{self.label}” in run {self.run_id}"

    @property
    def held(self) -> int:
        return max(self.amount - self.spent, 0)


class Entry(models.Model):
    """One line of the ledger. The database refuses to change or remove it: see `guard`."""

    key = models.CharField(max_length=300, unique=True)
    reservation = models.ForeignKey(Reservation, models.DO_NOTHING, related_name="entries", db_index=False)
    project_id = models.BigIntegerField()
    run_id = models.BigIntegerField()
    root_id = models.BigIntegerField()
    label = models.CharField(max_length=300)
    participant = models.CharField(max_length=200, blank=True, help_text="A pseudonym.")
    kind = models.CharField(max_length=10, choices=Kind.choices)
    amount = models.BigIntegerField()
    currency = models.CharField(max_length=3)
    note = models.CharField(max_length=300, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name = "ledger entry"
        verbose_name_plural = "ledger entries"
        indexes = [
            models.Index(fields=["project_id", "id"], name="ledger_by_project"),
            models.Index(fields=["project_id", "kind", "id"], name="ledger_by_kind"),
            models.Index(fields=["root_id", "id"], name="ledger_by_run"),
            models.Index(fields=["reservation", "id"], name="ledger_by_reservation"),
            models.Index(fields=["project_id", "participant", "currency", "amount"], name="ledger_by_participant"),
            models.Index(fields=["root_id", "participant", "currency", "amount"], name="run_ledger_by_participant"),
        ]
        constraints = [
            models.CheckConstraint(condition=Q(amount__gte=0) | Q(kind="adjustment"), name="only_adjustments_refund")
        ]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} of {self.money}"

    @property
    def money(self) -> Money:
        return Money(self.amount, self.currency)


class Shortfall(models.Model):
    """A block waits because a reservation was refused."""

    key = models.CharField(max_length=300, unique=True, help_text="The reservation's.")
    run = models.ForeignKey("runs.Run", models.CASCADE, related_name="shortfalls")
    label = models.CharField(max_length=300)
    currency = models.CharField(max_length=3)
    amount = models.BigIntegerField(help_text="What the reservation was to become.")

    def __str__(self) -> str:
        return f"Shortfall of “{self.label}” in run {self.run_id}"


class BudgetChange(models.Model):
    """Who set which budget. A run's bare number waits here until its first purchase gives it a currency."""

    project_id = models.BigIntegerField(db_index=True)
    scope = models.CharField(max_length=8, choices=Scope.choices)
    owner_id = models.BigIntegerField()
    budget = models.CharField(max_length=300, blank=True, help_text="Empty where it was removed.")
    awaits_currency = models.BooleanField(default=False)
    set_by = models.CharField(max_length=150, blank=True, help_text="Empty for the command line.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        indexes = [models.Index(fields=["scope", "owner_id"], name="changes_by_owner")]

    def __str__(self) -> str:
        return f"Budget of {self.scope} {self.owner_id}"
