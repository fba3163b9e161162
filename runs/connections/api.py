"""Connections in the REST API. No route gives a secret back."""

from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from runs.connections import services
from runs.connections.models import Connection
from workflows.models import Project
from workflows.web.api import ProjectViewSet, checked
from workflows.web.filters import IdFilter


class ConnectionSerializer(serializers.ModelSerializer[Connection]):
    url = serializers.CharField(required=False, max_length=services.MAX_URL, help_text="Its kind's, by default.")
    secret = serializers.CharField(
        write_only=True, required=False, allow_blank=True, help_text="Never given back. A new URL needs it again."
    )
    has_secret = serializers.BooleanField(read_only=True)
    settings = serializers.DictField(required=False, help_text="Those of its kind.")
    allow_private = serializers.BooleanField(required=False, default=None, help_text="For administrators only.")
    is_open_to_all = serializers.BooleanField(required=False, default=None, help_text="Also to unapproved projects.")

    class Meta:
        model = Connection
        fields = [
            *("id", "project", "name", "kind", "url", "secret", "has_secret", "settings"),
            *("allow_private", "is_open_to_all", "created_at"),
        ]
        read_only_fields = ["project", "name", "kind"]
        validators: list[Any] = []


class NewConnectionSerializer(ConnectionSerializer):
    project = serializers.IntegerField(source="project_id", default=None, allow_null=True, help_text="None: the site.")
    name = serializers.CharField()
    kind = serializers.CharField(max_length=50, help_text="prolific, openai, sona or http.")


class FindingSerializer(serializers.Serializer[Any]):
    works = serializers.BooleanField()
    finding = serializers.CharField()


class ApprovalSerializer(serializers.Serializer[Any]):
    project = serializers.IntegerField()
    allowed = serializers.BooleanField()


class ConnectionFilter(filters.FilterSet):
    project = IdFilter("project_id")
    kind = filters.CharFilter()


@extend_schema_view(
    list=extend_schema(summary="List your projects' connections, and for an administrator the site's"),
    retrieve=extend_schema(summary="Read a connection"),
)
class Connections(viewsets.ReadOnlyModelViewSet[Connection]):
    queryset = Connection.objects.none()
    serializer_class = ConnectionSerializer
    filterset_class = ConnectionFilter
    lookup_value_regex = ProjectViewSet.lookup_value_regex

    def get_queryset(self) -> QuerySet[Connection]:
        return services.visible_to(self.request.user)

    @extend_schema(summary="Add a connection", request=NewConnectionSerializer, responses={201: ConnectionSerializer})
    def create(self, request: Request) -> Response:
        given = checked(NewConnectionSerializer, request.data)
        project = None if (pk := given.pop("project_id")) is None else self._project(pk)
        added = services.add_connection(project=project, by=request.user, **given)
        return Response(ConnectionSerializer(added).data, 201)

    @extend_schema(summary="Change a connection, or replace its secret")
    def partial_update(self, request: Request, pk: str) -> Response:
        connection, given = self.get_object(), checked(ConnectionSerializer, request.data)
        return Response(ConnectionSerializer(services.change_connection(connection, by=request.user, **given)).data)

    @extend_schema(summary="Remove a connection")
    def destroy(self, request: Request, pk: str) -> Response:
        services.remove_connection(self.get_object(), by=request.user)
        return Response(status=204)

    @extend_schema(summary="Try a connection", request=None, responses=FindingSerializer)
    @action(["post"], detail=True)
    def test(self, request: Request, pk: str) -> Response:
        works, finding = services.try_connection(self.get_object(), by=request.user)
        return Response({"works": works, "finding": finding})

    @extend_schema(summary="Approve a project for site connections", request=ApprovalSerializer, responses={204: None})
    @action(["post"], detail=False)
    def approve(self, request: Request) -> Response:
        given = checked(ApprovalSerializer, request.data)
        services.allow_site_connections(self._project(given["project"]), allowed=given["allowed"], by=request.user)
        return Response(status=204)

    def _project(self, pk: int) -> Project:
        return get_object_or_404(Project.objects.visible_to(self.request.user), pk=pk)
