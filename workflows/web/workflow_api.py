"""REST routes for workflows, with their drafts and versions."""

from dataclasses import asdict
from typing import Any

from django.db.models import Max
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import mixins, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from workflows import drafts, gallery, lifecycle
from workflows.access import require_role
from workflows.checking import check_drawing, describe_block_types
from workflows.differences import differences
from workflows.files import MAX_BYTES, WorkflowFile, dump_workflow, load_workflow
from workflows.models import Project, Role, Workflow
from workflows.spec import WorkflowSpec
from workflows.validation import parse_spec
from workflows.versions import spec_of
from workflows.web import workflow_serializers as shapes
from workflows.web.api import ProjectViewSet, checked


def read_upload(upload: Any) -> WorkflowFile:
    return load_workflow(upload.read(MAX_BYTES + 1), name=upload.name)


def create_as_asked(user: Any, asked: dict[str, Any]) -> tuple[Workflow, list[str]]:
    """`asked` is what NewWorkflowSerializer gives."""
    require_role(asked["project"], user, Role.EDITOR)
    project = get_object_or_404(Project, pk=asked["project"])
    if "file" in asked or "template" in asked:
        file = read_upload(asked["file"]) if "file" in asked else gallery.template(asked["template"])
        return lifecycle.create_from_file(project=project, file=file, with_items=asked["with_items"], user=user)
    return lifecycle.create_workflow(project=project, name=asked["name"], drawing=asked.get("drawing"), user=user), []


def draft_data(workflow: Workflow) -> dict[str, Any]:
    standing, drawing = drafts.read_draft(workflow)
    return {**asdict(standing), "drawing": drawing}


