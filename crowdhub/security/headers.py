"""The content security policy of every response, and a plain word for a proxy that is not trusted."""

import secrets
from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase

STRICT = {
    "default-src": "'none'",
    "script-src": "'self'",
    "style-src": "'self'",
    "img-src": "'self' data:",  # icons are data: addresses in the style sheet
    "media-src": "'self'",
    "font-src": "'self'",
    "connect-src": "'self'",
    "frame-src": "'self'",
    "form-action": "'self'",
    "base-uri": "'none'",
    "frame-ancestors": "'none'",
}
WEB_MEDIA = {"img-src": "'self' data: https: http:", "media-src": "'self' https: http:"}
# Browsers hold the redirect that answers a form to `form-action`, and a study may end at a recruiter's site.
TASKS = STRICT | WEB_MEDIA | {"form-action": "'self' https: http:"}
UNTRUSTED_PROXY = (
    "This request came through a proxy at {}, which CrowdHub does not trust. "
    "Its administrator can add that address to CROWDHUB_PROXIES."
)


def _header(policy: dict[str, str]) -> str:
    return "; ".join(f"{directive} {sources}" for directive, sources in policy.items())


class HeadersMiddleware:
    """A view that sets a policy of its own keeps it."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        policy = TASKS if request.path.startswith("/tasks/") else STRICT
        if request.path.startswith("/workflows/"):
            # The editor: CodeMirror writes a style tag, and the designer's preview of a task inherits this policy.
            request.style_nonce = nonce = secrets.token_urlsafe(16)  # type: ignore[attr-defined]
            policy = STRICT | WEB_MEDIA | {"style-src": f"'self' 'nonce-{nonce}'"}
        response = _refuse_endless_redirect(request) or self.get_response(request)
        # A 304's headers replace those of the browser's copy, which may have had a stricter policy.
        if response.status_code != 304:
            response.headers.setdefault("Content-Security-Policy", _header(policy))
        return response


def _refuse_endless_redirect(request: HttpRequest) -> HttpResponse | None:
    if settings.SECURE_SSL_REDIRECT and not request.is_secure() and request.headers.get("X-Forwarded-Proto") == "https":
        return HttpResponse(UNTRUSTED_PROXY.format(request.META.get("REMOTE_ADDR")), "text/plain", status=400)
    return None
