"""The list of projects, and a project's overview and settings."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.decorators.http import require_POST

from workflows import media_checks, projects
from workflows.access import is_trusted
from workflows.errors import Refusal
from workflows.models import Project, Role, Workflow
from workflows.tables import ENCODINGS, EXTENSIONS, limits
from workflows.web.project_api import ProjectSerializer
from workflows.web.project_pages import project_page


class ProjectForm(forms.Form):
    name = forms.CharField(max_length=200, label_suffix="")
    description = forms.CharField(
        max_length=10_000, required=False, label_suffix="", widget=forms.Textarea({"rows": 3}), help_text="Optional."
    )


def project_list(request: HttpRequest) -> HttpResponse:
    form = ProjectForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            return redirect(projects.create_project(owner=request.user, **form.cleaned_data))
        except Refusal as refusal:
            form.add_error("name", str(refusal))
    search = request.GET.get("search", "").strip()[:200]
    visible = (
        Project.objects.visible_to(request.user).filter(name__icontains=search).defer("item_columns", "item_tally")
    )
    page = Paginator(visible.annotate(workflow_count=Count("workflows")).order_by("name"), 48).get_page(
        request.GET.get("page")
    )
    context = {"page_obj": page, "form": form, "search": search, "may_create": is_trusted(request.user)}
    return TemplateResponse(request, "projects/list.html", context)


@project_page()
def overview(request: HttpRequest, project: Project) -> HttpResponse:
    runs = project.runs.model.objects.filter(version__isnull=False)  # a trial is not a run of the workflow
    latest = runs.filter(workflow=OuterRef("pk")).order_by("-pk").values("pk")[:1]
    workflows = Workflow.objects.filter(project=project).annotate(latest_run_id=Subquery(latest))
    page: Any = Paginator(workflows, 25).get_page(request.GET.get("page"))
    latest_runs = runs.in_bulk([workflow.latest_run_id for workflow in page if workflow.latest_run_id])
    context = {
        "page_obj": page,
        "workflows": [(workflow, latest_runs.get(workflow.latest_run_id)) for workflow in page],
        "has_runs": runs.filter(project=project).exists(),
    }
    return TemplateResponse(request, "projects/overview.html", context)


@project_page(read=Role.OWNER, write=Role.OWNER)
def settings(request: HttpRequest, project: Project) -> HttpResponse:
    initial = {"name": project.name, "description": project.description}
    form = ProjectForm(request.POST if request.method == "POST" else None, initial=initial)
    if form.is_valid():
        try:
            projects.describe_project(project=project, **form.cleaned_data)
        except Refusal as refusal:
            form.add_error("name", str(refusal))
        else:
            messages.success(request, "Saved.")
            return redirect("project-settings", project.pk)
    return TemplateResponse(request, "projects/settings.html", {"form": form, "cost": projects.deletion_cost(project)})


@require_POST
@project_page(write=Role.OWNER)
def delete(request: HttpRequest, project: Project) -> HttpResponse:
    try:
        projects.delete_project(project=project, typed_name=request.POST.get("typed_name", ""))
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect("project-settings", project.pk)
    messages.success(request, f"Deleted “{project.name}”.")
    return redirect("projects")


@project_page()
def items(request: HttpRequest, project: Project) -> HttpResponse:
    data = {
        "project": ProjectSerializer(project).data,
        "extensions": EXTENSIONS,
        "encodings": list(ENCODINGS.items()),
        "maxBytes": limits.FILE_BYTES,
    }
    return TemplateResponse(request, "projects/items.html", {"data": data})


@project_page()
def media(request: HttpRequest, project: Project) -> HttpResponse:
    data = {"project": project.pk, "maxBytes": media_checks.UPLOAD_BYTES}
    return TemplateResponse(request, "projects/media.html", {"data": data})
