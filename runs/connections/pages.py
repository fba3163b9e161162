"""The site's connections and a project's: a list, and a form for each."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.views.decorators.debug import sensitive_post_parameters, sensitive_variables
from django.views.decorators.http import require_POST, require_safe

from runs.connections import services
from runs.connections.forms import ConnectionForm
from runs.connections.kinds import KINDS
from runs.connections.lookup import usable_connections
from runs.connections.models import Connection
from workflows.access import require_role
from workflows.errors import Refusal
from workflows.models import Project, Role


@require_safe
def connection_list(request: HttpRequest, project_id: int | None = None) -> HttpResponse:
    project = _project(project_id)
    if project:
        role = require_role(project.pk, request.user)
        listed = list(usable_connections(project.pk).values())
    else:
        services.require_manager(None, request.user)
        role, listed = Role.OWNER, list(Connection.objects.filter(project=None).select_related("private_by"))
    context = {
        "rows": [
            (each, KINDS.get(each.kind), request.user.is_superuser or (each.project_id and role == Role.OWNER))
            for each in listed
        ],
        "kinds": sorted(KINDS.values(), key=lambda kind: kind.title),
        "role": role,
    }
    return _page(request, "list", project, context)


@sensitive_post_parameters()
def new_connection(request: HttpRequest, project_id: int | None = None) -> HttpResponse:
    project = _project(project_id)
    services.require_manager(project_id, request.user)
    if (kind := request.GET.get("kind")) not in KINDS:
        return redirect(_home(project))
    return _edit(request, Connection(project=project, kind=kind, url=KINDS[kind].default_url))


@sensitive_post_parameters()
def connection_page(request: HttpRequest, connection_id: int) -> HttpResponse:
    return _edit(request, _managed(request, connection_id))


@require_POST
def test_connection(request: HttpRequest, connection_id: int) -> HttpResponse:
    connection = _managed(request, connection_id)
    _tell_of_test(request, connection)
    return redirect(_home(connection.project))


@require_POST
def remove_connection(request: HttpRequest, connection_id: int) -> HttpResponse:
    connection = _managed(request, connection_id)
    try:
        services.remove_connection(connection, by=request.user)
        messages.success(request, f"Removed “{connection}”.")
    except Refusal as refusal:
        messages.error(request, str(refusal))
    return redirect(_home(connection.project))


@require_POST
def approve_project(request: HttpRequest, project_id: int) -> HttpResponse:
    project = get_object_or_404(Project.objects.visible_to(request.user), pk=project_id)
    services.allow_site_connections(project, allowed="allowed" in request.POST, by=request.user)
    return redirect(_home(project))


@sensitive_variables()
def _edit(request: HttpRequest, connection: Connection) -> HttpResponse:
    form = ConnectionForm(request, connection)
    if form.is_valid():
        try:
            saved = form.save(by=request.user)
        except Refusal as refusal:
            form.add_error(None, str(refusal))
        else:
            messages.success(request, f"Saved “{saved}”.")
            if "test" in request.POST:
                _tell_of_test(request, saved)
            return redirect(_home(saved.project))
    return _page(request, "connection", connection.project, {"connection": connection, "form": form})


def _tell_of_test(request: HttpRequest, connection: Connection) -> None:
    works, finding = services.try_connection(connection, by=request.user)
    (messages.success if works else messages.error)(request, f"{connection}: {finding}")


def _managed(request: HttpRequest, connection_id: int) -> Connection:
    connection = get_object_or_404(services.visible_to(request.user), pk=connection_id)
    services.require_manager(connection.project_id, request.user)
    return connection


def _project(project_id: int | None) -> Project | None:
    return None if project_id is None else get_object_or_404(Project, pk=project_id)


def _home(project: Project | None) -> str:
    return f"{project.get_absolute_url() if project else '/'}connections/"


def _page(request: HttpRequest, name: str, project: Project | None, context: dict[str, Any]) -> HttpResponse:
    layout = "projects/base.html" if project else "connections/site.html"
    shared = {"project": project, "role": Role.OWNER, "layout": layout, "list_url": _home(project)}
    return TemplateResponse(request, f"connections/{name}.html", shared | context)
