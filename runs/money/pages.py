"""A project's Money tab."""

import secrets
from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe
from rest_framework.exceptions import APIException
from rest_framework.request import Request

from runs.models import Run
from runs.money import services, standing
from runs.money.api import ByParticipant, NewestFirst
from runs.money.models import BudgetChange, Scope
from runs.money.serializers import AdjustmentSerializer, BudgetSerializer, LedgerQuery
from workflows.errors import Refusal
from workflows.models import Project, Role
from workflows.web.api import checked
from workflows.web.project_pages import project_page

VIEWS = {"runs": "By run", "blocks": "By block", "participants": "By participant", "ledger": "Ledger"}
PAGE_SIZE = 50
CHANGES_SHOWN = 3


@require_safe
@project_page()
def money_page(request: HttpRequest, project: Project) -> HttpResponse:
    view = request.GET.get("view", "runs")
    pages = ByParticipant() if view == "participants" else NewestFirst()
    pages.page_size = PAGE_SIZE
    try:
        asked = {name: value for name, value in checked(LedgerQuery, request.GET).items() if value}
        rows: list[Any] = pages.paginate_queryset(_rows(view, project.pk, asked), Request(request)) or []
    except APIException:
        raise Http404 from None
    run_ids = {row.owner_id if view == "runs" else row.run_id for row in rows if view != "participants"}
    changes = BudgetChange.objects.filter(scope=Scope.PROJECT, owner_id=project.pk).order_by("-pk")
    context = {
        "standing": standing.project_standing(project.pk),
        "changes": changes[:CHANGES_SHOWN],
        "views": VIEWS,
        "view": view,
        "asked": asked,
        "filters": urlencode(asked),
        "rows": rows,
        "states": dict(project.runs.filter(pk__in=run_ids).values_list("pk", "state")),
        "active": set(project.runs.filter(pk__in=run_ids, ended_at=None).values_list("pk", flat=True)),
        "names": dict(standing.reservations(project.pk).filter(run_id__in=run_ids).values_list("run_id", "workflow"))
        | dict(Run.objects.filter(pk__in=run_ids).values_list("pk", "workflow__name")),
        "newer": pages.get_previous_link(),
        "older": pages.get_next_link(),
        "form_key": secrets.token_hex(12),
    }
    return TemplateResponse(request, "money/money.html", context)


@require_POST
@project_page(write=Role.OWNER)
def set_budget(request: HttpRequest, project: Project) -> HttpResponse:
    def act() -> None:
        services.set_project_budget(project, checked(BudgetSerializer, request.POST)["budget"], by=request.user)

    return _then_back(request, project, act, "Saved the project's budget.", view="runs")


@require_POST
@project_page(write=Role.OWNER)
def settle(request: HttpRequest, project: Project, reservation_id: int) -> HttpResponse:
    reservation = get_object_or_404(standing.reservations(project.pk), pk=reservation_id)

    def act() -> None:
        if "release" in request.POST:
            return services.release_by_hand(reservation, by=request.user)
        asked = checked(AdjustmentSerializer, request.POST)
        services.adjust(reservation, asked.pop("amount"), **asked, by=request.user)
        return None

    done = "Released the reservation." if "release" in request.POST else "Booked the adjustment."
    return _then_back(request, project, act, done, view="blocks")


def _rows(view: str, project_id: int, asked: dict[str, Any]) -> Any:
    match view:
        case "runs":
            found = standing.run_accounts(project_id)
            return found.filter(owner_id=asked["run"]) if "run" in asked else found
        case "blocks":
            return standing.reservations(project_id, asked.get("run"))
        case "participants":
            return standing.by_participant(standing.entries(project_id, run=asked.get("run")))
        case "ledger":
            return standing.entries(project_id, **asked)
    raise Http404


def _then_back(
    request: HttpRequest, project: Project, act: Callable[[], None], done: str, *, view: str
) -> HttpResponse:
    try:
        act()
        messages.success(request, done)
    except Refusal as refusal:
        messages.error(request, str(refusal))
    except APIException:
        messages.error(request, "Nothing was changed: a field was empty or too long.")
    return redirect(reverse("money", args=[project.pk], query={"view": view}))
