"""A kind of connection for plug-ins, whose service needs only a token in a header."""

from typing import TYPE_CHECKING

from runs.connections.kinds import Kind, register_kind
from workflows.errors import Refusal

if TYPE_CHECKING:
    from runs.connections.models import Connection


@register_kind
class WebApi(Kind):
    name = "http"
    title = "Web API"
    needs_secret = False
    hint = "For a plug-in. The secret is sent as a Bearer token."

    def test(self, connection: "Connection") -> str:
        with connection.client() as client:
            status = client.get("").status_code
        if status in (401, 403):
            raise Refusal(f"The server refused the secret (HTTP {status}).")
        if status >= 500 or 300 <= status < 400:
            raise Refusal(f"The server answered HTTP {status}. Check the URL: redirects are not followed.")
        return f"The server answered HTTP {status}."
