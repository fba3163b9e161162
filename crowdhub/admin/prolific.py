"""Studies on Prolific and what is owed in them, which only that platform's own services write."""

from django.contrib import admin

from crowdhub.admin.records import RecordAdmin
from runs.crowd.platforms.prolific import models


@admin.register(models.Listing)
class ListingAdmin(RecordAdmin):
    project_field = "study__workflow__project_id"
    list_display = ["id", "title", "study", "status", "is_closed"]
    list_filter = ["is_closed"]
    search_fields = ["title", "remote_id"]
    hidden_fields = ("codes",)


@admin.register(models.Purchase)
class PurchaseAdmin(RecordAdmin):
    project_field = "listing__study__workflow__project_id"
    list_display = ["id", "listing", "order", "places", "paid", "charged"]
    search_fields = ["listing__title"]


@admin.register(models.Submission)
class SubmissionAdmin(RecordAdmin):
    project_field = "listing__study__workflow__project_id"
    list_display = ["id", "listing", "participant", "status", "answers", "issue"]
    list_filter = ["issue"]
    search_fields = ["participant__name"]
    hidden_fields = ("remote_id",)


@admin.register(models.Bonus)
class BonusAdmin(RecordAdmin):
    project_field = "submission__listing__study__workflow__project_id"
    list_display = ["id", "submission", "reason", "amount", "state"]
    list_filter = ["state"]
    search_fields = ["submission__participant__name"]


@admin.register(models.ItemBonus)
class ItemBonusAdmin(RecordAdmin):
    project_field = "unit__job__workflow__project_id"
    list_display = ["id", "unit", "amount"]
    search_fields = ["unit__job__label"]
