"""What the study routes take and give."""

from datetime import UTC, datetime
from typing import Any

from django.conf import settings
from rest_framework import serializers as s

from runs.crowd.control import MAX_LINKS
from runs.crowd.models import Answer, Study
from runs.crowd.participation.studies import current_setup
from runs.crowd.web import people
from runs.crowd.web.figures import TIMED_PAGES, Door
from runs.sql import from_json
from workflows.web.filters import MAX_ID


def full_link(study: Study, request: Any) -> str | None:
    origin = settings.PUBLIC_URL or request.build_absolute_uri("/")
    return origin.rstrip("/") + study.link if study.takes_visitors else None


def entry_link(study: Study, request: Any) -> str | None:
    """Exactly as its recruiter takes it."""
    link = full_link(study, request)
    if not link or study.platform == "link":
        return link
    return (current_setup(study.pk).platform.entry_link(link) or None) if study.takes_visitors else None


def name_of(study: Study) -> str:
    """Its group, or its only block. Prefetch `jobs` for a list."""
    latest = max(study.jobs.all(), key=lambda job: job.pk, default=None)
    return latest.group or latest.label if latest else str(study)


def source_of(study: Study) -> str:
    return study.source.partition(":")[0]


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


class UnixTime(s.DateTimeField):
    def to_representation(self, value: Any) -> Any:
        return super().to_representation(moment(value))


class StudySerializer(s.ModelSerializer[Study]):
    project = s.IntegerField(source="workflow.project_id")
    name = s.SerializerMethodField()
    source = s.SerializerMethodField(help_text="live, simulated or replayed.")  # type: ignore[assignment]
    link = s.SerializerMethodField(help_text="For participants. A rehearsal has none.")
    conditions = s.DictField(child=s.CharField(), help_text="Each block's label, by its id.")

    class Meta:
        model = Study
        fields = ["id", "project", "workflow", "run", "name", "source", "platform", "link", "conditions", "is_paused"]

    def get_name(self, study: Study) -> str:
        return name_of(study)

    def get_source(self, study: Study) -> str:
        return source_of(study)

    def get_link(self, study: Study) -> str | None:
        return entry_link(study, self.context["request"])


class OrderFiguresSerializer(s.Serializer[Any]):
    id = s.IntegerField()
    run = s.IntegerField()
    label = s.CharField()  # type: ignore[assignment]
    is_open = s.BooleanField()
    is_complete = s.BooleanField(help_text="Full, or closed early.")
    votes = s.IntegerField(help_text="For each item; the most, where they are adaptive.")
    least_votes = s.IntegerField(allow_null=True, help_text="Null unless they are adaptive.")
    votes_saved = s.IntegerField(help_text="Against the most for every item. It falls while the order is open.")
    money_saved = s.CharField(allow_null=True, help_text="Those votes, at what an answer has cost so far.")
    max_per_participant = s.IntegerField(allow_null=True)
    done, total, missing = s.IntegerField(), s.IntegerField(), s.IntegerField()
    collected, reused, excluded = s.IntegerField(), s.IntegerField(), s.IntegerField()
    pages_timed = s.IntegerField(help_text=f"The latest pages of work, {TIMED_PAGES:,} at most.")
    page_seconds_q1 = s.FloatField(allow_null=True)
    page_seconds_median = s.FloatField(allow_null=True)
    page_seconds_q3 = s.FloatField(allow_null=True)
    gold_seen, gold_right = s.IntegerField(help_text="Hidden gold items."), s.IntegerField()
    gold_seen_kept, gold_right_kept = s.IntegerField(help_text="Without excluded people."), s.IntegerField()


class ArmSerializer(s.Serializer[Any]):
    conditions = s.ListField(child=s.CharField(), help_text="One, or within subjects all in their order.")
    began = s.IntegerField()
    counted = s.IntegerField(help_text="Those who count towards balance and quotas now.")
    standings = s.DictField(child=s.IntegerField())


class QuotaUseSerializer(s.Serializer[Any]):
    condition, count = s.CharField(), s.IntegerField()


class QuotaFiguresSerializer(s.Serializer[Any]):
    question, answer, max = s.CharField(), s.CharField(), s.IntegerField()
    used = QuotaUseSerializer(many=True)


