from django.contrib import admin

from crowdhub.admin.records import RecordAdmin
from runs.money import models


@admin.register(models.Entry)
class EntryAdmin(RecordAdmin):
    project_field = "project_id"
    is_large = True
    list_display = ["id", "created_at", "project_id", "run_id", "label", "participant", "kind", "amount", "currency"]
    list_filter = ["kind"]
    search_fields = ["participant"]


@admin.register(models.Reservation)
class ReservationAdmin(RecordAdmin):
    project_field = "project_id"
    list_display = ["id", "project_name", "workflow", "run_id", "label", "amount", "spent", "currency"]
    search_fields = ["project_name", "workflow", "label"]


@admin.register(models.Account)
class AccountAdmin(RecordAdmin):
    project_field = "project_id"
    list_display = ["id", "scope", "owner_id", "budget", "reserved", "spent", "currency"]
    list_filter = ["scope"]
    search_fields = ["currency"]


@admin.register(models.BudgetChange)
class BudgetChangeAdmin(RecordAdmin):
    project_field = "project_id"
    list_display = ["id", "created_at", "scope", "owner_id", "budget", "set_by"]
    list_filter = ["scope"]
    search_fields = ["set_by"]


@admin.register(models.Shortfall)
class ShortfallAdmin(RecordAdmin):
    project_field = "run__project_id"
    list_display = ["id", "run", "label", "amount", "currency"]
    search_fields = ["label"]
