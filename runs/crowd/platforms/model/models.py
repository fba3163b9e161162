"""What models were asked, what they replied, and what it cost. Exact amounts are decimal text, in major units."""

from typing import Any

from django.db import models

from runs.crowd.models import Order, Participant, Unit
from runs.sql import MAX_PARAMETERS
from workflows.values import batches


class Tally(models.Model):
    """One order's dealings with a server."""

    order = models.OneToOneField(Order, models.CASCADE, related_name="tally")
    system = models.TextField(help_text="The first message of all its requests.")
    prompt_tokens = models.PositiveBigIntegerField(default=0)
    completion_tokens = models.PositiveBigIntegerField(default=0)
    currency = models.CharField(max_length=3, blank=True, help_text="Empty while it is free.")
    cost = models.CharField(max_length=60, default="0", help_text="The ledger holds this, rounded up once.")
    assumed = models.CharField(max_length=60, default="0", help_text="Of that: worst cases, where no count came back.")
    at_risk = models.CharField(max_length=60, default="0", help_text="The worst case of the requests in flight.")
    busy_replies = models.PositiveIntegerField(default=0)
    failing_since = models.FloatField(null=True, help_text="The server has done no work since then.")
    not_before = models.FloatField(default=0, help_text="The server asked to be left alone until then.")
    turn = models.CharField(max_length=16, blank=True, help_text="Names the process that is asking.")
    alive_until = models.FloatField(null=True, db_index=True, help_text="After this, that process is taken as lost.")

    class Meta:
        verbose_name_plural = "tallies"

    def __str__(self) -> str:
        return f"Tally of order {self.order_id}"


class Exchange(models.Model):
    """One request, and what came of it."""

    class Outcome(models.TextChoices):
        ANSWERED = "answered", "Answered"
        REFUSED = "refused", "The model refused"
        CUT_OFF = "cut_off", "Cut off"
        INVALID = "invalid", "Not a valid answer"
        REJECTED = "rejected", "Request rejected"
        FAILED = "failed", "Server error"
        LOST = "lost", "No reply"

    tally = models.ForeignKey(Tally, models.CASCADE, related_name="exchanges", db_index=False)
    unit = models.ForeignKey(Unit, models.CASCADE, related_name="exchanges")
    participant = models.ForeignKey(Participant, models.CASCADE, related_name="exchanges")
    sent = models.JSONField(help_text="The request, without its first message, and with images by name.")
    outcome = models.CharField(max_length=10, choices=Outcome.choices)
    reason = models.TextField(blank=True)
    was_given_up = models.BooleanField(default=False, help_text="Its order does not ask again, and misses an answer.")
    content = models.TextField(blank=True)
    served_by = models.CharField(max_length=300, blank=True, help_text="The model and build that the server named.")
    prompt_tokens = models.PositiveIntegerField(null=True)
    completion_tokens = models.PositiveIntegerField(null=True)
    seconds = models.FloatField()
    received_at = models.FloatField()

    class Meta:
        # With what lists filter by, so that counting and skipping read no prompt.
        indexes = [models.Index(fields=["tally", "id", "outcome", "was_given_up"], name="exchanges_in_order")]

    def __str__(self) -> str:
        return f"Exchange {self.pk}"

    @property
    def request(self) -> dict[str, Any]:
        messages = [{"role": "system", "content": self.tally.system}, *self.sent.get("messages", ())]
        return {**self.sent, "messages": messages}


def forget_prompts(*, unit_ids: list[int], **_: Any) -> None:
    for some in batches(unit_ids, MAX_PARAMETERS):
        Exchange.objects.filter(unit__in=some).update(sent={}, content="", reason="")
