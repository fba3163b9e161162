"""What researchers design and upload. The dashboard changes and deletes these, after saying what would be lost."""

from django.contrib import admin

from crowdhub.admin.records import RecordAdmin
from workflows import models


@admin.register(models.Project)
class ProjectAdmin(RecordAdmin):
    project_field = "pk"
    list_display = ["name", "item_count", "created_at"]
    list_filter = ["created_at"]
    search_fields = ["name", "description"]
    preview_field = "description"


@admin.register(models.Workflow)
class WorkflowAdmin(RecordAdmin):
    project_field = "project_id"
    list_display = ["name", "project", "created_at"]
    list_filter = ["created_at"]
    search_fields = ["name", "project__name"]


@admin.register(models.Declaration)
class DeclarationAdmin(RecordAdmin):
    project_field = "workflow__project_id"
    list_display = ["product", "produces", "workflow", "label"]
    list_filter = ["produces"]
    search_fields = ["product", "label", "workflow__name"]


@admin.register(models.Draft)
class DraftAdmin(RecordAdmin):
    project_field = "workflow__project_id"
    list_display = ["id", "workflow", "revision", "base", "saved_by", "saved_at"]
    list_filter = ["saved_at"]
    search_fields = ["workflow__name", "saved_by__username"]


@admin.register(models.Version)
class VersionAdmin(RecordAdmin):
    project_field = "workflow__project_id"
    list_display = ["id", "workflow", "number", "saved_by", "saved_at"]
    list_filter = ["saved_at"]
    search_fields = ["workflow__name", "saved_by__username"]


@admin.register(models.Block)
class BlockAdmin(RecordAdmin):
    project_field = "version__workflow__project_id"
    list_display = ["id", "label", "type", "version"]
    list_filter = ["type"]
    search_fields = ["label", "version__workflow__name"]
    preview_field = "params"
    is_large = True


@admin.register(models.Arc)
class ArcAdmin(RecordAdmin):
    project_field = "target__version__workflow__project_id"
    list_display = ["id", "source", "port", "target"]
    search_fields = ["source__label", "target__label"]
    is_large = True


@admin.register(models.Upload)
class UploadAdmin(RecordAdmin):
    project_field = "project_id"
    list_display = ["id", "name", "project", "state", "row_count", "uploaded_by", "touched_at"]
    list_filter = ["state", "replaced"]
    search_fields = ["name", "project__name"]


@admin.register(models.ItemBatch)
class ItemBatchAdmin(RecordAdmin):
    project_field = "project_id"
    list_display = ["id", "project", "count", "added_in", "upload"]
    list_filter = [("added_in", admin.EmptyFieldListFilter)]
    search_fields = ["project__name"]


@admin.register(models.Item)
class ItemAdmin(RecordAdmin):
    project_field = "batch__project_id"
    list_display = ["id", "batch", "revision"]
    search_fields = ["data"]
    preview_field = "data"
    is_large = True


@admin.register(models.MediaFile)
class MediaFileAdmin(RecordAdmin):
    project_field = "project_id"
    list_display = ["name", "project", "content", "created_at"]
    list_filter = ["created_at"]
    search_fields = ["name", "project__name"]


@admin.register(models.MediaContent)
class MediaContentAdmin(RecordAdmin):
    list_display = ["id", "content_type", "size", "width", "height", "seconds", "hash"]
    list_filter = ["content_type"]
    search_fields = ["hash"]


@admin.register(models.MediaPiece)
class MediaPieceAdmin(RecordAdmin):
    list_display = ["id", "content", "number"]
    search_fields = ["content__hash"]
    is_large = True
