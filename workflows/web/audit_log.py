"""The audit log's page, API and export, for a project's owners."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.template.response import TemplateResponse
from django.urls import include, path
from django.utils.http import content_disposition_header
from django_filters import rest_framework as filters
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.routers import SimpleRouter

from workflows import audit, members
from workflows.models import AuditEntry, Project, Role
from workflows.tables import CONTENT_TYPES, write_table
from workflows.web.filters import IdFilter, MomentFilter
from workflows.web.paging import KeysFirstPages
from workflows.web.project_pages import project_page

COLUMNS = ["id", "at", "project", "actor", "actor_id", "via", "kind", "what"]
ROWS_PER_QUERY = 2000


class AuditEntrySerializer(serializers.ModelSerializer[AuditEntry]):
    class Meta:
        model = AuditEntry
        fields = COLUMNS


class AuditFilter(filters.FilterSet):
    project = IdFilter("project_id")
    search = filters.CharFilter("what", "icontains")
    since = MomentFilter("at", "gte")
    until = MomentFilter("at", "lt")

    class Meta:
        model = AuditEntry
        fields = ["kind", "via", "actor"]


@extend_schema_view(list=extend_schema(summary="List the audit log of the projects that you own"))
class AuditLog(mixins.ListModelMixin, viewsets.GenericViewSet[AuditEntry]):
    queryset = AuditEntry.objects.all()
    serializer_class = AuditEntrySerializer
    filterset_class = AuditFilter
    pagination_class = KeysFirstPages

    def get_queryset(self) -> QuerySet[AuditEntry]:
        return members.for_owner(super().get_queryset(), self.request.user)

    @extend_schema(filters=True, responses={(200, "text/csv"): OpenApiTypes.BINARY})
    @action(detail=False, pagination_class=None)
    def download(self, request: Request) -> StreamingHttpResponse:
        """Download the audit log as CSV, newest first."""
        entries = self.filter_queryset(self.get_queryset())
        for project_id in entries.order_by().values_list("project_id", flat=True).distinct():
            audit.record(project_id, "exported", "Downloaded the audit log")
        headers = {"Content-Disposition": content_disposition_header(True, "audit-log.csv")}
        return StreamingHttpResponse(write_table(_rows(entries), COLUMNS, "csv"), CONTENT_TYPES["csv"], headers=headers)


def _rows(entries: QuerySet[AuditEntry]) -> Any:
    rest = entries
    while rows := list(rest.values(*COLUMNS)[:ROWS_PER_QUERY]):
        yield from ({**row, "at": row["at"].isoformat()} for row in rows)
        rest = entries.filter(pk__lt=rows[-1]["id"])


@project_page(read=Role.OWNER, write=Role.OWNER)
def audit_log(request: HttpRequest, project: Project) -> HttpResponse:
    entries = AuditFilter(request.GET, AuditEntry.objects.filter(project=project)).qs
    context = {
        "page_obj": Paginator(entries, 100).get_page(request.GET.get("page")),
        "kinds": [choice for choice in AuditEntry.Kind.choices if choice[0] != AuditEntry.Kind.ACCOUNT],
    }
    return TemplateResponse(request, "projects/audit_log.html", context)


router = SimpleRouter()
router.register("audit-log", AuditLog)

urlpatterns = [
    path("projects/<int:project_id>/audit-log/", audit_log, name="audit-log"),
    path("api/", include(router.urls)),
]
