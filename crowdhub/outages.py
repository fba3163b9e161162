"""What a request gets while the database is away or full."""

import logging

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from runs.sql import Outage

logger = logging.getLogger(__name__)


class OutageMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, Outage):
            return None
        logger.warning("%s A request was turned away.", error.explanation)
        detail = f"{error.summary} Try again in a moment."
        if request.path.startswith("/api/"):
            return JsonResponse({"detail": detail}, status=503, headers={"Retry-After": "5"})
        return HttpResponse(render_to_string("503.html", {"detail": detail}), status=503, headers={"Retry-After": "5"})
