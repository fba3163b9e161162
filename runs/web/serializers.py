"""What the runs API takes and gives."""

from typing import Any

from rest_framework import serializers

from runs import reports
from runs.models import CacheEntry, Run, Source
from workflows.analysis.images import IMAGE_TYPES
from workflows.tables import CONTENT_TYPES
from workflows.web.filters import MAX_ID
from workflows.web.parsers import JsonField


def _name(**options: Any) -> serializers.CharField:
    return serializers.CharField(trim_whitespace=False, **options)


def _id(**options: Any) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=1, max_value=MAX_ID, **options)


def budget_field(**options: Any) -> serializers.CharField:
    help_text = "The most that may be spent: 12.50, £12.50, or 10 GBP + 5 USD."
    return serializers.CharField(allow_blank=True, max_length=300, help_text=help_text, **options)


class RunSerializer(serializers.ModelSerializer[Run]):
    url = serializers.CharField(source="get_absolute_url", read_only=True)
    project_name = serializers.CharField(source="project.name", read_only=True)
    workflow_name = serializers.CharField(source="workflow.name", read_only=True)
    version = serializers.IntegerField(source="version.number", allow_null=True, read_only=True)
    started_by = serializers.CharField(source="started_by.username", allow_null=True, read_only=True)
    seconds = serializers.FloatField(allow_null=True, read_only=True)
    steps = serializers.SerializerMethodField()
    steps_done = serializers.SerializerMethodField()

    class Meta:
        model = Run
        fields = [
            *("id", "url", "project", "project_name", "workflow", "workflow_name", "version", "source", "seed"),
            *("state", "steps", "steps_done", "started_by", "started_at", "ended_at", "seconds"),
            *("date", "parent", "rerun_of", "rerun_from"),
        ]

    def get_steps(self, run: Run) -> int:
        return int(reports.summary(run)["steps"])

    def get_steps_done(self, run: Run) -> int:
        return int(reports.summary(run)["steps_done"])


class RunSnapshotSerializer(RunSerializer):
    parameters = serializers.DictField(read_only=True, help_text="The values of the workflow's parameters.")
    number = serializers.IntegerField(read_only=True, help_text="The last event that the snapshot includes.")
    run = serializers.DictField(read_only=True, help_text="The run's state, as events carry it.")
    blocks = serializers.DictField(read_only=True, help_text="Each block's state, under its label.")

    class Meta(RunSerializer.Meta):
        fields = [*RunSerializer.Meta.fields, "parameters", "number", "run", "blocks"]


STARTABLE = [choice for choice in Source.choices if choice[0] != Source.BUNDLE]


class StartRunSerializer(serializers.Serializer[Any]):
    workflow = _id()
    source = serializers.ChoiceField(STARTABLE)  # type: ignore[assignment]
    seed = serializers.IntegerField(default=0)
    version = _id(required=False, allow_null=True, help_text="A version's number; the latest by default.")
    recording = serializers.FileField(required=False, help_text="The answers to replay.")
    recording_from = _id(required=False, help_text="A replayed run of this project, whose recording serves again.")
    date = serializers.DateField(required=False, allow_null=True, help_text="The day that it is for; today by default.")
    parameters = JsonField(default=dict, help_text="Values for the workflow's parameters, by name.")
    budget = budget_field(default="")

    def validate_parameters(self, value: Any) -> Any:
        if not isinstance(value, dict):
            raise serializers.ValidationError("Give a JSON object, from each parameter's name to its value.")
        return value


class BlockQuoteSerializer(serializers.Serializer[Any]):
    label = serializers.CharField()  # type: ignore[assignment]
    summary, cost_summary, note = serializers.CharField(), serializers.CharField(), serializers.CharField()
    reuses = serializers.IntegerField(allow_null=True, help_text="Null where the block's input is not known yet.")
    buys = serializers.IntegerField(allow_null=True)
    is_exact = serializers.BooleanField(help_text="Of those two.")
    cost = serializers.IntegerField(allow_null=True, help_text="In minor units, with fees. Null where not known.")
    fees = serializers.IntegerField(allow_null=True, help_text="The part of the cost that is fees and tax.")
    currency = serializers.CharField(allow_null=True)
    cost_certainty = serializers.CharField(help_text="exact, estimate or unknown.")


class QuoteSerializer(serializers.Serializer[Any]):
    summary = serializers.CharField()
    certainty = serializers.CharField(help_text="exact, estimate, or unknown where the totals leave something out.")
    totals = serializers.DictField(child=serializers.IntegerField(), help_text="Minor units, under each currency.")
    needs_budget = serializers.BooleanField()
    suggested_budget = serializers.CharField()
    blocks = BlockQuoteSerializer(many=True)


class RunBlockNameSerializer(serializers.Serializer[Any]):
    label = _name()  # type: ignore[assignment]


class ValueQuery(RunBlockNameSerializer):
    port = _name(required=False, help_text="An output; the first by default.")
    input = _name(required=False, help_text="An input, in place of an output.")


class PageQuery(serializers.Serializer[Any]):
    offset = serializers.IntegerField(min_value=0, default=0)
    limit = serializers.IntegerField(min_value=1, max_value=1000, default=100)


class RowsQuery(ValueQuery, PageQuery):
    sort = _name(required=False, allow_blank=True, help_text="A column.")
    descending = serializers.BooleanField(default=False)


class DownloadQuery(ValueQuery):
    format = serializers.ChoiceField([*CONTENT_TYPES, *IMAGE_TYPES], default="csv")


class CompareQuery(PageQuery):
    other = _id(help_text="The run to compare with.")


class RunRowsSerializer(serializers.Serializer[Any]):
    count = serializers.IntegerField()
    columns = serializers.ListField(child=serializers.CharField())
    results = serializers.ListField(child=serializers.DictField())


class ClearedCacheSerializer(serializers.Serializer[Any]):
    cleared = serializers.IntegerField()
    detail = serializers.CharField()


class CacheEntrySerializer(serializers.ModelSerializer[CacheEntry]):
    reusable = serializers.SerializerMethodField()

    class Meta:
        model = CacheEntry
        fields = ["id", "workflow", "run", "label", "block_uid", "reusable", "outputs"]

    def get_reusable(self, entry: CacheEntry) -> bool:
        return bool(entry.key)
