"""What models were asked, and what it cost."""

from django.contrib import admin

from crowdhub.admin.records import RecordAdmin
from runs.crowd.platforms.model import models


@admin.register(models.Tally)
class TallyAdmin(RecordAdmin):
    project_field = "order__run__project_id"
    list_display = ["id", "order", "prompt_tokens", "completion_tokens", "cost", "currency"]
    list_filter = ["currency"]
    search_fields = ["order__label"]


@admin.register(models.Exchange)
class ExchangeAdmin(RecordAdmin):
    project_field = "tally__order__run__project_id"
    list_display = ["id", "tally", "participant", "outcome", "prompt_tokens", "completion_tokens"]
    list_filter = ["outcome"]
    search_fields = ["participant__name"]
    is_large = True
