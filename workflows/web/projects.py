"""The list of projects, and a project's overview and settings."""

from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.db.models import Count, OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from workflows import projects
from workflows.errors import Refusal
from workflows.models import Project, Workflow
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
    visible = Project.objects.visible_to(request.user).filter(name__icontains=search)
    page = Paginator(visible.annotate(workflow_count=Count("workflows")).order_by("name"), 48).get_page(
        request.GET.get("page")
    )
    return TemplateResponse(request, "projects/list.html", {"page_obj": page, "form": form, "search": search})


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
