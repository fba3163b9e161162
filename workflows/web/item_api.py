"""Items in the REST API."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import orjson
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_field, extend_schema_view
from rest_framework import mixins, parsers, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from workflows import items, uploads
from workflows.errors import Refusal
from workflows.models import Item
from workflows.tables import CONTENT_TYPES, Table, limits, read_table
from workflows.web.api import checked
from workflows.web.parsers import BoundedJson
from workflows.web.project_api import Deleted, InProject, Selection

ROWS_SCHEMA = {"type": "array", "items": {"type": "object"}}


def _read_json(unread: Any, opening: bytes, shape: str) -> Table:
    """Through the reader of item files, which streams and refuses what JSON parsers let by: 1e999, a repeated key."""
    stream = unread.get("stream")
    start = stream.read(4096) if stream else b""
    if not stream or not start.lstrip().startswith(opening):
        raise Refusal(f"Send {shape}.")
    with tempfile.NamedTemporaryFile() as file:
        file.write(start)
        shutil.copyfileobj(stream, file)
        file.flush()
        return read_table(
            Path(file.name), name="request.json" if opening == b"[" else "request.jsonl", encoding="utf-8"
        )


class Unread(parsers.BaseParser):
    """Leaves a JSON body for the view to read, once the user's role has been checked."""

    media_type = "application/json"  # no JSONParser, whose body REST framework would first read into memory

    def parse(self, stream: Any, media_type: Any = None, parser_context: Any = None) -> Any:
        return {"stream": stream}


@extend_schema_field(OpenApiTypes.OBJECT)
class StoredRow(serializers.ReadOnlyField):
    def to_representation(self, value: str) -> Any:
        return orjson.loads(value)


class ItemSerializer(serializers.ModelSerializer[Item]):
    data = StoredRow()  # type: ignore[assignment]

    class Meta:
        model = Item
        fields = ["id", "revision", "data"]


class ItemSearch(serializers.Serializer[Any]):
    search = serializers.CharField(required=False, allow_blank=True, max_length=500, help_text="Text in a cell.")
    column = serializers.CharField(required=False, trim_whitespace=False, help_text="The only column to search.")


class ItemEdit(serializers.Serializer[Any]):
    revision = serializers.IntegerField(help_text="The item's revision, as you read it.")
    cells = serializers.DictField(default=dict, help_text="The cells to set. The others stay.")
    remove = serializers.ListField(child=serializers.CharField(trim_whitespace=False, allow_blank=True), default=list)


class ItemAddition(serializers.Serializer[Any]):
    replace = serializers.BooleanField(default=False, help_text="Whether the rows take the place of all the items.")
    key = serializers.CharField(default="", max_length=200, help_text="Requests with the same key are imported once.")


class ItemsAdded(serializers.Serializer[Any]):
    added = serializers.IntegerField()
    item_count = serializers.IntegerField()


class ItemSelection(Selection):
    items_revision = serializers.IntegerField(required=False, help_text="With `all`: refuse if items have changed.")


@extend_schema_view(
    retrieve=extend_schema(summary="Read an item"),
    destroy=extend_schema(summary="Delete an item"),
)
class Items(mixins.RetrieveModelMixin, InProject):
    queryset = Item.objects.none()
    serializer_class = ItemSerializer
    filter_backends = []
    parser_classes = [Unread]
    max_bytes_to_create = limits.FILE_BYTES

    def get_queryset(self) -> Any:
        return items.live_items(self.project.pk) if hasattr(self, "project") else self.queryset

    @extend_schema(parameters=[ItemSearch])
    def list(self, request: Request, project_id: int) -> Response:
        """The project's items in order, or those that hold some text, in any case."""
        found: Any = items.ItemList(self.project, **checked(ItemSearch, request.query_params))
        return self.get_paginated_response(ItemSerializer(self.paginate_queryset(found), many=True).data)

    @extend_schema(parameters=[ItemAddition], request={"application/json": ROWS_SCHEMA}, responses={201: ItemsAdded})
    def create(self, request: Request, project_id: int) -> Response:
        """Add a JSON list of objects as items: all of them, or none."""
        options = checked(ItemAddition, request.query_params)
        table = _read_json(request.data, b"[", 'a JSON list of objects, such as [{"text": "…"}]')
        uploads.require_rows(table, "request.json")
        added = items.add_items(project=self.project, rows=table.rows(), **options)
        return Response({"added": added, "item_count": self.project.item_count}, status=201)

    @extend_schema(request=ItemEdit)
    def partial_update(self, request: Request, project_id: int, pk: str) -> Response:
        """Change some of an item's cells. Gives 409 if somebody else has changed the item since `revision`."""
        table = _read_json(request.data, b"{", "a JSON object with `revision` and `cells`")
        edit = checked(ItemEdit, next(table.rows()))
        return Response(ItemSerializer(items.edit_item(project=self.project, item_id=int(pk), **edit)).data)

    def destroy(self, request: Request, project_id: int, pk: str) -> Response:
        items.delete_items(project=self.project, ids=[self.get_object().pk])
        return Response(status=204)

    @extend_schema(request=ItemSelection, responses=Deleted)
    @action(detail=False, methods=["post"], url_path="delete", parser_classes=[BoundedJson])
    def delete_many(self, request: Request, project_id: int) -> Response:
        """Delete up to 1,000 chosen items, or all of them. Runs keep the items that they started with."""
        chosen = checked(ItemSelection, request.data)
        if chosen["all"]:
            count = items.delete_all_items(project=self.project, items_revision=chosen.get("items_revision"))
        else:
            count = items.delete_items(project=self.project, ids=chosen["ids"])
        return Response({"deleted": count})

    @extend_schema(
        parameters=[OpenApiParameter("as", str, enum=[*CONTENT_TYPES], default="csv")],
        responses={(200, "*/*"): OpenApiTypes.BINARY},
    )
    @action(detail=False)
    def download(self, request: Request, project_id: int) -> StreamingHttpResponse:
        """All the items, as a file."""
        format: Any = request.query_params.get("as", "csv")
        response = StreamingHttpResponse(items.download_items(self.project, format), content_type=CONTENT_TYPES[format])
        response["Content-Disposition"] = content_disposition_header(True, f"{self.project.name} items.{format}") or ""
        return response
