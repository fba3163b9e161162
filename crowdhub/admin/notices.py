"""Notifications and schedules."""

from typing import Any

from django.contrib import admin

from crowdhub.admin.records import RecordAdmin
from runs.notifications import models
from runs.schedules.models import Firing, Schedule
from runs.schedules.services import save_schedule


@admin.register(models.OutboxEntry)
class OutboxEntryAdmin(RecordAdmin):
    project_field = "run__project_id"
    list_display = ["id", "run", "created_at"]
    search_fields = ["run__workflow__name"]
    preview_field = "news"


@admin.register(models.Notification)
class NotificationAdmin(RecordAdmin):
    project_field = "project_id"
    list_display = ["id", "title", "about", "created_at"]
    list_filter = ["kind"]
    search_fields = ["title", "about"]
    is_large = True


# The next four have no `project_field`: they are a person's own or an owner's, so other staff do not see them.


@admin.register(models.InboxEntry)
class InboxEntryAdmin(RecordAdmin):
    list_display = ["id", "user", "notification", "is_read"]
    list_filter = ["is_read"]
    search_fields = ["user__username"]
    is_large = True


@admin.register(models.Preference)
class PreferenceAdmin(RecordAdmin):
    list_display = ["id", "user", "address"]
    search_fields = ["user__username", "address"]


@admin.register(models.Destination)
class DestinationAdmin(RecordAdmin):
    list_display = ["name", "project", "service", "private_by"]
    search_fields = ["name", "project__name"]
    hidden_fields = ("sealed_url",)


@admin.register(models.Delivery)
class DeliveryAdmin(RecordAdmin):
    list_display = ["id", "notification", "destination", "user", "state", "attempts", "error"]
    list_filter = ["state"]
    search_fields = ["destination__name", "user__username"]
    is_large = True


@admin.register(Schedule)
class ScheduleAdmin(RecordAdmin):
    project_field = "workflow__project_id"
    list_display = ["id", "workflow", "cron", "time_zone", "source", "is_on", "next_at", "author"]
    list_filter = ["is_on", "source"]
    search_fields = ["workflow__name"]
    actions = ["switch_on", "switch_off"]

    @admin.action(description="Switch on")
    def switch_on(self, request: Any, rows: Any) -> None:
        self.act_on_each(request, rows, lambda row: save_schedule(row, by=request.user, is_on=True), "Switched on")

    @admin.action(description="Switch off")
    def switch_off(self, request: Any, rows: Any) -> None:
        self.act_on_each(request, rows, lambda row: save_schedule(row, by=request.user, is_on=False), "Switched off")


@admin.register(Firing)
class FiringAdmin(RecordAdmin):
    project_field = "schedule__workflow__project_id"
    list_display = ["id", "schedule", "due_at", "outcome", "run"]
    list_filter = ["outcome"]
    search_fields = ["schedule__workflow__name"]
    preview_field = "reason"
