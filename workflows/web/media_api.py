"""Images, audio and video in the REST API."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import django_filters
from django.http import Http404, HttpResponse, HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, parsers, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from workflows import media, media_checks
from workflows.models import MediaFile
from workflows.web.api import checked
from workflows.web.item_api import ItemsAdded
from workflows.web.media_serving import HEADERS, media_response
from workflows.web.project_api import Deleted, InProject, Selection


class MediaSerializer(serializers.ModelSerializer[MediaFile]):
    kind = serializers.ChoiceField(["image", "audio", "video"], source="content.kind")
    content_type = serializers.CharField(source="content.content_type")
    size = serializers.IntegerField(source="content.size")
    sha256 = serializers.CharField(source="content.hash")
    width = serializers.IntegerField(source="content.width", allow_null=True)
    height = serializers.IntegerField(source="content.height", allow_null=True)
    seconds = serializers.FloatField(source="content.seconds", allow_null=True)

    class Meta:
        model = MediaFile
        fields = ["id", "name", "kind", "content_type", "size", "sha256", "width", "height", "seconds", "created_at"]


class MediaFilter(django_filters.FilterSet):
    name = django_filters.CharFilter()
    search = django_filters.CharFilter("name", "icontains", help_text="Part of the name.")
    kind = django_filters.ChoiceFilter(
        "content__content_type", "startswith", choices=[(kind, kind) for kind in ("image", "audio", "video")]
    )


class MediaUpload(serializers.Serializer[Any]):
    file = serializers.ListField(
        child=serializers.FileField(allow_empty_file=True), help_text="Images, audio, video, or zips of them."
    )


class SkippedFile(serializers.Serializer[Any]):
    name = serializers.CharField()
    reason = serializers.CharField()


class MediaReceipt(serializers.Serializer[Any]):
    added = serializers.IntegerField()
    unchanged = serializers.IntegerField(help_text="Already there, with the same name and content.")
    skipped = SkippedFile(many=True)


class MediaItems(serializers.Serializer[Any]):
    column = serializers.CharField(default="file", max_length=100, help_text="The column for the file's name.")


@extend_schema_view(
    list=extend_schema(summary="List the project's media files"),
    retrieve=extend_schema(summary="Read a media file's details"),
    destroy=extend_schema(summary="Delete a media file"),
)
class Media(mixins.ListModelMixin, mixins.RetrieveModelMixin, mixins.DestroyModelMixin, InProject):
    queryset = MediaFile.objects.none()
    serializer_class = MediaSerializer
    filterset_class = MediaFilter
    max_bytes_to_create = media_checks.UPLOAD_BYTES

    def get_queryset(self) -> Any:
        return media.media_files(self.project.pk) if hasattr(self, "project") else self.queryset

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        return super().perform_content_negotiation(request, force=True)  # players need not accept JSON

    @extend_schema(
        request={parsers.MultiPartParser.media_type: MediaUpload}, responses={201: MediaReceipt, 400: MediaReceipt}
    )
    def create(self, request: Request, project_id: int) -> Response:
        """Store files. Those that cannot be stored are listed with the reason; if that is all of them, gives 400."""
        files = [(file.name, Path(file.temporary_file_path())) for file in checked(MediaUpload, request.data)["file"]]
        receipt = media.add_media(project=self.project, files=files)
        if receipt.added or receipt.unchanged:
            return Response(asdict(receipt), status=201)
        return Response({"detail": "{name}: {reason}".format(**receipt.skipped[0]), **asdict(receipt)}, status=400)

    def perform_destroy(self, instance: MediaFile) -> None:
        media.delete_media(project=self.project, ids=[instance.pk])

    @extend_schema(request=Selection, responses=Deleted)
    @action(detail=False, methods=["post"], url_path="delete")
    def delete_many(self, request: Request, project_id: int) -> Response:
        """Delete chosen files, or all of them. Refused while a live run is active."""
        ids = checked(Selection, request.data).get("ids")
        return Response({"deleted": media.delete_media(project=self.project, ids=ids)})

    @extend_schema(request=MediaItems, responses=ItemsAdded)
    @action(detail=False, methods=["post"], url_path="make-items")
    def make_items(self, request: Request, project_id: int) -> Response:
        """Add an item for each file that no item names yet."""
        added = media.make_items(project=self.project, **checked(MediaItems, request.data))
        return Response({"added": added, "item_count": self.project.item_count})

    @extend_schema(responses={(200, "*/*"): OpenApiTypes.BINARY, (206, "*/*"): OpenApiTypes.BINARY})
    @action(detail=True)
    def content(self, request: Request, project_id: int, pk: str) -> HttpResponseBase:
        """The file's bytes, or those in a Range header."""
        return media_response(request._request, self.get_object())

    @extend_schema(responses={(200, "image/webp"): OpenApiTypes.BINARY})
    @action(detail=True)
    def thumbnail(self, request: Request, project_id: int, pk: str) -> HttpResponse:
        """A small copy of an image."""
        if (data := self.get_object().content.thumbnail) is None:
            raise Http404
        return HttpResponse(bytes(data), "image/webp", headers={**HEADERS, "Cache-Control": "private, max-age=600"})