@extend_schema_view(
    list=extend_schema(summary="List your projects' workflows"),
    retrieve=extend_schema(summary="Read a workflow's details"),
)
class WorkflowViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ProjectViewSet):
    queryset = Workflow.objects.annotate(version=Max("versions__number")).order_by("name", "pk")
    serializer_class = shapes.WorkflowSerializer
    filterset_fields: Any = ["project", "name"]

    @extend_schema(request=shapes.NewWorkflowSerializer, responses={201: shapes.CreatedWorkflowSerializer})
    def create(self, request: Request) -> Response:
        """Make a workflow: blank, or from a drawing, a file or a template. A name that is taken gets a number."""
        workflow, notices = create_as_asked(request.user, checked(shapes.NewWorkflowSerializer, request.data))
        created = self.get_serializer(self.get_queryset().get(pk=workflow.pk))
        return Response({**created.data, "notices": notices}, status=201)

    @extend_schema(request=shapes.WorkflowNameSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Rename the workflow."""
        workflow = self.get_object()
        lifecycle.rename_workflow(workflow=workflow, **checked(shapes.WorkflowNameSerializer, request.data))
        return Response(self.get_serializer(workflow).data)

    @extend_schema(parameters=[OpenApiParameter("confirm", required=True, description="The workflow's name.")])
    def destroy(self, request: Request, pk: str) -> Response:
        """Delete the workflow with its runs and answers. Takes an owner, and the workflow's exact name."""
        workflow = self.get_object()
        require_role(workflow.project_id, request.user, Role.OWNER)
        lifecycle.delete_workflow(workflow=workflow, typed_name=request.query_params.get("confirm", ""))
        return Response(status=204)

    @extend_schema(responses=shapes.DeletionCostSerializer)
    @action(detail=True, url_path="deletion-cost")
    def deletion_cost(self, request: Request, pk: str) -> Response:
        """What deleting the workflow would take with it."""
        return Response(lifecycle.deletion_cost(self.get_object()))

    @extend_schema(responses=shapes.DraftSerializer)
    @action(detail=True)
    def draft(self, request: Request, pk: str) -> Response:
        """What the editor shows: the latest version, with any changes since."""
        return Response(draft_data(self.get_object()))

    @extend_schema(request=shapes.WriteDraftSerializer, responses=shapes.StandingSerializer)
    @draft.mapping.put
    def write_draft(self, request: Request, pk: str) -> Response:
        """Store a drawing, valid or not. Gives 409 if somebody else has written since `revision`."""
        workflow, asked = self.get_object(), checked(shapes.WriteDraftSerializer, request.data)
        return Response(asdict(drafts.write_draft(workflow=workflow, saved_by=request.user, **asked)))

    @extend_schema(responses=shapes.VersionSerializer(many=True))
    @action(detail=True, filterset_fields=[])
    def versions(self, request: Request, pk: str) -> Response:
        """The saved versions, newest first."""
        page = self.paginate_queryset(self.get_object().versions.select_related("saved_by"))
        return self.get_paginated_response(shapes.VersionSerializer(page, many=True).data)

    @extend_schema(request=shapes.SaveVersionSerializer, responses=shapes.StandingSerializer)
    @versions.mapping.post
    def save_version(self, request: Request, pk: str) -> Response:
        """Save the draft as a version. Gives 409 if the draft or the latest version is not the one you name."""
        workflow, asked = self.get_object(), checked(shapes.SaveVersionSerializer, request.data)
        return Response(asdict(drafts.save_draft_as_version(workflow=workflow, saved_by=request.user, **asked)))

    @extend_schema(parameters=[shapes.WhichVersionSerializer], responses={200: dict})
    @action(detail=True)
    def document(self, request: Request, pk: str) -> Response:
        """A version or the draft, in the shape of a workflow file."""
        return Response(self._asked_spec(self.get_object()).document())

    @extend_schema(parameters=[shapes.WhichVersionSerializer], responses={(200, "application/yaml"): str})
    @action(detail=True)
    def export(self, request: Request, pk: str) -> HttpResponse:
        """A version or the draft, as a YAML file."""
        spec = self._asked_spec(self.get_object())
        name = slugify(spec.name, allow_unicode=True) or "workflow"
        headers = {"Content-Disposition": content_disposition_header(True, f"{name}.yaml")}
        return HttpResponse(dump_workflow(spec), content_type="application/yaml; charset=utf-8", headers=headers)

    @extend_schema(parameters=[shapes.ComparisonSerializer], responses=shapes.DifferenceSerializer(many=True))
    @action(detail=True, filterset_fields=[])
    def differences(self, request: Request, pk: str) -> Response:
        """What changed from one version to another, or to the draft."""
        workflow, asked = self.get_object(), checked(shapes.ComparisonSerializer, request.query_params)
        old = _version(workflow, asked["old"]).document() if asked["old"] else {"blocks": {}}
        new = _version(workflow, asked["new"]).document() if "new" in asked else drafts.draft_document(workflow)
        found: Any = differences(old, new)
        return self.get_paginated_response([asdict(difference) for difference in self.paginate_queryset(found) or []])

    @extend_schema(request=shapes.RestoreSerializer, responses=shapes.DraftSerializer)
    @action(detail=True, methods=["post"])
    def restore(self, request: Request, pk: str) -> Response:
        """Replace the draft with a saved version."""
        workflow, asked = self.get_object(), checked(shapes.RestoreSerializer, request.data)
        spec = _version(workflow, asked["version"])
        drafts.replace_draft(workflow=workflow, spec=spec, revision=asked["revision"], saved_by=request.user)
        return Response(draft_data(workflow))

    @extend_schema(request={"multipart/form-data": shapes.ImportFileSerializer}, responses=shapes.DraftSerializer)
    @action(detail=True, methods=["post"], url_path="import")
    def import_file(self, request: Request, pk: str) -> Response:
        """Replace the draft with a workflow file. The workflow keeps its name."""
        workflow, asked = self.get_object(), checked(shapes.ImportFileSerializer, request.data)
        file = read_upload(asked["file"])
        notices = lifecycle.import_file(workflow=workflow, file=file, revision=asked["revision"], user=request.user)
        return Response({**draft_data(workflow), "notices": notices})

    @extend_schema(request=shapes.DrawingSerializer, responses=shapes.CheckSerializer)
    @action(detail=True, methods=["post"], role_to_write=Role.VIEWER)
    def check(self, request: Request, pk: str) -> Response:
        """A drawing's problems, ports and columns, given the project's items. Stores nothing."""
        return Response(check_drawing(self.get_object(), **checked(shapes.DrawingSerializer, request.data)))

    def _asked_spec(self, workflow: Workflow) -> WorkflowSpec:
        number = checked(shapes.WhichVersionSerializer, self.request.query_params).get("version")
        return parse_spec(drafts.draft_document(workflow)) if number is None else _version(workflow, number)


def _version(workflow: Workflow, number: int) -> WorkflowSpec:
    return spec_of(get_object_or_404(workflow.versions, number=number))


class BlockTypeViewSet(viewsets.GenericViewSet[Any]):
    serializer_class = shapes.BlockTypeSerializer
    filter_backends = ()

    def list(self, request: Request) -> Response:
        """Every installed block type."""
        described: Any = describe_block_types()
        return self.get_paginated_response(self.paginate_queryset(described))


class TemplateViewSet(viewsets.GenericViewSet[Any]):
    serializer_class = shapes.WorkflowTemplateSerializer
    filter_backends = ()

    def list(self, request: Request) -> Response:
        """The gallery. Give a `key` as `template` when you make a workflow."""
        described: Any = [
            {"key": key, "document": file.spec.document(), "items": file.items}
            for key, file in gallery.templates().items()
        ]
        return self.get_paginated_response(self.paginate_queryset(described))
