from django.contrib import admin

from crowdhub.admin.records import RecordAdmin
from runs.flow import models


@admin.register(models.Decision)
class DecisionAdmin(RecordAdmin):
    project_field = "run__project_id"
    list_display = ["id", "run", "label", "approved", "decided_by", "decided_at"]
    list_filter = ["approved"]
    search_fields = ["label", "comment"]


@admin.register(models.Round)
class RoundAdmin(RecordAdmin):
    project_field = "run__project_id"
    list_display = ["id", "run", "label", "number", "child"]
    search_fields = ["label"]
