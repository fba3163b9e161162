"""Trying one block of a drawing: it and its ancestors run on a few items, with a simulated crowd."""

from typing import Any

import orjson
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.services import RunOptions, start_trial
from workflows.drafts import draft_document
from workflows.drawings import document_of
from workflows.errors import Refusal, suggest
from workflows.graph import reachable
from workflows.items import live_items
from workflows.models import Project, Workflow
from workflows.spec import WorkflowSpec, split_arc
from workflows.validation import parse_spec
from workflows.values import Value
from workflows.web.api import ProjectViewSet, checked
from workflows.web.parsers import JsonField


def up_to(document: dict[str, Any], label: str) -> WorkflowSpec:
    """The block with all that it needs. The rest is not even parsed, so its problems do not stand in the way."""
    blocks = document["blocks"]
    if label not in blocks:
        raise Refusal(f"There is no block “{label}”. {suggest(label, blocks)}")
    producers: dict[str, list[str]] = {}
    for name, block in blocks.items():
        for product in _names(block.get("produces")):
            producers.setdefault(product, []).append(name)
    needs = {
        name: [parent for parent, _ in map(split_arc, block.get("after", [])) if parent in blocks]
        + [producer for product in _names(block.get("requires")) for producer in producers.get(product, [])]
        for name, block in blocks.items()
    }
    needed = reachable([label], needs)
    # A trial does not wait for the hour at which a real run would start.
    kept = {name: {k: v for k, v in blocks[name].items() if k != "start_after"} for name in blocks if name in needed}
    return parse_spec(document | {"blocks": kept, "notes": []})


def _names(value: Any) -> list[str]:
    return [str(name) for name in (value if isinstance(value, list) else [value]) if name is not None]


def sample_items(project: Project, size: int) -> Value:
    """Spread evenly over all the items, since files are often sorted."""
    items, count = live_items(project.pk), project.item_count
    places = {count * step // size for step in range(size)}
    ids = [pk for place, pk in enumerate(items.values_list("pk", flat=True).iterator()) if place in places]
    return Value.of_rows(map(orjson.loads, items.filter(pk__in=ids).values_list("data", flat=True)))


class TrialRequestSerializer(serializers.Serializer[Any]):
    block = serializers.CharField(trim_whitespace=False, help_text="The label of the block to try.")
    drawing = JsonField(required=False, help_text="The draft, unless given.")
    size = serializers.IntegerField(default=20, min_value=1, max_value=500, help_text="How many items to use.")


class TrialSerializer(serializers.Serializer[Any]):
    run = serializers.IntegerField()
    items = serializers.IntegerField()


class TrialViewSet(ProjectViewSet):
    queryset = Workflow.objects.all()

    @extend_schema(request=TrialRequestSerializer, responses={201: TrialSerializer})
    def create(self, request: Request, pk: int) -> Response:
        """Start a simulated run of one block and its ancestors, on a sample of the project's items."""
        workflow, asked = self.get_object(), checked(TrialRequestSerializer, request.data)
        document = document_of(asked["drawing"], workflow.name) if "drawing" in asked else draft_document(workflow)
        items = sample_items(workflow.project, asked["size"])
        options = RunOptions(items=items, simulate=True)
        spec = up_to(document, asked["block"])
        run = start_trial(workflow=workflow, spec=spec, options=options, started_by=request.user)
        return Response({"run": run.pk, "items": items.row_count}, status=201)


urlpatterns = [path("api/workflows/<int:pk>/trials/", TrialViewSet.as_view({"post": "create"}))]
