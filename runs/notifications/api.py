"""The inbox, preferences, destinations and deliveries in the REST API."""

from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from runs.notifications import destinations, telling
from runs.notifications.models import Delivery, Destination, InboxEntry, Kind, Notification, Preference
from workflows import members
from workflows.models import Project, Role
from workflows.web.api import ProjectViewSet
from workflows.web.filters import IdFilter


def kinds_field() -> serializers.ListField:
    return serializers.ListField(child=serializers.ChoiceField(Kind.choices), max_length=len(Kind), required=False)


class NotificationSerializer(serializers.ModelSerializer[Notification]):
    class Meta:
        model = Notification
        fields = ["kind", "project", "run", "title", "about", "body", "path", "created_at"]


class InboxEntrySerializer(serializers.ModelSerializer[InboxEntry]):
    notification = NotificationSerializer(read_only=True)

    class Meta:
        model = InboxEntry
        fields = ["id", "is_read", "notification"]


class ReadingSerializer(serializers.Serializer[Any]):
    up_to = serializers.IntegerField(min_value=0, max_value=2**62, help_text="The id of the newest entry to mark.")


class PreferenceSerializer(serializers.ModelSerializer[Preference]):
    inbox_kinds = kinds_field()
    email_kinds = kinds_field()

    class Meta:
        model = Preference
        fields = ["address", "inbox_kinds", "email_kinds"]


class DestinationSerializer(serializers.ModelSerializer[Destination]):
    url = serializers.CharField(write_only=True, max_length=destinations.MAX_URL, help_text="Never given back.")
    kinds = kinds_field()
    allow_private = serializers.BooleanField(required=False, help_text="Only an administrator may set it.")

    class Meta:
        model = Destination
        fields = ["id", "project", "name", "service", "url", "kinds", "allow_private", "created_at"]
        read_only_fields = ["project", "service"]


class NewDestinationSerializer(DestinationSerializer):
    project = serializers.IntegerField(source="project_id")


class DeliverySerializer(serializers.ModelSerializer[Delivery]):
    notification = NotificationSerializer(read_only=True)

    class Meta:
        model = Delivery
        fields = ["id", "destination", "state", "attempts", "due_at", "ended_at", "error", "notification"]


class InboxFilter(filters.FilterSet):
    project = IdFilter("notification__project_id")
    kind = filters.ChoiceFilter("notification__kind", choices=Kind.choices)
    is_read = filters.BooleanFilter()


class DestinationFilter(filters.FilterSet):
    project = IdFilter("project_id")


class DeliveryFilter(filters.FilterSet):
    destination = IdFilter("destination_id")
    state = filters.ChoiceFilter(choices=Delivery.State.choices)


@extend_schema_view(
    list=extend_schema(summary="List your notifications"),
    partial_update=extend_schema(summary="Mark a notification as read or unread"),
)
class Inbox(mixins.ListModelMixin, mixins.UpdateModelMixin, viewsets.GenericViewSet[InboxEntry]):
    queryset = InboxEntry.objects.none()
    serializer_class = InboxEntrySerializer
    filterset_class = InboxFilter
    lookup_value_regex = ProjectViewSet.lookup_value_regex
    http_method_names = ["get", "post", "patch", "head", "options"]

    def get_queryset(self) -> QuerySet[InboxEntry]:
        return telling.inbox_of(self.request.user).select_related("notification")

    @extend_schema(summary="Mark your notifications as read", request=ReadingSerializer, responses={204: None})
    @action(["post"], detail=False)
    def read(self, request: Request) -> Response:
        given = ReadingSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        telling.mark_read(user=request.user, **given.validated_data)
        return Response(status=204)

    @extend_schema(summary="Read your notification settings", responses=PreferenceSerializer)
    @action(["get"], detail=False)
    def preferences(self, request: Request) -> Response:
        return Response(PreferenceSerializer(telling.preference_of(request.user)).data)

    @extend_schema(
        summary="Change your notification settings", request=PreferenceSerializer, responses=PreferenceSerializer
    )
    @preferences.mapping.patch
    def change_preferences(self, request: Request) -> Response:
        given = PreferenceSerializer(data=request.data, partial=True)
        given.is_valid(raise_exception=True)
        return Response(PreferenceSerializer(telling.set_preference(user=request.user, **given.validated_data)).data)

    @extend_schema(summary="Send yourself a test e-mail", request=None, responses={202: DeliverySerializer})
    @action(["post"], detail=False)
    def test(self, request: Request) -> Response:
        return Response(DeliverySerializer(telling.send_test_email(user=request.user)).data, 202)


@extend_schema_view(
    list=extend_schema(summary="List the destinations of projects that you own"),
    retrieve=extend_schema(summary="Read a destination"),
    destroy=extend_schema(summary="Remove a destination"),
)
class Destinations(mixins.ListModelMixin, mixins.RetrieveModelMixin, mixins.DestroyModelMixin, ProjectViewSet):
    queryset = Destination.objects.select_related("private_by")
    serializer_class = DestinationSerializer
    filterset_class = DestinationFilter
    role_to_write = Role.OWNER

    def get_queryset(self) -> QuerySet[Any]:
        return members.for_owner(super().get_queryset(), self.request.user)

    @extend_schema(summary="Add a destination", request=NewDestinationSerializer)
    def create(self, request: Request) -> Response:
        given = NewDestinationSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        project = get_object_or_404(Project.objects.visible_to(request.user), pk=given.validated_data.pop("project_id"))
        saved = destinations.save_destination(Destination(project=project), by=request.user, **given.validated_data)
        return Response(DestinationSerializer(saved).data, 201)

    @extend_schema(summary="Change a destination")
    def partial_update(self, request: Request, pk: str) -> Response:
        destination, given = self.get_object(), DestinationSerializer(data=request.data, partial=True)
        given.is_valid(raise_exception=True)
        saved = destinations.save_destination(destination, by=request.user, **given.validated_data)
        return Response(DestinationSerializer(saved).data)

    @extend_schema(summary="Send a test to a destination", request=None, responses={202: DeliverySerializer})
    @action(["post"], detail=True)
    def test(self, request: Request, pk: str) -> Response:
        return Response(DeliverySerializer(telling.send_test_to(self.get_object())).data, 202)

    def perform_destroy(self, instance: Destination) -> None:
        destinations.delete_destination(instance, by=self.request.user)


@extend_schema_view(
    list=extend_schema(summary="List your e-mails, and deliveries to the destinations of projects that you own"),
    retrieve=extend_schema(summary="Read a delivery"),
)
class Deliveries(viewsets.ReadOnlyModelViewSet[Delivery]):
    queryset = Delivery.objects.none()
    serializer_class = DeliverySerializer
    filterset_class = DeliveryFilter
    lookup_value_regex = ProjectViewSet.lookup_value_regex

    def get_queryset(self) -> QuerySet[Delivery]:
        owned = members.for_owner(Destination.objects.all(), self.request.user)
        visible = telling.emails_to(self.request.user) | Delivery.objects.filter(destination__in=owned)
        return visible.select_related("notification")
