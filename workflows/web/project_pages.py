"""What every page of a project shares."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.template.response import TemplateResponse

from workflows.access import require_role
from workflows.models import Project, Role

View = Callable[..., HttpResponseBase]


def project_page(*, read: Role = Role.VIEWER, write: Role = Role.EDITOR) -> Callable[[View], View]:
    """Turns the URL's `project_id` into the view's `project`, for members with the role that the method needs.

    A `TemplateResponse` gets `project` and `role` in its context, as projects/base.html wants them.
    """

    def decorate(view: View) -> View:
        @wraps(view)
        def checked(request: HttpRequest, project_id: int, **arguments: Any) -> HttpResponseBase:
            project = get_object_or_404(Project, pk=project_id)
            role = require_role(project.pk, request.user, read if request.method in ("GET", "HEAD") else write)
            response = view(request, project=project, **arguments)
            if isinstance(response, TemplateResponse):
                response.context_data = {"project": project, "role": role, **(response.context_data or {})}
            return response

        return checked

    return decorate
