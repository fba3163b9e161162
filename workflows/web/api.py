"""What every API route shares: access by project, and refusals as responses."""

from typing import Any

from django.db.models import QuerySet
from rest_framework import permissions, serializers, views, viewsets
from rest_framework.response import Response

from workflows.access import require_role, within_projects_of
from workflows.errors import Conflict, Refusal
from workflows.models import Role
from workflows.validation import InvalidWorkflow


class ProjectViewSet(viewsets.GenericViewSet[Any]):
    """Lists only what is in the user's projects. Reading takes a viewer, and anything else `role_to_write`."""

    project_field = "project_id"  # the lookup from the model to its project's id
    role_to_write = Role.EDITOR
    lookup_value_regex = r"[0-9]{1,18}"

    def get_queryset(self) -> QuerySet[Any]:
        return within_projects_of(self.request.user, super().get_queryset(), self.project_field)

    def check_object_permissions(self, request: Any, obj: Any) -> None:
        if request.method not in permissions.SAFE_METHODS:
            project_id = self.get_queryset().values_list(self.project_field, flat=True).get(pk=obj.pk)
            require_role(project_id, request.user, self.role_to_write)


def checked(shape: type[serializers.Serializer[Any]], data: Any) -> dict[str, Any]:
    """The data's validated fields. Anything wrong with them is answered with a 400."""
    serializer = shape(data=data)
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    if not isinstance(error, Refusal):
        return views.exception_handler(error, context)
    body: dict[str, Any] = {"detail": str(error)}
    if isinstance(error, InvalidWorkflow):
        body["problems"] = [problem.as_data() for problem in error.problems]
    return Response(body, status=409 if isinstance(error, Conflict) else 400)
