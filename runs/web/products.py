"""The map of a project's products: its page and its route."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.views.decorators.http import require_safe
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs import product_map
from runs.models import Source
from runs.services import MAX_SEED
from runs.web.serializers import PageQuery
from workflows.models import Project
from workflows.web.api import checked
from workflows.web.project_api import InProject
from workflows.web.project_pages import project_page


class ProductQuery(PageQuery):
    date = serializers.DateField(required=False, help_text="The latest with runs, by default.")
    source = serializers.ChoiceField(Source.choices, required=False)  # type: ignore[assignment]
    seed = serializers.IntegerField(required=False, min_value=-MAX_SEED, max_value=MAX_SEED)
    recording = serializers.CharField(source="recording_id", required=False, help_text="Its hash, as in `sources`.")
    search = serializers.CharField(default="", allow_blank=True, help_text="Part of a product's name.")
    available = serializers.BooleanField(default=None, allow_null=True)


class PartySerializer(serializers.Serializer[Any]):
    name = serializers.CharField(help_text="workflow.label")
    workflow = serializers.IntegerField(allow_null=True)
    run = serializers.IntegerField(allow_null=True)
    run_state = serializers.CharField(allow_null=True)
    label = serializers.CharField(help_text="In that run.")  # type: ignore[assignment]
    state = serializers.CharField()
    reason = serializers.CharField(help_text="What it waits for, or its error.")


class SuppliedProductSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    producers = PartySerializer(many=True)


class ProductSerializer(SuppliedProductSerializer):
    available = serializers.BooleanField()
    held_by = serializers.CharField()
    consumers = PartySerializer(many=True)


class BatchSourceSerializer(serializers.Serializer[Any]):
    source = serializers.CharField()  # type: ignore[assignment]
    seed = serializers.IntegerField()
    recording = serializers.CharField(allow_null=True)


class ProductMapSerializer(BatchSourceSerializer):
    date = serializers.DateField()
    previous_date = serializers.DateField(allow_null=True)
    next_date = serializers.DateField(allow_null=True)
    sources = BatchSourceSerializer(many=True)
    count = serializers.IntegerField()
    results = ProductSerializer(many=True)


class ProductMap(InProject):
    @extend_schema(operation_id="projects_products", parameters=[ProductQuery], responses=ProductMapSerializer)
    def show(self, request: Request, project_id: int) -> Response:
        """Each product's producers and consumers for one date and source, and what holds it up."""
        asked = checked(ProductQuery, request.query_params)
        narrowed = {name: asked.pop(name) for name in ("offset", "limit", "search", "available")}
        batch = product_map.choose_batch(self.project, **asked)
        return Response(product_map.describe_batch(batch) | product_map.products_of(batch, **narrowed))


@require_safe
@project_page()
def products_page(request: HttpRequest, project: Project) -> HttpResponse:
    return TemplateResponse(request, "runs/products.html")
