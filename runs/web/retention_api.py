"""The retention setting, which serves every project."""

from dataclasses import asdict
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import exceptions, serializers, views
from rest_framework.request import Request
from rest_framework.response import Response

from runs import retention
from workflows.web.api import checked


class RetentionChangeSerializer(serializers.Serializer[Any]):
    days = serializers.IntegerField(allow_null=True, help_text="Null keeps everything.")
    dry_run = serializers.BooleanField(default=False, help_text="Only count what it would remove.")


class RetentionSerializer(serializers.Serializer[Any]):
    days = serializers.IntegerField(allow_null=True)
    would_remove = serializers.DictField(
        child=serializers.IntegerField(), required=False, help_text="Of a dry run: runs, outputs and events."
    )


class RetentionView(views.APIView):
    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        if not request.user.is_superuser:
            raise exceptions.PermissionDenied("Retention serves every project, so it takes a superuser.")

    @extend_schema(summary="Show the retention of old runs", tags=["runs"], responses=RetentionSerializer)
    def get(self, request: Request) -> Response:
        return Response({"days": retention.kept_days()})

    @extend_schema(
        summary="Set or try the retention of old runs",
        tags=["runs"],
        request=RetentionChangeSerializer,
        responses=RetentionSerializer,
    )
    def put(self, request: Request) -> Response:
        asked = checked(RetentionChangeSerializer, request.data)
        if not asked["dry_run"]:
            retention.keep_for(asked["days"])
            return self.get(request)
        thinned = retention.Thinned() if asked["days"] is None else retention.thin(asked["days"], dry_run=True)
        return Response({"days": retention.kept_days(), "would_remove": asdict(thinned)})
