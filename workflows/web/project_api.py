"""Projects in the REST API, and what the routes inside a project share."""

from typing import Any

from django.core.files.uploadhandler import TemporaryFileUploadHandler
from django.shortcuts import get_object_or_404
from django_filters.rest_framework import DjangoFilterBackend
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_field, extend_schema_view
from rest_framework import filters, mixins, permissions, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from workflows import projects
from workflows.access import require_role
from workflows.models import Project, Role
from workflows.tables.limits import MEGABYTE
from workflows.tally import Tally
from workflows.web.api import ProjectViewSet, TooLarge


class InProject(viewsets.GenericViewSet[Any]):
    """Routes under /api/projects/ID/. Reading takes a viewer, and anything else an editor."""

    lookup_value_regex = r"[0-9]{1,18}"
    max_bytes_to_create = MEGABYTE
    project: Project

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        self._check_length(request)  # first, since the CSRF check may read the whole body
        request._request.upload_handlers = [TemporaryFileUploadHandler(request._request)]
        super().initial(request, *args, **kwargs)
        self.project = get_object_or_404(Project, pk=kwargs["project_id"])
        needed = Role.VIEWER if request.method in permissions.SAFE_METHODS else Role.EDITOR
        require_role(self.project.pk, request.user, needed)

    def _check_length(self, request: Request) -> None:
        limit = self.max_bytes_to_create if self.action == "create" else 20 * MEGABYTE
        length = request.headers.get("Content-Length", "")
        if length.isdecimal() and int(length) > limit + 2**16:  # with room for a form's own headers
            raise TooLarge(f"The request is over {limit // MEGABYTE:,} MB. Split it into several.")


class ColumnSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    kind = serializers.ChoiceField(["text", "number", "boolean", "json", "mixed", "empty"])


@extend_schema_field(ColumnSerializer(many=True))
class Columns(serializers.ReadOnlyField):
    def to_representation(self, value: Any) -> list[dict[str, str]]:
        return [{"name": name, "kind": kind} for name, kind in Tally(value).kinds().items()]


class Selection(serializers.Serializer[Any]):
    ids = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**63 - 1), required=False, max_length=1000
    )
    all = serializers.BooleanField(default=False)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs["all"] == ("ids" in attrs):
            raise serializers.ValidationError("Give either `ids` or `all: true`.")
        return attrs


class Deleted(serializers.Serializer[Any]):
    deleted = serializers.IntegerField()


class ProjectSerializer(serializers.ModelSerializer[Project]):
    name = serializers.CharField(max_length=200)
    columns = Columns(source="item_tally")

    class Meta:
        model = Project
        fields = ["id", "name", "description", "created_at", "item_count", "columns", "items_revision"]


class ProjectDeletion(serializers.Serializer[Any]):
    live_answers = serializers.IntegerField()
    workflows = serializers.IntegerField()
    runs = serializers.IntegerField()
    active_runs = serializers.IntegerField()
    items = serializers.IntegerField()
    media_files = serializers.IntegerField()


@extend_schema_view(
    list=extend_schema(summary="List your projects"),
    create=extend_schema(summary="Create a project"),
    retrieve=extend_schema(summary="Read a project"),
    update=extend_schema(summary="Replace a project's details"),
    partial_update=extend_schema(summary="Change some of a project's details"),
)
class Projects(
    mixins.ListModelMixin, mixins.CreateModelMixin, mixins.RetrieveModelMixin, mixins.UpdateModelMixin, ProjectViewSet
):
    """Whoever creates a project (on a public server, staff) owns it. Changing or deleting one takes an owner."""

    queryset = Project.objects.all()
    serializer_class = ProjectSerializer
    project_field = "pk"
    role_to_write = Role.OWNER
    filter_backends = [DjangoFilterBackend, filters.SearchFilter]
    filterset_fields = ["name"]
    search_fields = ["name", "description"]

    def perform_create(self, serializer: Any) -> None:
        serializer.instance = projects.create_project(owner=self.request.user, **serializer.validated_data)

    def perform_update(self, serializer: Any) -> None:
        projects.describe_project(project=serializer.instance, **serializer.validated_data)

    @extend_schema(parameters=[OpenApiParameter("confirm", str, required=True, description="The project's name.")])
    def destroy(self, request: Request, pk: str) -> Response:
        """Delete the project with its items, workflows, runs and answers. Refused while a run is active."""
        projects.delete_project(project=self.get_object(), typed_name=request.query_params.get("confirm", ""))
        return Response(status=204)

    @extend_schema(responses=ProjectDeletion)
    @action(detail=True)
    def deletion(self, request: Request, pk: str) -> Response:
        """What would go with the project."""
        return Response(projects.deletion_cost(self.get_object()))
