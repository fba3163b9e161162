"""Jobs, participants and answers, which only the crowd's own services write."""

from django.contrib import admin

from crowdhub.admin.columns import source_filter
from crowdhub.admin.records import RecordAdmin
from runs.crowd import models


class InJobAdmin(RecordAdmin):
    project_field = "job__workflow__project_id"
    list_filter = [source_filter("job__source")]
    search_fields = ["job__label", "participant__name"]
    is_large = True


@admin.register(models.Job)
class JobAdmin(RecordAdmin):
    project_field = "workflow__project_id"
    list_display = ["id", "label", "workflow", "source", "group", "created_at"]
    list_filter = [source_filter("source"), "created_at"]
    search_fields = ["label", "group", "workflow__name"]


@admin.register(models.Study)
class StudyAdmin(RecordAdmin):
    project_field = "workflow__project_id"
    list_display = ["id", "workflow", "key", "source", "is_paused", "visits"]
    list_filter = [source_filter("source"), "is_paused"]
    search_fields = ["key", "workflow__name"]
    hidden_fields = ("token",)  # whoever has it can answer


@admin.register(models.PersonalLink)
class PersonalLinkAdmin(RecordAdmin):
    project_field = "project_id"
    list_display = ["pseudonym", "project", "created_at"]
    search_fields = ["pseudonym"]
    hidden_fields = ("key",)


@admin.register(models.Participation)
class ParticipationAdmin(RecordAdmin):
    project_field = "study__workflow__project_id"
    list_display = ["id", "study", "participant", "status", "code", "arrived_at"]
    list_filter = ["status"]
    search_fields = ["participant__name", "code"]
    is_large = True


@admin.register(models.Participant)
class ParticipantAdmin(RecordAdmin):
    project_field = "project_id"
    list_display = ["name", "project", "source"]
    list_filter = [source_filter("source")]
    search_fields = ["name", "project__name"]


@admin.register(models.Order)
class OrderAdmin(InJobAdmin):
    list_display = ["id", "run", "job", "is_open", "votes", "total", "collected", "reused"]
    list_filter = [*InJobAdmin.list_filter, "is_open"]
    search_fields = ["label", "job__workflow__name"]
    is_large = False


@admin.register(models.Demand)
class DemandAdmin(RecordAdmin):
    project_field = "order__run__project_id"
    list_display = ["id", "order", "unit"]
    search_fields = ["order__label"]
    is_large = True


@admin.register(models.Unit)
class UnitAdmin(InJobAdmin):
    list_display = ["id", "job", "wanted", "answered", "taken"]
    search_fields = ["job__label", "shown"]
    preview_field = "shown"


@admin.register(models.Enrolment)
class EnrolmentAdmin(InJobAdmin):
    list_display = ["id", "job", "participant", "stage", "answers", "gold_right", "gold_seen"]


@admin.register(models.Page)
class PageAdmin(InJobAdmin):
    list_display = ["id", "job", "participant", "state", "issued_at", "expires_at"]
    list_filter = [*InJobAdmin.list_filter, "state"]


@admin.register(models.Answer)
class AnswerAdmin(InJobAdmin):
    list_display = ["id", "job", "participant", "unit", "seconds", "submitted_at", "status"]
    list_filter = [*InJobAdmin.list_filter, "status"]
    preview_field = "responses"
