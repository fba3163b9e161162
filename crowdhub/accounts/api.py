from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers, viewsets
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response

from crowdhub.accounts.models import ApiToken
from crowdhub.accounts.tokens import create_token, revoke_token
from workflows.web.api import ProjectViewSet


class TokenSerializer(serializers.ModelSerializer[ApiToken]):
    class Meta:
        model = ApiToken
        fields = ["id", "name", "ending", "created_at", "last_used_at"]


class NewTokenSerializer(TokenSerializer):
    token = serializers.CharField(read_only=True, help_text="Given only this once.")

    class Meta(TokenSerializer.Meta):
        fields = [*TokenSerializer.Meta.fields, "token"]


@extend_schema_view(
    list=extend_schema(summary="List your API tokens"), destroy=extend_schema(summary="Revoke an API token")
)
class Tokens(mixins.ListModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet[ApiToken]):
    queryset = ApiToken.objects.all()
    serializer_class = TokenSerializer
    filterset_fields = ["name"]
    lookup_value_regex = ProjectViewSet.lookup_value_regex

    def get_queryset(self) -> QuerySet[ApiToken]:
        return super().get_queryset().filter(user_id=self.request.user.pk or 0)

    def perform_destroy(self, instance: ApiToken) -> None:
        revoke_token(instance)

    @extend_schema(summary="Create an API token", responses={201: NewTokenSerializer})
    def create(self, request: Request, **_: Any) -> Response:
        """Needs a signed-in browser. If a token could make another, revoking a leaked one would not be enough."""
        if request.auth:
            raise PermissionDenied("A token cannot create tokens. Create one on your account page.")
        given = TokenSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        token, key = create_token(user=request.user, **given.validated_data)
        return Response({**TokenSerializer(token).data, "token": key}, 201, headers={"Cache-Control": "no-store"})
