"""A run's report on the site and in the REST API."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request

from runs.crowd.report.page import content_policy, file_name, report_html
from runs.models import Run
from workflows.access import within_projects_of
from workflows.web.api import ProjectViewSet


@require_safe
@never_cache
def report_page(request: HttpRequest, run_id: int) -> HttpResponse:
    run = get_object_or_404(within_projects_of(request.user, Run.objects.all()), pk=run_id)
    return _response(report_html(run, is_download=False))


@extend_schema(tags=["runs"])
class Reports(ProjectViewSet):
    queryset = Run.objects.all()
    filter_backends = ()

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """A client may ask for HTML alone, though an error comes as JSON."""
        return super().perform_content_negotiation(request, force=True)

    @extend_schema(responses={(200, "text/html"): OpenApiTypes.STR})
    def report(self, request: Request, pk: int) -> HttpResponse:
        """A run's design, participant flow, pay, results and methods paragraph, as one HTML file."""
        run = self.get_object()
        response = _response(report_html(run))
        response["Content-Disposition"] = f'attachment; filename="{file_name(run)}"'
        return response


def _response(html: str) -> HttpResponse:
    return HttpResponse(html, headers={"Content-Security-Policy": f"{content_policy()}; frame-ancestors 'none'"})


urlpatterns = [
    path("runs/<int:run_id>/report/", report_page, name="run-report"),
    path("api/runs/<int:pk>/report/", Reports.as_view({"get": "report"}), name="run-report-file"),
]
