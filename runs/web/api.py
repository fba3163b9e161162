"""Runs and cache entries in the REST API."""

from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from runs import reports, services
from runs.engine.frozen import load_plan
from runs.models import CacheEntry, Run
from runs.product_map import suppliers_of
from runs.web import blocks, caching, comparing, downloads
from runs.web import serializers as shapes
from runs.web.filters import CacheEntryFilter, RunFilter, listed_runs
from runs.web.products import SuppliedProductSerializer
from runs.web.recovery import RecoveryRoutes
from runs.web.sorting import sorted_rows
from runs.web.starting import start_requested_run
from workflows.errors import Refusal, suggest
from workflows.values import Value
from workflows.web.api import ProjectViewSet, checked
from workflows.web.paging import KeysFirstPages


def with_snapshot(run: Run) -> dict[str, Any]:
    parameters = load_plan(run.graph_id).spec.parameters
    return {**shapes.RunSerializer(run).data, "parameters": parameters, **reports.snapshot(run.pk)}


def cleared(entries: QuerySet[CacheEntry]) -> Response:
    count = services.clear_cache(entries)
    detail = f"Cleared {count:,} cache {'entry' if count == 1 else 'entries'}. {caching.ANSWERS_ARE_KEPT}"
    return Response({"cleared": count, "detail": detail})


class RunViewSet(mixins.ListModelMixin, RecoveryRoutes):
    """Runs in your projects, the newest first."""

    queryset = listed_runs()
    serializer_class = shapes.RunSerializer
    filterset_class = RunFilter

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return super().filter_queryset(queryset) if self.action == "list" else queryset

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # A download's `format` names the file's, which is no renderer's.
        return super().perform_content_negotiation(request, force=force or self.action == "download")

    @extend_schema(request=shapes.StartRunSerializer, responses={201: shapes.RunSerializer})
    def create(self, request: Request) -> Response:
        """Start a run of a saved workflow. Send a recording as multipart form data."""
        run = start_requested_run(request.user, checked(shapes.StartRunSerializer, request.data))
        return Response(shapes.RunSerializer(run).data, status=201)

    @extend_schema(responses=shapes.RunSnapshotSerializer)
    def retrieve(self, request: Request, pk: str) -> Response:
        """A run, with the state of each block."""
        return Response(with_snapshot(self.get_object()))

    @extend_schema(responses=OpenApiTypes.OBJECT)
    @action(detail=True)
    def graph(self, request: Request, pk: str) -> Response:
        """The blocks, arcs and notes as they were when the run began."""
        return Response(blocks.frozen_graph(self.get_object()))

    @extend_schema(parameters=[shapes.RunBlockNameSerializer], responses=OpenApiTypes.OBJECT)
    @action(detail=True)
    def block(self, request: Request, pk: str) -> Response:
        """One block's parameters, attempts, logs, inputs and outputs, and why it was or was not cached."""
        run = self.get_object()
        return Response(blocks.block_details(run, **checked(shapes.RunBlockNameSerializer, request.query_params)))

    @extend_schema(parameters=[shapes.RowsQuery], responses=shapes.RunRowsSerializer)
    @action(detail=True)
    def rows(self, request: Request, pk: str) -> Response:
        """A page of a block's output or input."""
        run, asked = self.get_object(), checked(shapes.RowsQuery, request.query_params)
        name, value = self._value(run, asked)
        offset, limit, column = asked["offset"], asked["limit"], asked.get("sort")
        if not value.is_table:
            raise Refusal(f"“{name}” of “{asked['label']}” is not a table. Download it as JSON.")
        if column in value.columns:
            rows = sorted_rows(value, str(column), descending=asked["descending"], offset=offset, limit=limit)
        elif column:
            raise Refusal(f"There is no column “{column}” to sort by. {suggest(column, value.columns)}")
        else:
            rows = list(value.rows(offset, offset + limit))
        return Response({"count": value.row_count, "columns": value.columns, "results": rows})

    @extend_schema(
        parameters=[shapes.DownloadQuery],
        responses={(200, media.partition(";")[0]): OpenApiTypes.BINARY for media in downloads.MEDIA_TYPES.values()},
    )
    @action(detail=True)
    def download(self, request: Request, pk: str) -> StreamingHttpResponse:
        """A block's whole output or input as CSV, Excel or JSON, or a chart as SVG or PNG."""
        run, asked = self.get_object(), checked(shapes.DownloadQuery, request.query_params)
        name, value = self._value(run, asked)
        part = f"input {name}" if "input" in asked else "" if name == "out" else name
        rehearsal = run.source if run.is_rehearsal else ""
        return downloads.download(
            value, name=f"run {run.pk} {rehearsal} {asked['label']} {part}", format=asked["format"]
        )

    @extend_schema(parameters=[shapes.CompareQuery], responses=OpenApiTypes.OBJECT)
    @action(detail=True)
    def compare(self, request: Request, pk: str) -> Response:
        """This run (`a`) beside another (`b`), block by block."""
        run, asked = self.get_object(), checked(shapes.CompareQuery, request.query_params)
        other = get_object_or_404(self.get_queryset(), pk=asked["other"])
        pairs = comparing.pair_blocks(run, other)
        page = pairs[asked["offset"] : asked["offset"] + asked["limit"]]
        return Response({"count": len(pairs), "results": comparing.compare_blocks(run, other, page)})

    @extend_schema(responses=SuppliedProductSerializer(many=True), filters=False)
    @action(detail=True, pagination_class=None)
    def products(self, request: Request, pk: str) -> Response:
        """The products that the run requires, with their producers in other workflows."""
        return Response(suppliers_of(self.get_object()))

    @extend_schema(request=shapes.RunBlockNameSerializer, responses=shapes.ClearedCacheSerializer)
    @action(detail=True, methods=["post"], url_path="clear-cache")
    def clear_cache(self, request: Request, pk: str) -> Response:
        """Never reuse a block's outputs so far. A `do` block's answers are not cache, and are kept."""
        run, label = self.get_object(), checked(shapes.RunBlockNameSerializer, request.data)["label"]
        blocks.plan_with(run, label)
        return cleared(caching.entries_of(run, label))

    def _value(self, run: Run, asked: dict[str, Any]) -> tuple[str, Value]:
        return blocks.find_value(run, asked["label"], port=asked.get("port"), input_name=asked.get("input"))


@extend_schema_view(
    retrieve=extend_schema(summary="Read a cache entry"),
)
class CacheEntryViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ProjectViewSet):
    """Blocks' stored outputs, the newest first."""

    queryset = CacheEntry.objects.order_by("-pk")
    serializer_class = shapes.CacheEntrySerializer
    filterset_class = CacheEntryFilter
    pagination_class = KeysFirstPages
    project_field = "workflow__project_id"

    @extend_schema(request=None, responses=shapes.ClearedCacheSerializer)
    @action(detail=True, methods=["post"])
    def clear(self, request: Request, pk: str) -> Response:
        """Never reuse this entry. Its run still shows it."""
        return cleared(CacheEntry.objects.filter(pk=self.get_object().pk))
