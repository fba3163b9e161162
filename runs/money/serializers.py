"""What the money API takes and gives. Numbers are minor units, and typed amounts are text."""

from typing import Any

from rest_framework import serializers as s

from runs.money.models import Account, Entry, Kind, Reservation
from runs.web.serializers import budget_field
from workflows.tables import CONTENT_TYPES
from workflows.web.filters import MAX_ID


class AccountSerializer(s.Serializer[Any]):
    currency = s.CharField()
    budget, left = s.IntegerField(allow_null=True), s.IntegerField(allow_null=True)
    reserved, spent = s.IntegerField(), s.IntegerField()
    text = s.DictField(child=s.CharField(allow_null=True), help_text="The four amounts as people read them.")


class LackSerializer(s.Serializer[Any]):
    scope = s.CharField(help_text="Whose budget is too small: run, schedule or project.")
    id = s.IntegerField()
    summary = s.CharField()
    suggested_budget = s.CharField(help_text="What the block is expected to need to finish.")


class WaitingSerializer(s.Serializer[Any]):
    run = s.IntegerField()
    label = s.CharField()  # type: ignore[assignment]
    lacks = LackSerializer(many=True)


class MoneySerializer(s.Serializer[Any]):
    budget = s.CharField(help_text="As it would be typed. Empty where there is none.")
    accounts = AccountSerializer(many=True, help_text="One for each currency.")
    waiting = WaitingSerializer(many=True, help_text="The blocks that wait for money.")


class RunMoneySerializer(MoneySerializer):
    run = s.IntegerField(help_text="The run whose budget this is: a sub-workflow's topmost parent.")


class BudgetSerializer(s.Serializer[Any]):
    budget = budget_field()


class AdjustmentSerializer(s.Serializer[Any]):
    amount = s.CharField(max_length=40, help_text="Such as 1.50, or -1.50 for a refund.")
    note = s.CharField(max_length=140)
    key = s.CharField(max_length=100, help_text="Any text of yours. Sending it again books nothing more.")


class RunQuery(s.Serializer[Any]):
    run = s.IntegerField(required=False, min_value=1, max_value=MAX_ID, help_text="With its sub-workflows.")


class LedgerQuery(RunQuery):
    block = s.CharField(required=False, allow_blank=True, trim_whitespace=False, max_length=300)
    participant = s.CharField(required=False, allow_blank=True, max_length=200)
    kind = s.ChoiceField(Kind.choices, required=False, allow_blank=True)


class LedgerFileQuery(LedgerQuery):
    format = s.ChoiceField(list(CONTENT_TYPES), default="csv")


class LedgerEntrySerializer(s.ModelSerializer[Entry]):
    run = s.IntegerField(source="run_id")
    text = s.CharField(source="money")

    class Meta:
        model = Entry
        fields = ["id", "created_at", "run", "label", "participant", "kind", "amount", "currency", "text", "note"]


class ReservationSerializer(s.ModelSerializer[Reservation]):
    run = s.IntegerField(source="run_id")
    reserved = s.IntegerField(source="held")

    class Meta:
        model = Reservation
        fields = ["id", "workflow", "run", "label", "currency", "reserved", "spent", "by_kind"]


class RunAccountSerializer(s.ModelSerializer[Account]):
    run = s.IntegerField(source="owner_id")

    class Meta:
        model = Account
        fields = ["run", "currency", "budget", "reserved", "spent"]


class ParticipantSpendingSerializer(s.Serializer[Any]):
    participant, currency = s.CharField(), s.CharField()
    spent, entries = s.IntegerField(), s.IntegerField()
