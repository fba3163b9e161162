"""The platforms that a project can use, with their forms, for the editor."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, views
from rest_framework.request import Request
from rest_framework.response import Response

from runs.connections.lookup import usable_connections
from runs.crowd.platforms.base import Platform
from runs.crowd.platforms.registry import platforms
from workflows.models import Project


class PlatformSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    title = serializers.CharField()
    description = serializers.CharField()
    schema = serializers.DictField(help_text="JSON Schema of its parameters. A connection's lists the project's.")


class Platforms(views.APIView):
    @extend_schema(summary="List the platforms of `do`", tags=["projects"], responses=PlatformSerializer(many=True))
    def get(self, request: Request, project_id: int) -> Response:
        project = get_object_or_404(Project.objects.visible_to(request.user), pk=project_id)
        kinds = {name: each.kind for name, each in usable_connections(project.pk).items()}
        listed = sorted(platforms().values(), key=lambda each: (each.name != "link", each.name == "recruiter"))
        return Response([_describe(platform, kinds) for platform in listed])


def _describe(platform: type[Platform], kinds: dict[str, str]) -> dict[str, Any]:
    schema = platform.Params.model_json_schema()
    for field in schema.get("properties", {}).values():
        if field.get("widget") == "connection":
            field["connections"] = [name for name, kind in kinds.items() if kind == field["kind"]]
    return {"name": platform.name, "title": platform.title, "description": platform.summary(), "schema": schema}
