"""What every API route shares: access by project, and refusals as responses."""

from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.db.models import QuerySet
from rest_framework import exceptions, permissions, serializers, views, viewsets
from rest_framework.response import Response

from workflows import audit
from workflows.access import require_role, within_projects_of
from workflows.errors import Conflict, Refusal
from workflows.models import Role
from workflows.validation import InvalidWorkflow


class TooLarge(exceptions.APIException):
    status_code = 413


class ProjectViewSet(viewsets.GenericViewSet[Any]):
    """Lists only what is in the user's projects. Reading takes a viewer, and anything else `role_to_write`."""

    project_field = "project_id"  # the lookup from the model to its project's id
    role_to_write = Role.EDITOR
    lookup_value_regex = r"[0-9]{1,18}"
    _checked: Any = None

    def get_queryset(self) -> QuerySet[Any]:
        return within_projects_of(self.request.user, super().get_queryset(), self.project_field)

    def check_object_permissions(self, request: Any, obj: Any) -> None:
        if request.method not in permissions.SAFE_METHODS:
            require_role(self._project_of(obj.pk), request.user, self.role_to_write)
        self._checked = obj.pk

    def finalize_response(self, request: Any, response: Any, *args: Any, **kwargs: Any) -> Any:
        if self._checked and response.has_header("Content-Disposition"):
            audit.concerns(self._project_of(self._checked))
        return super().finalize_response(request, response, *args, **kwargs)

    def _project_of(self, pk: Any) -> int:
        return self.get_queryset().values_list(self.project_field, flat=True).get(pk=pk)


def checked(shape: type[serializers.Serializer[Any]], data: Any) -> dict[str, Any]:
    """The data's validated fields. Anything wrong with them is answered with a 400."""
    serializer = shape(data=data)
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


def too_large() -> str:
    return f"The request is over {settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 10**6} MB. Send less at a time."


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    match error:  # Django would answer these with a page that names no cause
        case RequestDataTooBig():
            error = TooLarge(too_large())
        case TooManyFilesSent():
            error = Refusal(f"A request holds at most {settings.DATA_UPLOAD_MAX_NUMBER_FILES} files. Send a zip.")
        case TooManyFieldsSent():
            error = Refusal(f"A form holds at most {settings.DATA_UPLOAD_MAX_NUMBER_FIELDS:,} fields. Send JSON.")
    if not isinstance(error, Refusal):
        return views.exception_handler(error, context)
    body: dict[str, Any] = {"detail": str(error)}
    if isinstance(error, InvalidWorkflow):
        body["problems"] = [problem.as_data() for problem in error.problems]
    return Response(body, status=409 if isinstance(error, Conflict) else 400)
