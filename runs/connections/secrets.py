"""A connection's secret is sealed together with its URL, so that it opens for no other address."""

import json
import re
from html import escape
from urllib.parse import quote, quote_plus

from django.views.decorators.debug import sensitive_variables

from runs.connections.errors import NotAllowed
from runs.connections.models import Connection
from runs.sealing import seal, unseal

MASK = b"[secret]"


@sensitive_variables()
def sealed_for(url: str, secret: str) -> str:
    return seal(secret, purpose=f"connections {url}") if secret else ""


@sensitive_variables()
def secret_of(connection: Connection) -> str:
    if not connection.sealed_secret:
        return ""
    if (secret := unseal(connection.sealed_secret, purpose=f"connections {connection.url}")) is None:
        raise NotAllowed(f"The secret of “{connection.name}” was stored under another secret key. Enter it again.")
    return secret


class Mask:
    """Takes a secret out of what a server sends back, in the forms in which servers quote things."""

    @sensitive_variables()
    def __init__(self, secret: str) -> None:
        in_json = json.dumps(secret)[1:-1]
        forms = {secret, in_json, in_json.replace("/", r"\/"), quote(secret), quote_plus(secret), escape(secret)}
        longest_first = sorted(forms, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first)).encode(), re.IGNORECASE)
        # Local servers take placeholders such as “x” or “ollama”. Masking those would garble real answers.
        self._in_errors = len(secret) >= 4
        self._everywhere = len(secret) >= (12 if secret.isalpha() else 8)

    def __call__(self, text: bytes, *, is_error: bool = True) -> bytes:
        return self._pattern.sub(MASK, text) if self._everywhere or (is_error and self._in_errors) else text
