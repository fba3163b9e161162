"""Studies in the REST API. The pages' buttons call these routes."""

from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django_filters import rest_framework as filters
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from runs.crowd import control, privacy
from runs.crowd.models import Order, Participant, Study
from runs.crowd.web import people
from runs.crowd.web import serializers as s
from runs.crowd.web.exports import answer_table, participant_table
from runs.crowd.web.figures import figures_of
from runs.models import Source
from runs.web.downloads import download_rows
from workflows.access import require_role
from workflows.errors import Refusal
from workflows.models import Role
from workflows.web.api import ProjectViewSet, checked
from workflows.web.filters import IdFilter

ORDER = r"orders/(?P<order_id>[0-9]{1,18})"
PERSON = r"participants/(?P<participant_id>[0-9]{1,18})"
FILE: dict[str, Any] = {"parameters": [s.StudyFileQuery], "responses": {(200, "*/*"): OpenApiTypes.BINARY}}
DONE: dict[str, Any] = {"responses": {204: None}}
UNFILTERED: dict[str, Any] = {"filter_backends": ()}


class StudyFilter(filters.FilterSet):
    project = IdFilter("workflow__project_id")
    workflow = IdFilter("workflow_id")
    source = filters.ChoiceFilter(choices=Source.choices, lookup_expr="startswith")


class StudyRoutes(ProjectViewSet):
    queryset = Study.objects.select_related("workflow").prefetch_related("jobs").order_by("-pk")
    serializer_class = s.StudySerializer
    project_field = "workflow__project_id"

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        return super().perform_content_negotiation(request, force=True)  # a download need not accept JSON

    def live_study(self) -> Study:
        study: Study = self.get_object()
        if study.source != Source.LIVE:
            raise Refusal("A rehearsal follows from its seed, so it cannot be steered. Change the block and run again.")
        return study

    def paged(self, rows: Any, serializer: Any, **context: Any) -> Response:
        return self.get_paginated_response(serializer(self.paginate_queryset(rows), many=True, context=context).data)

    def file(self, rows: Any, columns: list[str], subject: str) -> HttpResponseBase:
        format = checked(s.StudyFileQuery, self.request.query_params)["format"]
        return download_rows(rows, columns, name=f"study {self.kwargs['pk']} {subject}", format=format)


@extend_schema_view(list=extend_schema(summary="List studies"), retrieve=extend_schema(summary="Read a study"))
class Studies(mixins.ListModelMixin, mixins.RetrieveModelMixin, StudyRoutes):
    filterset_class = StudyFilter

    @extend_schema(summary="See how a study is going", responses=s.FiguresSerializer)
    @action(["get"], detail=True)
    def figures(self, request: Request, pk: str) -> Response:
        return Response(s.FiguresSerializer(figures_of(self.get_object())).data)

    @extend_schema(summary="Hand out no more pages", request=None, **DONE)
    @action(["post"], detail=True)
    def pause(self, request: Request, pk: str) -> Response:
        control.pause(self.live_study(), paused=True)
        return Response(status=204)

    @extend_schema(summary="Hand out pages again", request=None, **DONE)
    @action(["post"], detail=True)
    def resume(self, request: Request, pk: str) -> Response:
        control.pause(self.live_study(), paused=False)
        return Response(status=204)

    @extend_schema(summary="Take more votes for each item", request=s.VotesSerializer, **DONE)
    @action(["post"], detail=True, url_path=f"{ORDER}/extend")
    def extend(self, request: Request, pk: str, order_id: int) -> Response:
        control.extend(self._order(order_id), **checked(s.VotesSerializer, request.data))
        return Response(status=204)

    @extend_schema(summary="Change the cap for each participant", request=s.CapSerializer, **DONE)
    @action(["post"], detail=True, url_path=f"{ORDER}/cap")
    def cap(self, request: Request, pk: str, order_id: int) -> Response:
        control.set_cap(self._order(order_id).job, **checked(s.CapSerializer, request.data))
        return Response(status=204)

    @extend_schema(summary="Close early, and go on with the answers that there are", request=None, **DONE)
    @action(["post"], detail=True, url_path=f"{ORDER}/close")
    def close(self, request: Request, pk: str, order_id: int) -> Response:
        control.close_early(self._order(order_id))
        return Response(status=204)

    @extend_schema(summary="List answers", parameters=[s.AnswersQuery], responses=s.AnswerSerializer(many=True))
    @action(["get"], detail=True, **UNFILTERED)
    def answers(self, request: Request, pk: str) -> Response:
        found = people.answers(self.get_object(), **checked(s.AnswersQuery, request.query_params))
        return self.paged(found, s.AnswerSerializer)

    @extend_schema(summary="Download every answer, with its status", **FILE)
    @action(["get"], detail=True, url_path="answers/download")
    def download_answers(self, request: Request, pk: str) -> HttpResponseBase:
        return self.file(*answer_table(self.get_object()), "answers")

    def _order(self, order_id: int) -> Order:
        return get_object_or_404(Order, job__study=self.live_study(), pk=order_id)


