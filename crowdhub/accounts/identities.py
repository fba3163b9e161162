"""Which account a single sign-on identity opens, and who may get a new one."""

import re
from collections.abc import Mapping
from itertools import count
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction

from crowdhub.accounts.models import Identity
from workflows import audit, members
from workflows.errors import Refusal

Claims = Mapping[str, Any]
NO_ACCOUNT = (
    "No account here is connected to that sign-on. If you have one, sign in with its password and connect it on the "
    "Account page. Otherwise, ask for an invitation."
)


@transaction.atomic
def account_for(claims: Claims, *, invitation_key: str = "") -> User:
    """An e-mail address never finds an account, verified or not: it may have been somebody else's before."""
    if identity := _find(claims):
        if not identity.user.is_active:
            raise Refusal("Your account has been deactivated. Ask this site's administrator.")
        return identity.user
    address = str(claims.get("email", ""))[:254] if claims.get("email_verified") is True else ""
    user = User(username=_free_name(claims, address), email=address)
    user.set_unusable_password()
    if invitation_key:
        members.accept_invitation(key=invitation_key, user=user)
    elif "@" in address and address.rpartition("@")[2].lower() in settings.OIDC_DOMAINS:
        if User.objects.filter(email__iexact=address).exists():
            raise Refusal(NO_ACCOUNT)  # or deactivating somebody would leave them free to start afresh
        user.save()
    else:
        raise Refusal(NO_ACCOUNT)
    connect(user, claims)
    return user


@transaction.atomic
def connect(user: User, claims: Claims) -> None:
    if identity := _find(claims):
        if identity.user != user:
            raise Refusal("That sign-on already opens another account here. Ask this site's administrator.")
        return
    Identity.objects.create(user=user, issuer=claims["iss"], subject=claims["sub"])
    audit.record(None, "account", f"Connected single sign-on at {claims['iss']}", by=user)


@transaction.atomic
def disconnect(user: User) -> None:
    if not user.has_usable_password():
        raise Refusal(f"{user} has no password, and so no other way to sign in.")
    if user.identities.all().delete()[0]:
        audit.record(None, "account", f"Disconnected single sign-on from {user}")


def _find(claims: Claims) -> Identity | None:
    return Identity.objects.select_related("user").filter(issuer=claims["iss"], subject=claims["sub"]).first()


def _free_name(claims: Claims, address: str) -> str:
    # Not one that looks like an address, unless it is verified: owners go by names when they give out roles.
    wanted = str(address or claims.get("preferred_username") or "").partition("@")[0]
    name = re.sub(r"[^\w.+-]", "", wanted, flags=re.ASCII)[:100] or "user"
    candidates = (name if number == 1 else f"{name}{number}" for number in count(1))
    return next(each for each in candidates if not User.objects.filter(username__iexact=each).exists())
