"""What ends with a password, an account or a membership. Sockets notice for themselves."""

from typing import Any

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db.models.signals import pre_save
from django.dispatch import receiver

from crowdhub.accounts.models import ApiToken
from workflows import audit
from workflows.members import member_removed


@receiver(pre_save, sender=User)
def _before_saving(instance: Any, raw: bool, update_fields: Any, **_: Any) -> None:
    """A signal, so that the admin's forms and Django's `changepassword` are covered too."""
    if raw or update_fields == {"last_login"} or not (stored := User.objects.filter(pk=instance.pk).first()):
        return
    # Signing in may hash the same password anew, which leaves `_password` unset.
    if stored.password != instance.password and (instance._password is not None or not instance.has_usable_password()):
        _end_tokens(instance, f"Changed the password of {instance}")
    if stored.is_active and not instance.is_active:
        _end_tokens(instance, f"Deactivated {instance}")
        # Or they would work again if the account were made active.
        theirs = [each.pk for each in Session.objects.all() if each.get_decoded().get(SESSION_KEY) == str(instance.pk)]
        Session.objects.filter(pk__in=theirs).delete()


@receiver(member_removed)
def _after_removal(user: User, **_: Any) -> None:
    """A token loses the one project at once in any case, and goes on serving its user's others."""
    if not user.is_superuser and not user.memberships.exists() and user.api_tokens.exists():
        _end_tokens(user, f"Removed {user} from their last project")


def _end_tokens(user: User, why: str) -> None:
    count, _ = ApiToken.objects.filter(user=user).delete()
    audit.record(None, "account", f"{why}, which revoked their API tokens ({count})" if count else why)
