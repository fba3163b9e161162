"""Tells the audit log who is calling, and records any change or download that no service has described."""

import re
from collections.abc import Callable
from typing import Any

from django.contrib.admindocs.views import simplify_regex
from django.db import connection
from django.http import HttpRequest, HttpResponseBase
from django.utils.http import parse_header_parameters

from workflows import audit
from workflows.models import AuditEntry

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
# Drafts are saved as people type, and the version that comes of one is recorded.
_WRITE = re.compile(r'(?:INSERT INTO|UPDATE|DELETE FROM) "?(?!"|workflows_draft\b)')
_ARGUMENT = re.compile(r"<(?:\w+:)?(\w+)>")
_PRIVATE_ARGUMENT = re.compile("participa|worker|submission|token$|key$")


class AuditMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        writes = Writes()
        caller = audit.Caller(_via(request), lambda: request.user)
        with audit.called_by(caller), connection.execute_wrapper(writes):
            response = self.get_response(request)
            if response.status_code >= 400 or caller.has_recorded or not request.resolver_match:
                return response
            disposition, header = parse_header_parameters(response.get("Content-Disposition", ""))
            if disposition == "attachment" and request.method != "HEAD" and request.user.is_authenticated:
                address = _address(request)
                name = "a file" if "…" in address else f"“{header.get('filename', '')}”"
                audit.record(caller.project_id, "exported", f"Downloaded {name} from {address}")
            elif caller.project_id and writes.happened and request.method not in SAFE_METHODS:
                audit.record(caller.project_id, "changed", f"{request.method} {_address(request)}")
        return response


class Writes:
    happened = False

    def __call__(self, execute: Any, sql: str, *arguments: Any) -> Any:
        self.happened = self.happened or bool(_WRITE.match(sql))
        return execute(sql, *arguments)


def _via(request: HttpRequest) -> str:
    if request.path.startswith("/admin/"):
        return AuditEntry.Via.ADMIN
    # The pages' own scripts use the API too, but with a session.
    return (
        AuditEntry.Via.API if request.headers.get("Authorization", "")[:7].lower() == "bearer " else AuditEntry.Via.PAGE
    )


def _address(request: HttpRequest) -> str:
    """The path, without whatever in it could be a secret or name a participant."""
    match = request.resolver_match
    assert match

    def shown(argument: re.Match[str]) -> str:
        value = str(match.kwargs.get(argument[1], ""))
        return value if value.isdecimal() and not _PRIVATE_ARGUMENT.search(argument[1]) else "…"

    return _ARGUMENT.sub(shown, simplify_regex(match.route))
