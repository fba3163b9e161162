"""One-time links, which the command line prints for whoever started the server."""

from datetime import timedelta
from typing import Any

from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType
from django.core import signing
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from workflows import audit

LIFETIME = timedelta(hours=12)


class DeadLink(Exception):
    """The link was used, has expired or was never ours."""


def _path(name: str, payload: Any) -> str:
    return reverse(name, args=[signing.dumps(payload, salt=name)])


def _payload(name: str, token: str) -> Any:
    try:
        return signing.loads(token, salt=name, max_age=LIFETIME)
    except signing.BadSignature as error:
        raise DeadLink from error


def sign_in_path(user: User, next: str = "/") -> str:
    """A link that signs the user in. It names their last sign-in, so any later one spends it."""
    last_login = User.objects.values_list("last_login", flat=True).get(pk=user.pk)
    return _path("sign-in-link", [user.pk, last_login and last_login.isoformat(), next])


def spend_sign_in(token: str) -> tuple[User, str]:
    """The link's user and destination. Of two requests at once, the database lets one through."""
    user_id, last_login, destination = _payload("sign-in-link", token)
    if not User.objects.filter(pk=user_id, is_active=True, last_login=last_login).update(last_login=timezone.now()):
        raise DeadLink
    return User.objects.get(pk=user_id), destination


def _administrators() -> QuerySet[User]:
    return User.objects.filter(is_superuser=True).exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX)


def _needs_setup() -> bool:
    return not _administrators().filter(is_active=True).exists()


def setup_path() -> str | None:
    """A link to the form that creates the administrator, while nobody can sign in as one."""
    # The count keeps a used link dead even if its administrator is deactivated.
    return _path("setup", _administrators().count()) if _needs_setup() else None


def check_setup(token: str) -> None:
    if _payload("setup", token) != _administrators().count() or not _needs_setup():
        raise DeadLink


@transaction.atomic
def spend_setup(token: str, user: User) -> None:
    """Save the new user as the administrator."""
    # There is no administrator's row to lock yet, so rivals queue on a row that always exists.
    ContentType.objects.select_for_update().get(app_label="auth", model="user")
    check_setup(token)
    user.is_staff = user.is_superuser = True
    user.save()
    audit.record(None, "account", "Became the administrator, by the set-up link", by=user)
