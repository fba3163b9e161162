"""API tokens, sent as `Authorization: Bearer TOKEN`."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from crowdhub.accounts.models import ApiToken
from workflows.errors import Refusal
from workflows.keys import hash_key, new_key

PREFIX = "crowdhub_"  # so that people and secret scanners can tell what a leaked token opens
MAX_TOKENS = 100
LAST_USE_PRECISION = timedelta(minutes=5)


@transaction.atomic
def create_token(*, user: Any, name: str) -> tuple[ApiToken, str]:
    """The token and its secret, which cannot be read again."""
    if user.api_tokens.count() >= MAX_TOKENS:
        raise Refusal(f"You have {MAX_TOKENS} tokens, which is the limit. Revoke one first.")
    key = new_key(PREFIX)
    return user.api_tokens.create(name=name, key_hash=hash_key(key), ending=key[-4:]), key


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Any, ApiToken] | None:
        scheme, _, key = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        tokens = ApiToken.objects.filter(key_hash=hash_key(key.strip()), user__is_active=True)
        token = tokens.select_related("user").first()
        if token is None:
            raise AuthenticationFailed("This token is wrong or has been revoked. Create one on your account page.")
        now = timezone.now()
        # A script that polls must not queue for the database's one writer with every request.
        if token.last_used_at is None or now - token.last_used_at > LAST_USE_PRECISION:
            with transaction.atomic():
                ApiToken.objects.filter(pk=token.pk).update(last_used_at=now)
        return token.user, token

    def authenticate_header(self, request: Request) -> str:
        return 'Bearer realm="CrowdHub"'
