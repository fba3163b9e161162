"""Gives each request an id, a log line and a place in the metrics. Its route stands for its secret path."""

import logging
import re
import secrets
import time
from collections.abc import Callable
from functools import cache
from typing import Any

from django.conf import settings
from django.contrib.admindocs.views import simplify_regex
from django.http import HttpRequest, HttpResponseBase

from crowdhub.telemetry import traffic
from runs.log_context import about

logger = logging.getLogger("crowdhub.requests")

AREAS = {
    "tasks": "tasks",
    "task-media": "tasks",
    "api": "api",
    "admin": "admin",
    "static": "static",
    "healthz": "checks",
    "metrics": "checks",
}
QUIET_AREAS = ("static", "checks")
METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
_PROXYS_ID = re.compile(r"[0-9a-f-]{32,36}")
_RUN = re.compile(r"(?:/api)?/runs/([0-9]{1,18})/")
_pattern_of = cache(simplify_regex)


def area_of(path: str) -> str:
    return AREAS.get(path[1:].partition("/")[0], "pages")


def note_refusal(area: str, status: int, reason: str) -> None:
    """For what is turned away before it reaches Django."""
    logger.info("Request refused: %s", reason, extra={"fields": {"area": area, "status": status}})
    if settings.METRICS_TOKEN:
        traffic.count(area, status)


class TelemetryMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        began, given = time.monotonic(), request.META.get("HTTP_X_REQUEST_ID", "")
        request_id = given if _PROXYS_ID.fullmatch(given) else secrets.token_hex(16)
        area = area_of(request.path)
        with about(request=request_id, route="(none)") as fields:
            request.log_fields = fields  # type: ignore[attr-defined]
            if run := _RUN.match(request.path):
                fields["run"] = int(run[1])
            response = self.get_response(request)
            seconds, status = time.monotonic() - began, response.status_code
            if logger.isEnabledFor(logging.INFO) and (area not in QUIET_AREAS or status >= 400):
                method = request.method if request.method in METHODS else "other"
                outcome = {"method": method, "status": status, "seconds": round(seconds, 4)}
                logger.info("Request answered", extra={"fields": outcome})
        if settings.METRICS_TOKEN:
            traffic.count(area, status, seconds)
        response["X-Request-ID"] = request_id
        return response

    def process_view(self, request: Any, *_: object) -> None:
        request.log_fields["route"] = _pattern_of(request.resolver_match.route)
