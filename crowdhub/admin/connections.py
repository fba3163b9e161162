"""Connections are changed on their own pages, which never show a secret."""

from django.contrib import admin

from crowdhub.admin.records import RecordAdmin
from runs.connections import models
from runs.crowd.models import Posting, Recruit, Roll


@admin.register(models.Connection)
class ConnectionAdmin(RecordAdmin):
    project_field = "project_id"
    hidden_fields = ("sealed_secret",)
    list_display = ["id", "name", "kind", "project", "url"]
    list_filter = ["kind"]
    search_fields = ["name", "url"]


@admin.register(models.Hold)
class HoldAdmin(RecordAdmin):
    list_display = ["id", "reason", "created_at"]
    search_fields = ["reason"]


@admin.register(Posting)
class PostingAdmin(RecordAdmin):
    project_field = "order__run__project_id"
    list_display = ["id", "order", "state", "failures", "error"]
    list_filter = ["state"]
    search_fields = ["order__label"]


@admin.register(Roll)
class RollAdmin(RecordAdmin):
    project_field = "order__run__project_id"
    list_display = ["id", "order"]
    search_fields = ["order__label"]


@admin.register(Recruit)
class RecruitAdmin(RecordAdmin):
    project_field = "participant__project_id"
    hidden_fields = ("external_id", "details")  # only owners get them, from the study's page
    list_display = ["id", "study", "participant", "outcome", "credit"]
    list_filter = ["credit"]
    search_fields = ["participant__name"]
