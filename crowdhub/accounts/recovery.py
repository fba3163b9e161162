"""Getting back into an account: links that set a password, and the confirmed address that they are mailed to."""

import logging
import threading
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.core import signing
from django.db import transaction
from django.urls import reverse

from crowdhub.accounts import throttles
from crowdhub.accounts.links import DeadLink
from crowdhub.accounts.throttles import Limit, TooManyTries
from runs.engine.clusters import server_url
from workflows import audit
from workflows.errors import Refusal

logger = logging.getLogger(__name__)

MAILS_PER_ACCOUNT = 3
REQUESTS_PER_ADDRESS = 100
HOURS = settings.PASSWORD_RESET_TIMEOUT // 3600


def issue_reset_link(user: User) -> str:
    """For an administrator to hand over. A new password, address or sign-in spends it."""
    if not user.is_active:
        raise Refusal(f"{user} is deactivated. Make the account active first.")
    audit.record(None, "account", f"Made a link that resets the password of {user}")
    return _url("reset-password", user.pk, default_token_generator.make_token(user))


def user_to_reset(user_id: int, token: str) -> User:
    user = User.objects.filter(pk=user_id, is_active=True).first()
    if user is None or not default_token_generator.check_token(user, token):
        raise DeadLink
    return user


@transaction.atomic
def spend_reset(user: User, token: str) -> None:
    """Saves the user with their new password, unless a rival has used the link meanwhile."""
    user_to_reset(user.pk, token)
    user.save(update_fields=["password"])


def mail_reset_links(address: str, *, network: str) -> None:
    """Tells the caller nothing about whether the address has an account."""
    throttles.take([Limit(REQUESTS_PER_ADDRESS, ("resets from", network))])
    try:
        throttles.take([Limit(MAILS_PER_ACCOUNT, ("resets of", address.lower()))])
    except TooManyTries:
        return  # the links that have been sent still work
    for user in User.objects.filter(email__iexact=address, is_active=True):
        # A password would let somebody in whom their single sign-on provider has shut out.
        if user.has_usable_password():
            link = _url("reset-password", user.pk, default_token_generator.make_token(user))
            _mail(user.email, "Reset your CrowdHub password", f"To choose a new password for {user}", link)


def mail_confirmation(user: User, address: str) -> None:
    throttles.take([Limit(MAILS_PER_ACCOUNT, ("confirmations by", user.pk))])
    token = signing.dumps([address, _state_of(user)], salt="confirm-email")
    _mail(address, "Confirm your address", f"To use this address for {user} on CrowdHub", _url("confirm-email", token))


def address_to_confirm(user: User, token: str) -> str:
    try:
        address, state = signing.loads(token, salt="confirm-email", max_age=settings.PASSWORD_RESET_TIMEOUT)
    except signing.BadSignature as error:
        raise DeadLink from error
    if state != _state_of(user):
        raise DeadLink
    return str(address)


@transaction.atomic
def confirm_address(user: User, token: str) -> None:
    user.email = address_to_confirm(user, token)
    user.save(update_fields=["email"])
    audit.record(None, "account", "Confirmed a new e-mail address", by=user)


def site_url() -> str:
    # Never the request's Host header, which whoever asks for a link could choose.
    return settings.PUBLIC_URL or server_url() or "http://127.0.0.1:8000"


def _state_of(user: User) -> str:
    return throttles.fingerprint(user.pk, user.password, user.email)


def _url(name: str, *arguments: Any) -> str:
    return site_url() + reverse(name, args=arguments)


def _mail(address: str, subject: str, purpose: str, link: str) -> None:
    """In a thread, or the time that the reply takes would tell which addresses have accounts."""
    from runs.notifications import mail
    from runs.notifications.messages import Undelivered

    body = f"{purpose}, open this link within {HOURS} hours:\n\n{link}\n\nIf you did not ask for it, ignore this mail."

    def send() -> None:
        try:
            mail.send_text(address, subject, body)
        except Undelivered as error:
            logger.error("“%s” was not sent. %s", subject, error)

    threading.Thread(target=send, daemon=True).start()