class FiguresSerializer(s.Serializer[Any]):
    door = s.ChoiceField(Door.values, help_text="What a newcomer would find.")
    door_reason = s.CharField()
    access = s.ChoiceField(["open", "personal"])
    done, total = s.IntegerField(), s.IntegerField()
    seconds_left = s.FloatField(allow_null=True, help_text="At the recent pace.")
    orders = OrderFiguresSerializer(many=True, help_text="The latest run's, and any others that are open.")
    visits = s.IntegerField(help_text="Views of the first page.")
    funnel = s.DictField(child=s.IntegerField(), help_text="began, admitted, worked, given_code.")
    standings = s.DictField(child=s.IntegerField())
    balance = ArmSerializer(many=True)
    quotas = QuotaFiguresSerializer(many=True)


class ParticipantsQuery(s.Serializer[Any]):
    search = s.CharField(default="", allow_blank=True, max_length=200, help_text="A pseudonym or a completion code.")
    standing = s.ChoiceField(people.Standing.values, default="", allow_blank=True)
    condition = s.CharField(default="", allow_blank=True, max_length=36, help_text="A block's id.")


class ParticipantSerializer(s.Serializer[Any]):
    id = s.IntegerField(source="participant_id")
    worker = s.CharField(source="participant.name", help_text="The pseudonym.")
    conditions = s.SerializerMethodField()
    standing = s.ChoiceField(people.Standing.values)
    excluded_for = s.CharField()
    is_blocked = s.BooleanField(source="participant.is_blocked")
    completion_code = s.CharField(source="code")
    arrived_at = UnixTime()
    answers, pages = s.IntegerField(help_text="Not counting gold."), s.IntegerField()
    gold_seen, gold_right = s.IntegerField(), s.IntegerField()
    failed_checks, fast_pages = s.IntegerField(), s.IntegerField()
    attributes = s.SerializerMethodField(help_text="Their answers to the study's own questions.")

    def get_conditions(self, person: Any) -> list[str]:
        return people.labels_of(person.conditions, self.context["labels"])

    def get_attributes(self, person: Any) -> dict[str, Any]:
        return from_json(person.attributes)


class AnswersQuery(s.Serializer[Any]):
    participant = s.IntegerField(required=False, min_value=1, max_value=MAX_ID)
    status = s.ChoiceField(Answer.Status.values, default="", allow_blank=True)


class AnswerSerializer(s.ModelSerializer[Answer]):
    worker, condition = s.CharField(source="participant.name"), s.CharField(source="job.label")
    shown = s.DictField(source="unit.shown")
    reason = s.SerializerMethodField(help_text="Why it is excluded or spare.")
    submitted_at = UnixTime()

    class Meta:
        model = Answer
        fields = [
            *("id", "participant", "worker", "condition", "job", "unit", "shown", "responses"),
            *("status", "reason", "is_right", "seconds", "submitted_at"),
        ]

    def get_reason(self, answer: Any) -> str:
        return people.reason_for(answer.status, answer.excluded_for)


class StudyFileQuery(s.Serializer[Any]):
    format = s.ChoiceField(["csv", "xlsx", "json"], default="csv")


class VotesSerializer(s.Serializer[Any]):
    votes = s.IntegerField(help_text="For each item; more than now.")


class CapSerializer(s.Serializer[Any]):
    max_per_participant = s.IntegerField(allow_null=True, max_value=10**9, help_text="Null for no cap.")


class ExclusionSerializer(s.Serializer[Any]):
    reason = s.CharField(default="", allow_blank=True, max_length=500)


class ErasureSerializer(s.Serializer[Any]):
    confirm = s.CharField(write_only=True, help_text="The participant's pseudonym.")
    outputs_erased = s.IntegerField(read_only=True)


class LinkCountSerializer(s.Serializer[Any]):
    count = s.IntegerField(help_text=f"Up to {MAX_LINKS:,}.")


class PersonalLinkSerializer(s.Serializer[Any]):
    worker = s.CharField(source="pseudonym")
    link = s.SerializerMethodField()
    created_at = s.DateTimeField()
    has_begun = s.BooleanField(default=False, help_text="This study.")

    def get_link(self, link: Any) -> str:
        return f"{self.context['link']}?p={link.key}"
