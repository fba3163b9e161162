"""Secrets that are shown once and stored only as a hash: invitations' links and API tokens."""

import hashlib
import secrets


def new_key(prefix: str = "") -> str:
    return prefix + secrets.token_urlsafe(32)


def hash_key(key: str) -> str:
    # 256 random bits cannot be guessed, so a slow, salted hash would add nothing.
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()
