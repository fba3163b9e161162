"""Browsers send cookies with any site's socket, so a socket must come from one of our own pages."""

from typing import Any
from urllib.parse import urlsplit

from channels.security.websocket import WebsocketDenier
from django.conf import settings
from django.http.request import split_domain_port, validate_host

from crowdhub.telemetry.middleware import note_refusal


class SameOriginOnly:
    """Channels' own check passes any port of an allowed host, where another program may serve pages."""

    def __init__(self, application: Any) -> None:
        self.application = application

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> Any:
        if _is_ours(scope):
            return await self.application(scope, receive, send)
        note_refusal("sockets", 403, "The socket's origin is not this site's address.")
        return await WebsocketDenier()(scope, receive, send)


def _is_ours(scope: dict[str, Any]) -> bool:
    headers = dict(scope["headers"])
    origin, host = (headers.get(name, b"").decode("latin-1").lower() for name in (b"origin", b"host"))
    public = urlsplit(settings.PUBLIC_URL.lower())
    if public.netloc and origin == f"{public.scheme}://{public.netloc}":
        return True
    is_secure = scope.get("scheme") == "wss" or settings.SECURE_SSL_REDIRECT
    is_allowed = validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS)
    return is_allowed and origin == f"{'https' if is_secure else 'http'}://{host}"
