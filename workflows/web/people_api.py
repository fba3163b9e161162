"""Members and invitations in the REST API."""

from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from workflows import members
from workflows.models import Invitation, Membership, Project, Role
from workflows.web.api import ProjectViewSet
from workflows.web.filters import IdFilter
from workflows.web.people import invitation_url

ROLES = {role.name.lower(): role for role in Role}


class RoleField(serializers.ChoiceField):
    def __init__(self, **options: Any) -> None:
        super().__init__(list(ROLES), **options)

    def to_internal_value(self, data: Any) -> Any:
        return ROLES[super().to_internal_value(data)]

    def to_representation(self, value: Any) -> str:
        return Role(value).name.lower()


class MemberSerializer(serializers.ModelSerializer[Membership]):
    username = serializers.CharField(source="user.username", read_only=True)
    role = RoleField()

    class Meta:
        model = Membership
        fields = ["id", "project", "username", "role"]
        read_only_fields = ["project"]


class InvitationSerializer(serializers.ModelSerializer[Invitation]):
    project = serializers.IntegerField(source="project_id")
    role = RoleField()
    days = serializers.IntegerField(
        min_value=1, max_value=members.MAX_DAYS, default=members.DEFAULT_DAYS, write_only=True
    )
    state = serializers.CharField(read_only=True, help_text="open, accepted, revoked or expired.")
    invited_by = serializers.CharField(read_only=True, allow_null=True)
    accepted_by = serializers.CharField(read_only=True, allow_null=True)

    class Meta:
        model = Invitation
        fields = ["id", "project", "role", "note", "days", "state", "expires_at", "invited_by", "accepted_by"]
        read_only_fields = ["expires_at"]


class NewInvitationSerializer(InvitationSerializer):
    url = serializers.URLField(read_only=True, help_text="Given only this once.")

    class Meta(InvitationSerializer.Meta):
        fields = [*InvitationSerializer.Meta.fields, "url"]


class AcceptanceSerializer(serializers.Serializer[Any]):
    url = serializers.CharField(max_length=2000, help_text="The invitation's link.")


class MemberFilter(filters.FilterSet):
    project = IdFilter("project_id")
    role = filters.TypedChoiceFilter(choices=[(name, name) for name in ROLES], coerce=ROLES.get)


class InvitationFilter(MemberFilter):
    state = filters.ChoiceFilter(choices=members.InvitationState.choices)


@extend_schema_view(
    list=extend_schema(summary="List the members of your projects"),
    retrieve=extend_schema(summary="Read a membership"),
    destroy=extend_schema(summary="Remove a member, or leave", description="A project's last owner stays."),
)
class Members(mixins.ListModelMixin, mixins.RetrieveModelMixin, mixins.DestroyModelMixin, ProjectViewSet):
    queryset = Membership.objects.select_related("user").order_by("pk")
    serializer_class = MemberSerializer
    filterset_class = MemberFilter
    role_to_write = Role.VIEWER  # anyone may leave; the services ask for more where they need it

    @extend_schema(summary="Change a member's role")
    def partial_update(self, request: Request, pk: str) -> Response:
        membership, given = self.get_object(), MemberSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        members.change_role(membership=membership, role=given.validated_data["role"], by=request.user)
        return Response(MemberSerializer(membership).data)

    def perform_destroy(self, instance: Membership) -> None:
        members.remove_member(membership=instance, by=self.request.user)


@extend_schema_view(
    list=extend_schema(summary="List the invitations to projects that you own"),
    retrieve=extend_schema(summary="Read an invitation"),
    destroy=extend_schema(summary="Revoke an invitation"),
)
class Invitations(mixins.ListModelMixin, mixins.RetrieveModelMixin, mixins.DestroyModelMixin, ProjectViewSet):
    queryset = Invitation.objects.select_related("invited_by", "accepted_by")
    serializer_class = InvitationSerializer
    filterset_class = InvitationFilter
    role_to_write = Role.OWNER

    def get_queryset(self) -> QuerySet[Any]:
        return members.with_state(members.for_owner(super().get_queryset(), self.request.user))

    @extend_schema(summary="Invite someone by link", responses={201: NewInvitationSerializer})
    def create(self, request: Request) -> Response:
        given = InvitationSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        get_object_or_404(Project.objects.visible_to(request.user), pk=given.validated_data["project_id"])
        invitation, key = members.invite(by=request.user, **given.validated_data)
        data = InvitationSerializer(self.get_queryset().get(pk=invitation.pk)).data
        return Response({**data, "url": invitation_url(request, key)}, 201, headers={"Cache-Control": "no-store"})

    @extend_schema(summary="Accept an invitation", request=AcceptanceSerializer, responses=MemberSerializer)
    @action(["post"], detail=False)
    def accept(self, request: Request) -> Response:
        given = AcceptanceSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        key = given.validated_data["url"].rstrip("/").rpartition("/")[2]
        return Response(MemberSerializer(members.accept_invitation(key=key, user=request.user)).data)

    def perform_destroy(self, instance: Invitation) -> None:
        members.revoke_invitation(invitation=instance, by=self.request.user)
