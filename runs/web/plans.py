"""What a workflow would do, before it runs: its levels, and the parameters that a run may change."""

import json
from graphlib import CycleError
from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.engine.frozen import load_plan
from runs.planning import describe_plan
from runs.web.starting import numbered_version
from workflows.drafts import draft_document
from workflows.errors import Refusal
from workflows.expansion import Batch, Expansion
from workflows.graph import parents_first, parents_of
from workflows.models import Workflow
from workflows.validation import parse_spec
from workflows.versions import spec_of
from workflows.web.api import ProjectViewSet, checked
from workflows.web.filters import MAX_ID


class PlanQuery(serializers.Serializer[Any]):
    version = serializers.IntegerField(required=False, min_value=1, max_value=MAX_ID, help_text="A version's number.")


class ParametersQuery(PlanQuery):
    like = serializers.IntegerField(required=False, min_value=1, max_value=MAX_ID, help_text="A run, for its values.")


class PlanSerializer(serializers.Serializer[Any]):
    levels = serializers.ListField(child=serializers.ListField(child=serializers.CharField()))
    critical_path = serializers.ListField(child=serializers.CharField())
    timed_by_run = serializers.IntegerField(allow_null=True)
    seconds = serializers.FloatField(allow_null=True, help_text="What the critical path took in that run.")
    copies = serializers.DictField(child=serializers.CharField(), help_text="The block that each copy repeats.")


class RunParameterSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    is_text = serializers.BooleanField(help_text="Or else the two below are JSON text.")
    default = serializers.CharField()
    value = serializers.CharField(help_text="In the run `like`, or else the default.")


class Plans(ProjectViewSet):
    queryset = Workflow.objects.all()
    pagination_class = None
    filter_backends = ()

    @extend_schema(parameters=[PlanQuery], responses=PlanSerializer)
    def plan(self, request: Request, pk: int) -> Response:
        """The levels of execution and the critical path of the draft, or of a version."""
        workflow, number = self.get_object(), checked(PlanQuery, request.query_params).get("version")
        spec = spec_of(numbered_version(workflow, number)) if number else parse_spec(draft_document(workflow))
        # Not validated, since a half-filled form changes no level.
        expansion = Expansion(spec, Batch())
        try:
            parents_first(parents_of(expansion.spec.blocks))
        except CycleError as error:
            raise Refusal(f"A cycle has no levels: {' → '.join(error.args[1])}. Break it.") from None
        copies = {label: origin for label, origin in expansion.origins.items() if label != origin}
        return Response(describe_plan(expansion.spec, workflow) | {"copies": copies})

    @extend_schema(parameters=[ParametersQuery], responses=RunParameterSerializer(many=True))
    def parameters(self, request: Request, pk: int) -> Response:
        """The parameters of the latest version, or of another, as a form shows them."""
        workflow, asked = self.get_object(), checked(ParametersQuery, request.query_params)
        declared = numbered_version(workflow, asked.get("version")).options.get("parameters", {})
        like = get_object_or_404(workflow.runs, pk=asked["like"]) if "like" in asked else None
        given = load_plan(like.graph_id).spec.parameters if like else {}
        return Response([_as_field(name, default, given.get(name, default)) for name, default in declared.items()])


def _as_field(name: str, default: Any, value: Any) -> dict[str, Any]:
    is_text = isinstance(default, str)
    default, value = (
        each if is_text and isinstance(each, str) else json.dumps(each, ensure_ascii=False) for each in (default, value)
    )
    return {"name": name, "is_text": is_text, "default": default, "value": value}
