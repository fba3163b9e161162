"""How often passwords, tokens and links may be got wrong.

No limit on an address is so low that a class reaches it, and none on an account holds in a browser that has signed in
to it before. So a stranger can slow only a new browser, which a reset link or single sign-on still lets in.
"""

import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.auth.signals import user_logged_in
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render

from crowdhub.accounts import throttles
from crowdhub.accounts.throttles import Limit, TooManyTries, network_of
from workflows import audit

PASSWORDS_PER_PLACE = 10  # for one account, from one address or known browser
PASSWORDS_PER_ACCOUNT = 50
PASSWORDS_PER_ADDRESS = 500
KEYS_PER_ADDRESS = 100
LINKS = {"sign-in-link", "setup", "invitation", "reset-password", "confirm-email"}
COOKIE_SECONDS = 400 * 24 * 3600


def password_limits(request: HttpRequest, username: str) -> list[Limit]:
    """The same whether or not the account exists."""
    if browser := request.get_signed_cookie(_cookie(username), default="", salt=username):
        return [Limit(PASSWORDS_PER_PLACE, ("browser", browser))]
    network = network_of(request)
    return [
        Limit(PASSWORDS_PER_PLACE, ("password", username, network)),
        Limit(PASSWORDS_PER_ACCOUNT, ("password of", username)),
        Limit(PASSWORDS_PER_ADDRESS, ("password from", network)),
    ]


def is_own_password(user: User, password: str) -> bool:
    """For a signed-in user who confirms a change. Whoever has taken the session gets few guesses."""
    limits = [Limit(PASSWORDS_PER_PLACE, ("own password", user.pk))]
    throttles.take(limits)
    if is_right := user.check_password(password):
        throttles.give_back(limits)
    return is_right


def check_keys(request: HttpRequest) -> None:
    throttles.check([_keys_from(request)])


def note_wrong_key(request: HttpRequest, key: str) -> None:
    """Each counts once, so a script that keeps sending a revoked token shuts nobody out."""
    with suppress(TooManyTries):
        throttles.take([Limit(1, ("key", key, network_of(request))), _keys_from(request)])


def too_many_tries(request: HttpRequest, refusal: TooManyTries) -> HttpResponse:
    response = render(request, "accounts/refused.html", {"heading": "Too many tries", "text": refusal}, status=429)
    response["Retry-After"] = refusal.seconds
    return response


class GuessingMiddleware:
    """Counts dead links, and marks each browser that signs in."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        response = self.get_response(request)
        if response.status_code == 410 and _is_link(request):
            note_wrong_key(request, request.path)
        if username := getattr(request, "just_signed_in", ""):
            options: Any = {"path": "/sign-in/", "secure": settings.SESSION_COOKIE_SECURE, "samesite": "Lax"}
            response.set_signed_cookie(
                _cookie(username), secrets.token_hex(8), username, max_age=COOKIE_SECONDS, httponly=True, **options
            )
        return response

    def process_view(self, request: HttpRequest, *_: Any) -> HttpResponse | None:
        try:
            if _is_link(request):
                check_keys(request)
        except TooManyTries as refusal:
            return too_many_tries(request, refusal)
        return None


@receiver(user_logged_in)
def _signed_in(request: Any, user: User, **_: Any) -> None:
    request.just_signed_in = user.username
    audit.record(None, "account", "Signed in", by=user)


def _cookie(username: str) -> str:
    # People who share a computer mostly get a cookie each, and yet a library's never holds more than sixteen.
    return f"crowdhub_browser_{throttles.fingerprint(username)[0]}"


def _is_link(request: HttpRequest) -> bool:
    return bool(request.resolver_match and request.resolver_match.url_name in LINKS)


def _keys_from(request: HttpRequest) -> Limit:
    return Limit(KEYS_PER_ADDRESS, ("keys from", network_of(request)))
