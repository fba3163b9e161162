import os

from a2wsgi import WSGIMiddleware
from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "crowdhub.settings")
pages = get_wsgi_application()

from channels.routing import ProtocolTypeRouter, URLRouter  # noqa: E402
from channels.security.websocket import WebsocketDenier  # noqa: E402
from channels.sessions import SessionMiddlewareStack  # noqa: E402
from django.conf import settings  # noqa: E402
from django.urls import path, re_path  # noqa: E402
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware  # noqa: E402

from crowdhub.bridge import WholeBridge  # noqa: E402
from crowdhub.security.gate import Gate, SocketGate  # noqa: E402
from crowdhub.security.origins import SameOriginOnly  # noqa: E402
from runs.crowd.web.sockets import StudyConsumer  # noqa: E402
from runs.live.consumers import RunConsumer, RunListConsumer  # noqa: E402

sockets = [
    path("ws/runs/", RunListConsumer.as_asgi()),
    path("ws/runs/<int:run_id>/", RunConsumer.as_asgi()),
    path("ws/studies/<int:study_id>/", StudyConsumer.as_asgi()),
    re_path("", WebsocketDenier.as_asgi()),
]

protocols = ProtocolTypeRouter(
    {
        # A few threads that keep their connections; Django's ASGI handler starts a thread for every request.
        "http": Gate(tasks=WholeBridge(pages, workers=12), others=WSGIMiddleware(pages, workers=12)),  # type: ignore[arg-type]
        "websocket": SocketGate(SameOriginOnly(SessionMiddlewareStack(URLRouter(sockets)))),
    }
)
application = ProxyHeadersMiddleware(protocols, trusted_hosts=settings.PROXIES)
