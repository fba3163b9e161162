"""A project's Studies tab, and a study's pages. Each of those has a live part, which is also served by itself."""

from typing import Any
from urllib.parse import urlsplit

from django.core.paginator import Paginator
from django.db.models import Count, Exists, OuterRef, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.template.response import TemplateResponse

from runs.crowd.models import Order, Study
from runs.crowd.platforms.base import Platform
from runs.crowd.platforms.registry import platforms
from runs.crowd.recruiting import settling
from runs.crowd.web import people
from runs.crowd.web import serializers as s
from runs.crowd.web.figures import TIMED_PAGES, Door, figures_of
from runs.crowd.web.people import Standing
from runs.models import Source
from workflows.access import require_role
from workflows.models import Project, Role
from workflows.values import as_text
from workflows.web.project_pages import project_page

PAGE_SIZE = 50
FUNNEL = {"began": "Began", "admitted": "Admitted", "worked": "Sent a page of work", "given_code": "Given their code"}
DOOR_BADGES = {
    Door.OPEN: ("Open", "success"),
    Door.PAUSED: ("Paused", "warning"),
    Door.OUTSIDE_WINDOW: ("Outside its window", "warning"),
    Door.UNPUBLISHED: ("Not open yet", "warning"),
    Door.FULL: ("Full", "info"),
    Door.CLOSED: ("Closed", "neutral"),
}


@project_page()
def study_list(request: HttpRequest, project: Project) -> HttpResponse:
    studies = Study.objects.filter(workflow__project=project).annotate(
        is_open=Exists(Order.objects.filter(job__study=OuterRef("pk"), is_open=True))
    )
    if (source := request.GET.get("source", "")) in Source.values:
        studies = studies.filter(source__startswith=source)
    ordered = studies.select_related("workflow").prefetch_related("jobs").order_by("-is_open", "-run_id", "-pk")
    page = Paginator(ordered, PAGE_SIZE).get_page(request.GET.get("page"))
    listed = Study.objects.filter(pk__in=[study.pk for study in page])
    sizes = dict(listed.values_list("pk").annotate(Count("participations")))
    latest = Order.objects.filter(job__study__in=listed, run__in=[study.run_id for study in page])
    sums = {
        (study_id, run_id): {"done": collected + reused - excluded, "total": total}
        for study_id, run_id, total, collected, reused, excluded in latest.values_list("job__study", "run").annotate(
            Sum("total"), Sum("collected"), Sum("reused"), Sum("excluded")
        )
    }
    rows = [{**_identity(study), "people": sizes[study.pk], **sums.get((study.pk, study.run_id), {})} for study in page]
    context = {"page_obj": page, "rows": rows, "source": source, "sources": Source.choices}
    return TemplateResponse(request, "studies/list.html", context)


def overview(request: HttpRequest, study_id: int, live: bool = False) -> HttpResponse:
    study, context = open_study(request, study_id)
    figures, link = figures_of(study), s.full_link(study, request)
    context |= figures | {
        "link": link,
        "is_loopback": urlsplit(link or "").hostname in ("localhost", "127.0.0.1", "::1"),
        "door_badge": DOOR_BADGES.get(figures["door"]),
        "is_collecting": any(order["is_open"] for order in figures["orders"]),
        "has_several_runs": len({order["run"] for order in figures["orders"]}) > 1,
        "stages": [(label, figures["funnel"][name]) for name, label in FUNNEL.items()],
        "fates": [(each, figures["standings"][each]) for each in Standing if figures["standings"][each]],
        "largest_arm": max((arm["counted"] for arm in figures["balance"]), default=0),
        "timed_pages": TIMED_PAGES,
        "warnings": [*platforms().get(study.platform, Platform).warnings(study), *settling.troubles(study)],
        "entry_link": s.entry_link(study, request),
        "link_count": study.workflow.project.personal_links.count() if context["can_steer"] else 0,
    }
    if context["kind"] == "replayed":  # a recording's workers never begin, so the funnel has none of them
        context["recorded_workers"] = study.jobs.aggregate(n=Count("enrolments__participant", distinct=True))["n"]
    return study_page(request, "overview", context, live)


def participant_list(request: HttpRequest, study_id: int, live: bool = False) -> HttpResponse:
    study, context = open_study(request, study_id)
    asked, labels = s.ParticipantsQuery(data=request.GET), people.condition_labels(study)
    found = (
        people.participants(study, **asked.validated_data) if asked.is_valid() else people.participants(study).none()
    )
    page = Paginator(found, PAGE_SIZE).get_page(request.GET.get("page"))
    rows = [_person(each, labels) for each in page]
    context |= {"page_obj": page, "rows": rows, "labels": list(labels.items()), "standings": Standing.choices}
    return study_page(request, "participants", context, live)


def participant_page(request: HttpRequest, study_id: int, participant_id: int, live: bool = False) -> HttpResponse:
    study, context = open_study(request, study_id)
    found = get_object_or_404(people.participants(study), participant=participant_id)
    person = _person(found, people.condition_labels(study))
    page = Paginator(people.answers(study, participant=participant_id), PAGE_SIZE).get_page(request.GET.get("page"))
    rows = [
        (each, _as_texts(each.unit.shown), _as_texts(each.responses), people.reason_for(each.status, each.excluded_for))
        for each in page
    ]
    context |= {"person": person, "attributes": _as_texts(person["attributes"]), "page_obj": page, "rows": rows}
    return study_page(request, "participant", context, live)


def open_study(request: HttpRequest, study_id: int) -> tuple[Study, dict[str, Any]]:
    studies = Study.objects.select_related("workflow__project").filter(workflow__project__in=Project.objects.all())
    study = get_object_or_404(studies, pk=study_id)
    role = require_role(study.workflow.project_id, request.user)
    can_steer = role >= Role.EDITOR and study.source == Source.LIVE
    context = {
        "project": study.workflow.project,
        "role": role,
        "can_steer": can_steer,
        "platform": platforms().get(study.platform),
        "has_recruits": study.takes_visitors and study.platform != "link",
        "platform_tabs": platforms().get(study.platform, Platform).tabs if study.source == Source.LIVE else (),
        "api": f"/api/studies/{study.pk}/",
    }
    return study, context | _identity(study)


def study_page(request: HttpRequest, name: str, context: dict[str, Any], live: bool) -> HttpResponse:
    template = f"studies/{name}_live.html" if live else f"studies/{name}.html"
    return TemplateResponse(request, template, context | {"tab": name, "live_part": f"studies/{name}_live.html"})


def _identity(study: Study) -> dict[str, Any]:
    seed = study.source.partition(":")[2].partition(":")[0]
    return {"study": study, "name": s.name_of(study), "kind": s.source_of(study), "seed": seed}


def _person(person: Any, labels: dict[str, str]) -> dict[str, Any]:
    shown = s.ParticipantSerializer(person, context={"labels": labels}).data
    return {**shown, "standing": Standing(person.standing), "arrived_at": s.moment(person.arrived_at)}


def _as_texts(cells: dict[str, Any]) -> list[tuple[str, str]]:
    return [(name, as_text(cell)) for name, cell in cells.items()]
