"""The platform's ids of a study's people, for its project's owners, who need them to pay. Nothing else gives them."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import Case, Exists, F, OuterRef, QuerySet, Subquery, Sum, When
from django.db.models.functions import Coalesce
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from runs.crowd.models import Enrolment, Participation, Recruit, Study
from runs.crowd.recruiting import settling
from runs.crowd.web.api import DONE, FILE, StudyRoutes
from runs.crowd.web.pages import PAGE_SIZE, open_study, study_page
from runs.crowd.web.serializers import UnixTime
from workflows.access import require_role
from workflows.models import Role

RECRUIT = r"recruits/(?P<recruit_id>[0-9]{1,18})"


class RecruitSerializer(serializers.ModelSerializer[Recruit]):
    worker = serializers.CharField(source="participant.name", help_text="Their pseudonym in outputs.")
    details = serializers.DictField(child=serializers.CharField(), help_text="What else their link carried.")
    outcome = serializers.CharField(help_text="completed, screened_out, no_consent, full or closed; else empty.")
    ended_at = UnixTime(allow_null=True)
    items_answered = serializers.IntegerField(help_text="With hidden gold.")
    is_excluded = serializers.BooleanField()
    code = serializers.CharField(help_text="Their completion code in CrowdHub.")

    class Meta:
        model = Recruit
        fields = [
            *("id", "external_id", "worker", "details", "outcome", "ended_at"),
            *("items_answered", "is_excluded", "code", "credit", "error"),
        ]


def recruits_of(study: Study, user: Any) -> QuerySet[Recruit]:
    """Those whose credit needs a decision come first."""
    require_role(study.workflow.project_id, user, Role.OWNER)
    enrolments = Enrolment.objects.filter(job__study=study, participant=OuterRef("participant"))
    answered = enrolments.values("participant").annotate(total=Sum(F("answers") + F("gold_seen"))).values("total")
    entries = Participation.objects.filter(study=study, participant=OuterRef("participant"))
    return (
        study.recruits.select_related("participant")
        .annotate(
            items_answered=Coalesce(Subquery(answered), 0),
            is_excluded=Exists(enrolments.exclude(excluded_for="")),
            code=Subquery(entries.values("code")),
        )
        .order_by(Case(When(credit__in=settling.NEEDS_PERSON, then=0), default=1), "pk")
    )


@require_safe
def recruit_list(request: HttpRequest, study_id: int, live: bool = False) -> HttpResponse:
    study, context = open_study(request, study_id)
    page = Paginator(recruits_of(study, request.user), PAGE_SIZE).get_page(request.GET.get("page"))
    context |= {"page_obj": page, "takes_credit": context["platform"] and context["platform"].overrides("settle")}
    return study_page(request, "recruits", context, live)


class Recruits(StudyRoutes):
    """For owners, also to read."""

    filter_backends = ()
    role_to_write = Role.OWNER

    @extend_schema(summary="List people by their platform's ids", responses=RecruitSerializer(many=True))
    @action(["get"], detail=True)
    def recruits(self, request: Request, pk: str) -> Response:
        return self.paged(recruits_of(self.get_object(), request.user), RecruitSerializer)

    @extend_schema(summary="Download people's platform ids, to pay them", **FILE)
    @action(["get"], detail=True, url_path="recruits/download")
    def download_recruits(self, request: Request, pk: str) -> HttpResponseBase:
        shown = RecruitSerializer()
        rows = list(map(shown.to_representation, recruits_of(self.get_object(), request.user)))
        for row in rows:
            row.update({f"link_{name}": value for name, value in row.pop("details").items()})
        own = [name for name in map(str, shown.fields) if name not in ("id", "details")]
        columns = own + sorted({str(name) for row in rows for name in row if name.startswith("link_")})
        return self.file([{name: row.get(name) for name in columns} for row in rows], columns, "recruits")

    @extend_schema(summary="Ask the platform for somebody's credit", request=None, **DONE)
    @action(["post"], detail=True, url_path=f"{RECRUIT}/grant")
    def grant(self, request: Request, pk: str, recruit_id: int) -> Response:
        settling.decide(get_object_or_404(self.get_object().recruits, pk=recruit_id), send=True)
        return Response(status=204)

    @extend_schema(summary="Note that somebody's credit was settled on the platform", request=None, **DONE)
    @action(["post"], detail=True, url_path=f"{RECRUIT}/settled")
    def settled(self, request: Request, pk: str, recruit_id: int) -> Response:
        settling.decide(get_object_or_404(self.get_object().recruits, pk=recruit_id), send=False)
        return Response(status=204)
