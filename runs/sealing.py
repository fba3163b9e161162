"""Secrets at rest. The key comes from the installation's secret key, which is never in the database."""

import base64
from typing import TYPE_CHECKING

from django.utils.crypto import salted_hmac
from django.views.decorators.debug import sensitive_variables

if TYPE_CHECKING:
    from cryptography.fernet import Fernet


@sensitive_variables()
def seal(text: str, *, purpose: str) -> str:
    return _cipher(purpose).encrypt(text.encode()).decode()


@sensitive_variables()
def unseal(sealed: str, *, purpose: str) -> str | None:
    """None where it was sealed under another key, or for another purpose."""
    from cryptography.fernet import InvalidToken

    try:
        return _cipher(purpose).decrypt(sealed).decode()
    except InvalidToken:
        return None


def _cipher(purpose: str) -> "Fernet":
    from cryptography.fernet import Fernet

    return Fernet(base64.urlsafe_b64encode(salted_hmac(f"crowdhub.{purpose}", "key", algorithm="sha256").digest()))
