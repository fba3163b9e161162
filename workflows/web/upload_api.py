"""Uploads of item files in the REST API: send a file, look at its preview, then import or discard it."""

from pathlib import Path
from typing import Any

from drf_spectacular.utils import extend_schema, extend_schema_field, extend_schema_view
from rest_framework import mixins, parsers, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from workflows import uploads
from workflows.models import Upload
from workflows.tables import SheetRefusal, limits, read_table
from workflows.web.api import checked
from workflows.web.item_api import ROWS_SCHEMA
from workflows.web.project_api import Columns, InProject


class UploadSerializer(serializers.ModelSerializer[Upload]):
    class Meta:
        model = Upload
        fields = ["id", "name", "key", "state", "row_count", "staged_count", "replaced", "uploaded_by", "touched_at"]


class ColumnChanges(serializers.Serializer[Any]):
    added = serializers.ListField(child=serializers.CharField(), help_text="Columns that the project's items lack.")
    missing = serializers.ListField(child=serializers.CharField(), help_text="Columns that the file lacks.")
    retyped = serializers.ListField(child=serializers.CharField(), help_text="Columns of another kind than before.")


class UploadPreview(UploadSerializer):
    columns = Columns(source="tally")
    rows = serializers.SerializerMethodField(help_text="The first rows, until the upload is imported.")
    changes = serializers.SerializerMethodField()
    item_count = serializers.IntegerField(source="project.item_count", help_text="How many the project has now.")
    items_revision = serializers.IntegerField(source="project.items_revision")

    class Meta:
        model = Upload
        fields = [
            *UploadSerializer.Meta.fields,
            *("columns", "rows", "notes", "sheets", "sheet", "encoding", "changes", "item_count", "items_revision"),
        ]

    @extend_schema_field(ROWS_SCHEMA)
    def get_rows(self, upload: Upload) -> Any:
        return uploads.first_rows(upload)

    @extend_schema_field(ColumnChanges)
    def get_changes(self, upload: Upload) -> Any:
        return uploads.column_changes(upload, upload.project)


class ItemFile(serializers.Serializer[Any]):
    file = serializers.FileField(allow_empty_file=True, help_text="CSV, TSV, Excel, JSON or JSON Lines.")
    sheet = serializers.CharField(required=False, trim_whitespace=False, max_length=500)
    encoding = serializers.CharField(required=False, max_length=40, help_text="Such as cp1252. Guessed by default.")
    key = serializers.CharField(default="", max_length=200, help_text="Uploads with the same key are imported once.")


class UploadImport(serializers.Serializer[Any]):
    replace = serializers.BooleanField(default=False, help_text="Whether the rows take the place of all the items.")
    items_revision = serializers.IntegerField(required=False, help_text="Refuse if the items have changed since.")


@extend_schema_view(
    list=extend_schema(summary="List the project's uploads"),
    retrieve=extend_schema(summary="Read an upload's state and preview"),
    destroy=extend_schema(summary="Discard an upload"),
)
class Uploads(mixins.ListModelMixin, mixins.RetrieveModelMixin, mixins.DestroyModelMixin, InProject):
    queryset = Upload.objects.none()
    filterset_fields = ["state", "key"]
    max_bytes_to_create = limits.FILE_BYTES

    def get_queryset(self) -> Any:
        return self.project.uploads.all() if hasattr(self, "project") else self.queryset

    def get_serializer_class(self) -> Any:
        return UploadSerializer if self.action == "list" else UploadPreview

    @extend_schema(request={parsers.MultiPartParser.media_type: ItemFile}, responses={201: UploadPreview})
    def create(self, request: Request, project_id: int) -> Response:
        """Check a file and give its preview. The project's items do not change until it is imported."""
        sent = checked(ItemFile, request.data)
        path, name = Path(sent["file"].temporary_file_path()), sent["file"].name
        try:
            table = read_table(path, name=name, sheet=sent.get("sheet"), encoding=sent.get("encoding"))
        except SheetRefusal as refusal:
            return Response({"detail": str(refusal), "sheets": refusal.sheets}, status=400)
        finally:
            sent["file"].close()
        upload = uploads.stage_table(
            project=self.project, table=table, name=name, key=sent["key"], uploaded_by=request.user
        )
        return Response(UploadPreview(upload).data, status=201)

    def perform_destroy(self, instance: Upload) -> None:
        uploads.discard_upload(instance)

    @extend_schema(request=UploadImport, responses=UploadSerializer)
    @action(detail=True, methods=["post"], url_path="import")
    def import_rows(self, request: Request, project_id: int, pk: str) -> Response:
        """Make items of the upload's rows, all at once. Sending this again changes nothing."""
        upload = uploads.import_upload(upload=self.get_object(), **checked(UploadImport, request.data))
        return Response(UploadSerializer(upload).data)
