"""Secrets that are shown once and stored only as a hash: invitations' links and API tokens."""

import hashlib
import secrets

from django.utils.crypto import salted_hmac


def new_key(prefix: str = "") -> str:
    return prefix + secrets.token_urlsafe(32)


def hash_key(key: str) -> str:
    # 256 random bits cannot be guessed, so a slow, salted hash would add nothing.
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


def key_fingerprint(secret: str | None = None) -> str:
    """Tells one secret key from another, and gives nothing of it away. Of the installation's by default."""
    return salted_hmac("fingerprint", "", secret, algorithm="sha256").hexdigest()[:16]
