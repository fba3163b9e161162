"""API tokens, sent as `Authorization: Bearer TOKEN`."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed, Throttled
from rest_framework.request import Request

from crowdhub.accounts import guessing
from crowdhub.accounts.models import ApiToken
from crowdhub.accounts.throttles import TooManyTries, fingerprint, network_of
from workflows import audit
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
    audit.record(None, "account", f"Created the API token “{name}”", by=user)
    return user.api_tokens.create(name=name, key_hash=hash_key(key), ending=key[-4:]), key


@transaction.atomic
def revoke_token(token: ApiToken) -> None:
    ApiToken.objects.filter(pk=token.pk).delete()
    audit.record(None, "account", f"Revoked the API token “{token}” of {token.user}")


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Any, ApiToken] | None:
        scheme, _, key = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        tokens = ApiToken.objects.filter(key_hash=hash_key(key.strip()), user__is_active=True)
        token = tokens.select_related("user").first()
        network = fingerprint(network_of(request))
        # Guessing from an address shuts out no script that was already at work there.
        if token is None or token.last_network != network:
            try:
                guessing.check_keys(request)
            except TooManyTries as refusal:
                raise Throttled(refusal.seconds, "Too many wrong tokens have come from this address.") from None
        if token is None:
            guessing.note_wrong_key(request, key)
            raise AuthenticationFailed("This token is wrong or has been revoked. Create one on your account page.")
        now = timezone.now()
        # A script that polls must not queue for the database's one writer with every request.
        if token.last_used_at is None or now - token.last_used_at > LAST_USE_PRECISION:
            with transaction.atomic():
                ApiToken.objects.filter(pk=token.pk).update(last_used_at=now, last_network=network)
        return token.user, token

    def authenticate_header(self, request: Request) -> str:
        return 'Bearer realm="CrowdHub"'