class Participants(StudyRoutes):
    filter_backends = ()

    @extend_schema(
        summary="List participants", parameters=[s.ParticipantsQuery], responses=s.ParticipantSerializer(many=True)
    )
    @action(["get"], detail=True)
    def participants(self, request: Request, pk: str) -> Response:
        study = self.get_object()
        found = people.participants(study, **checked(s.ParticipantsQuery, request.query_params))
        return self.paged(found, s.ParticipantSerializer, labels=people.condition_labels(study))

    @extend_schema(
        summary="Download participants", parameters=[s.ParticipantsQuery, s.StudyFileQuery], responses=FILE["responses"]
    )
    @action(["get"], detail=True, url_path="participants/download")
    def download_participants(self, request: Request, pk: str) -> HttpResponseBase:
        study = self.get_object()
        found = people.participants(study, **checked(s.ParticipantsQuery, request.query_params))
        shown = s.ParticipantSerializer(context={"labels": people.condition_labels(study)})
        return self.file(*participant_table(list(map(shown.to_representation, found)), shown.fields), "participants")

    @extend_schema(summary="Read a participant", operation_id="studies_participant", responses=s.ParticipantSerializer)
    @action(["get"], detail=True, url_path=PERSON)
    def participant(self, request: Request, pk: str, participant_id: int) -> Response:
        study = self.get_object()
        person = get_object_or_404(people.participants(study), participant=participant_id)
        return Response(s.ParticipantSerializer(person, context={"labels": people.condition_labels(study)}).data)

    @extend_schema(summary="Leave a participant's answers out", request=s.ExclusionSerializer, **DONE)
    @action(["post"], detail=True, url_path=f"{PERSON}/exclude")
    def exclude(self, request: Request, pk: str, participant_id: int) -> Response:
        control.exclude(*self._person(participant_id), **checked(s.ExclusionSerializer, request.data))
        return Response(status=204)

    @extend_schema(summary="Count a participant's answers again", request=None, **DONE)
    @action(["post"], detail=True, url_path=f"{PERSON}/reinstate")
    def reinstate(self, request: Request, pk: str, participant_id: int) -> Response:
        control.reinstate(*self._person(participant_id))
        return Response(status=204)

    @extend_schema(summary="Block a participant from all the project's studies", request=None, **DONE)
    @action(["post"], detail=True, url_path=f"{PERSON}/block")
    def block(self, request: Request, pk: str, participant_id: int) -> Response:
        control.block(self._person(participant_id)[1], blocked=True)
        return Response(status=204)

    @extend_schema(summary="Unblock a participant", request=None, **DONE)
    @action(["post"], detail=True, url_path=f"{PERSON}/unblock")
    def unblock(self, request: Request, pk: str, participant_id: int) -> Response:
        control.block(self._person(participant_id)[1], blocked=False)
        return Response(status=204)

    @extend_schema(summary="Erase a participant", request=s.ErasureSerializer, responses=s.ErasureSerializer)
    @action(["post"], detail=True, url_path=f"{PERSON}/erase", role_to_write=Role.OWNER)
    def erase(self, request: Request, pk: str, participant_id: int) -> Response:
        """For owners. Their answers in all the project's studies go for good, with every output made from them."""
        _, participant = self._person(participant_id)
        if checked(s.ErasureSerializer, request.data)["confirm"] != participant.name:
            raise Refusal(f"Nothing was erased. To confirm, give their pseudonym: {participant.name}")
        return Response({"outputs_erased": privacy.erase_participant(participant)})

    def _person(self, participant_id: int) -> tuple[Study, Participant]:
        study = self.live_study()
        return study, get_object_or_404(Participant, participations__study=study, pk=participant_id)


class PersonalLinks(StudyRoutes):
    """For editors, also to read: whoever has a link can answer as that person."""

    filter_backends = ()

    @extend_schema(summary="List personal links", responses=s.PersonalLinkSerializer(many=True))
    @action(["get"], detail=True, url_path="personal-links")
    def links(self, request: Request, pk: str) -> Response:
        links, context = self._links()
        return self.paged(links, s.PersonalLinkSerializer, **context)

    @extend_schema(
        summary="Make personal links",
        request=s.LinkCountSerializer,
        responses={201: s.PersonalLinkSerializer(many=True)},
    )
    @action(["post"], detail=True, url_path="personal-links/make", pagination_class=None)
    def make_links(self, request: Request, pk: str) -> Response:
        study = self.live_study()
        made = control.make_personal_links(study.workflow.project, **checked(s.LinkCountSerializer, request.data))
        return Response(
            s.PersonalLinkSerializer(made, many=True, context={"link": s.full_link(study, request)}).data, 201
        )

    @extend_schema(summary="Download personal links", **FILE)
    @action(["get"], detail=True, url_path="personal-links/download")
    def download_links(self, request: Request, pk: str) -> HttpResponseBase:
        links, context = self._links()
        shown = s.PersonalLinkSerializer(context=context)
        return self.file(map(shown.to_representation, links), list(shown.fields), "personal links")

    def _links(self) -> tuple[QuerySet[Any], dict[str, Any]]:
        study = self.live_study()
        project = study.workflow.project
        require_role(project.pk, self.request.user, Role.EDITOR)
        begun = project.participants.filter(source=Source.LIVE, name=OuterRef("pseudonym"), participations__study=study)
        links = project.personal_links.annotate(has_begun=Exists(begun)).order_by("pk")
        return links, {"link": s.full_link(study, self.request)}
