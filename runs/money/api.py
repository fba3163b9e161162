"""Quotes, budgets and the ledger in the REST API."""

from typing import Any

from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.pagination import CursorPagination
from rest_framework.request import Request
from rest_framework.response import Response

from runs.models import Run
from runs.money import serializers as s
from runs.money import services, standing
from runs.web.downloads import download_rows
from runs.web.recovery import RunOrBlockSerializer
from runs.web.serializers import QuoteSerializer, StartRunSerializer
from runs.web.starting import quote_requested_run
from workflows.models import Project, Role
from workflows.web.api import ProjectViewSet, checked


class NewestFirst(CursorPagination):
    """By cursor, since counting or skipping a million entries would read them all."""

    ordering: Any = "-id"
    page_size, page_size_query_param, max_page_size = 100, "limit", 1000


class ByParticipant(NewestFirst):
    ordering = ("participant", "currency")


@extend_schema(tags=["money"])
class Quotes(ProjectViewSet):
    pagination_class = None
    filter_backends = ()

    @extend_schema(request=StartRunSerializer, responses=QuoteSerializer)
    def create(self, request: Request) -> Response:
        """Say what a run would reuse, buy and cost. It takes what starting a run takes, and starts nothing."""
        return Response(quote_requested_run(request.user, checked(StartRunSerializer, request.data)).as_data())


@extend_schema(tags=["money"])
class RunMoney(ProjectViewSet):
    queryset = Run.objects.all()
    serializer_class = s.RunMoneySerializer
    filter_backends = ()

    @action(detail=True)
    def money(self, request: Request, pk: str) -> Response:
        """A run's budget, what it has reserved and spent, and which blocks wait for more."""
        return Response(standing.run_standing(self.get_object()))

    @extend_schema(request=s.BudgetSerializer)
    @action(["put"], detail=True)
    def budget(self, request: Request, pk: str) -> Response:
        """Set the most that a run may spend in all. Blocks that now have room go on."""
        run = self.get_object()
        services.set_run_budget(run, checked(s.BudgetSerializer, request.data)["budget"], by=request.user)
        return Response(standing.run_standing(run))

    @extend_schema(request=RunOrBlockSerializer)
    @action(["post"], detail=True)
    def finish(self, request: Request, pk: str) -> Response:
        """Let blocks that wait for money go on with what they have. 409 where none waits."""
        run = self.get_object()
        services.finish_with_what_there_is(run, checked(RunOrBlockSerializer, request.data)["label"], by=request.user)
        return Response(standing.run_standing(run))


@extend_schema(tags=["money"])
class ProjectMoney(ProjectViewSet):
    queryset = Project.objects.all()
    serializer_class = s.MoneySerializer
    project_field = "pk"
    role_to_write = Role.OWNER
    filter_backends = ()
    pagination_class = NewestFirst

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        # A download's `format` names the file's, which is no renderer's.
        return super().perform_content_negotiation(request, force=force or self.action == "download")

    @action(detail=True)
    def money(self, request: Request, pk: str) -> Response:
        """A project's budget, what its runs have reserved and spent, and which blocks wait for more."""
        return Response(standing.project_standing(self.get_object().pk))

    @extend_schema(request=s.BudgetSerializer)
    @action(["put"], detail=True)
    def budget(self, request: Request, pk: str) -> Response:
        """Set the most that a project may ever spend. Empty text removes the limit. For owners."""
        project = self.get_object()
        services.set_project_budget(project, checked(s.BudgetSerializer, request.data)["budget"], by=request.user)
        return Response(standing.project_standing(project.pk))

    @extend_schema(responses=s.RunAccountSerializer(many=True))
    @action(detail=True, url_path="money/runs")
    def runs(self, request: Request, pk: str) -> Response:
        """Spending by run, the newest first."""
        return self._page(standing.run_accounts(self.get_object().pk), s.RunAccountSerializer)

    @extend_schema(parameters=[s.RunQuery], responses=s.ReservationSerializer(many=True))
    @action(detail=True, url_path="money/reservations")
    def reservations(self, request: Request, pk: str) -> Response:
        """Spending by block, the newest first."""
        found = standing.reservations(self.get_object().pk, **checked(s.RunQuery, request.query_params))
        return self._page(found, s.ReservationSerializer)

    @extend_schema(request=None, responses=s.ReservationSerializer)
    @action(["post"], detail=True, url_path=r"money/reservations/(?P<reservation_id>[0-9]{1,18})/release")
    def release(self, request: Request, pk: str, reservation_id: int) -> Response:
        """Give back what an ended run still holds, once you know that nothing more is owed. For owners."""
        reservation = get_object_or_404(standing.reservations(self.get_object().pk), pk=reservation_id)
        services.release_by_hand(reservation, by=request.user)
        reservation.refresh_from_db()
        return Response(s.ReservationSerializer(reservation).data)

    @extend_schema(request=s.AdjustmentSerializer, responses={201: s.LedgerEntrySerializer})
    @action(["post"], detail=True, url_path=r"money/reservations/(?P<reservation_id>[0-9]{1,18})/adjust")
    def adjust(self, request: Request, pk: str, reservation_id: int) -> Response:
        """Book a charge or a refund that happened outside CrowdHub. For owners."""
        reservation = get_object_or_404(standing.reservations(self.get_object().pk), pk=reservation_id)
        asked = checked(s.AdjustmentSerializer, request.data)
        entry = services.adjust(reservation, asked.pop("amount"), **asked, by=request.user)
        return Response(s.LedgerEntrySerializer(entry).data, status=201)

    @extend_schema(parameters=[s.RunQuery], responses=s.ParticipantSpendingSerializer(many=True))
    @action(detail=True, url_path="money/participants", pagination_class=ByParticipant)
    def participants(self, request: Request, pk: str) -> Response:
        """Spending by participant, in the order of their pseudonyms."""
        found = standing.entries(self.get_object().pk, **checked(s.RunQuery, request.query_params))
        return self._page(standing.by_participant(found), s.ParticipantSpendingSerializer)

    @extend_schema(parameters=[s.LedgerQuery], responses=s.LedgerEntrySerializer(many=True))
    @action(detail=True)
    def ledger(self, request: Request, pk: str) -> Response:
        """The ledger's entries, the newest first."""
        found = standing.entries(self.get_object().pk, **checked(s.LedgerQuery, request.query_params))
        return self._page(found, s.LedgerEntrySerializer)

    @extend_schema(parameters=[s.LedgerFileQuery], responses={(200, "*/*"): OpenApiTypes.BINARY})
    @action(detail=True, url_path="ledger/download")
    def download(self, request: Request, pk: str) -> StreamingHttpResponse:
        """The ledger as CSV, Excel or JSON, the oldest entry first."""
        project, asked = self.get_object(), checked(s.LedgerFileQuery, request.query_params)
        format = asked.pop("format")
        rows = standing.export_rows(standing.entries(project.pk, **asked))
        return download_rows(rows, standing.EXPORT_COLUMNS, name=f"ledger {project.name}", format=format)

    def _page(self, rows: Any, shape: Any) -> Response:
        return self.get_paginated_response(shape(self.paginate_queryset(rows), many=True).data)
