"""The list of runs, a run, and two runs side by side."""

from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.clickjacking import xframe_options_sameorigin
from django.views.decorators.http import require_safe

from runs.engine.frozen import load_plan
from runs.flow.models import Round
from runs.models import Run, Source
from runs.web import comparing
from runs.web.api import with_snapshot
from runs.web.blocks import frozen_graph
from runs.web.filters import RUN_STATES, RunFilter, listed_runs
from workflows.access import require_role, within_projects_of
from workflows.models import Project, Role, Workflow

PAGE_SIZE = 50
RECENT = 5
COMPARE_CHOICES = 50


@require_safe
@never_cache
def run_list(request: HttpRequest) -> HttpResponse:
    projects = Project.objects.visible_to(request.user)
    workflows = Workflow.objects.filter(project__in=projects).order_by("project__name", "name")
    starters = within_projects_of(request.user, Run.objects.order_by()).values("started_by")
    context = _listing(request) | {
        "projects": projects.values("pk", "name"),
        "workflows": workflows.values("pk", "name", "project__name"),
        "people": User.objects.filter(pk__in=starters).order_by("username").values_list("username", flat=True),
        "states": RUN_STATES,
        "sources": Source.choices,
    }
    return render(request, "runs/list.html", context)


@require_safe
@never_cache
def run_table(request: HttpRequest) -> HttpResponse:
    """The part of a list that a page fetches again when its socket says that a run has changed."""
    if "recent" in request.GET:
        runs = _filtered(request).qs[:RECENT]
        return render(request, "runs/table.html", {"runs": runs, "compact": True})
    return render(request, "runs/listing.html", _listing(request))


@require_safe
@never_cache
def run_page(request: HttpRequest, run_id: int) -> HttpResponse:
    run = _run(request, run_id)
    can_edit = require_role(run.project_id, request.user) >= Role.EDITOR
    data = {
        "run": with_snapshot(run),
        "graph": frozen_graph(run),
        "productsUrl": _products_url(run),
        "canEdit": can_edit,
        "publicUrl": settings.PUBLIC_URL,
    }
    context = {
        "run": run,
        "can_edit": can_edit,
        "data": data,
        "parameters": list(load_plan(run.graph_id).spec.parameters.items()),
        "round": Round.objects.filter(child=run).first() if run.parent_id else None,
    }
    return render(request, "runs/run.html", context)


@require_safe
def compare_page(request: HttpRequest, run_id: int) -> HttpResponse:
    run = _run(request, run_id)
    siblings = listed_runs().filter(workflow_id=run.workflow_id, version__isnull=False).exclude(pk=run.pk)
    if asked := request.GET.get("other"):
        if not (asked.isdecimal() and len(asked) < 19):
            raise Http404
        other: Run | None = _run(request, int(asked))
    else:
        other = siblings.filter(pk__lt=run.pk).first() or siblings.last()
    context: dict[str, Any] = {"run": run, "other": other}
    if other:
        page = Paginator(comparing.pair_blocks(run, other), PAGE_SIZE).get_page(request.GET.get("page"))
        rows = comparing.compare_blocks(run, other, page.object_list)  # type: ignore[arg-type]
        chosen = request.GET.get("block")
        opened = next((row for row in rows if row["label"] == chosen), None)
        context |= {
            "both": [run, other],
            "choices": dict.fromkeys([other, *siblings[:COMPARE_CHOICES]]),
            "page_obj": page,
            "rows": rows,
            "opened": opened,
        }
        if opened:
            blocks = [(run, opened["a"]), (other, opened["b"])]
            sides = [{"run": each.pk, "label": block and block["label"]} for each, block in blocks]
            context["sides"] = {"sides": sides, "changed": opened["changed_params"]}
    return render(request, "runs/compare.html", context)


@require_safe
@xframe_options_sameorigin
def chart_frame(request: HttpRequest) -> HttpResponse:
    """An empty page that draws the chart posted to it, with no access to the site or the network."""
    response = render(request, "runs/chart.html")
    response["Content-Security-Policy"] = (
        f"sandbox allow-scripts; default-src 'none'; script-src 'self' {request.get_host()}; style-src 'unsafe-inline'"
        "; form-action 'none'; base-uri 'none'; frame-ancestors 'self'"
    )
    return response


def _run(request: HttpRequest, run_id: int) -> Run:
    return get_object_or_404(within_projects_of(request.user, listed_runs()), pk=run_id)


def _products_url(run: Run) -> str:
    batch: dict[str, Any] = {"date": run.date, "source": run.source}
    if run.is_rehearsal:
        batch |= {"seed": run.seed, "recording": run.recording_id or ""}
    return reverse("project-products", args=[run.project_id], query=batch)


def _filtered(request: HttpRequest) -> RunFilter:
    asked = request.GET.copy()
    asked.setdefault("trial", "false")
    return RunFilter(asked, within_projects_of(request.user, listed_runs()))


def _listing(request: HttpRequest) -> dict[str, Any]:
    found = _filtered(request)
    # Paged by id alone, so that a far page does not join every row before it.
    page = Paginator(found.qs.values_list("pk", flat=True), PAGE_SIZE).get_page(request.GET.get("page"))
    return {
        "runs": listed_runs().filter(pk__in=list(page)),
        "page_obj": page,
        "errors": found.errors,
        "is_filtered": any(request.GET.get(name) for name in found.filters),
    }
