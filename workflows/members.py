"""Who belongs to a project: roles, leaving, and invitations by link."""

from datetime import timedelta
from typing import Any

from django.db import models, transaction
from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Value, When
from django.dispatch import Signal
from django.utils import timezone

from workflows import audit
from workflows.access import is_trusted, require_role
from workflows.errors import Refusal
from workflows.keys import hash_key, new_key
from workflows.models import Invitation, Membership, Project, Role

DEFAULT_DAYS = 7
MAX_DAYS = 90

member_removed = Signal()  # with `user`, when somebody else has removed them


class InvitationState(models.TextChoices):
    OPEN = "open"
    ACCEPTED = "accepted"
    REVOKED = "revoked"
    EXPIRED = "expired"


class DeadInvitation(Refusal):
    def __init__(self) -> None:
        super().__init__("This invitation has been used, has expired or was revoked. Ask for a new link.")


@transaction.atomic
def change_role(*, membership: Membership, role: Role, by: Any) -> None:
    _take_turn(membership.project_id, by, Role.OWNER)
    if role != Role.OWNER:
        _step_down(membership)
    Membership.objects.filter(pk=membership.pk).update(role=role)
    membership.role = role
    audit.record(membership.project_id, "changed", f"Gave {membership.user} the {_named(role)} role", by=by)


@transaction.atomic
def remove_member(*, membership: Membership, by: Any) -> None:
    """Owners remove anyone, and anyone may leave."""
    _take_turn(membership.project_id, by, Role.VIEWER if membership.user_id == by.pk else Role.OWNER)
    _step_down(membership)
    Membership.objects.filter(pk=membership.pk).delete()
    audit.record(membership.project_id, "changed", f"Removed the member {membership.user}", by=by)
    if membership.user_id != by.pk:
        member_removed.send(Membership, user=membership.user)


@transaction.atomic
def invite(*, project_id: int, role: Role, by: Any, days: int = DEFAULT_DAYS, note: str = "") -> tuple[Invitation, str]:
    """The invitation and the secret of its link, which cannot be read again."""
    _take_turn(project_id, by, Role.OWNER)
    if not 1 <= days <= MAX_DAYS:
        raise Refusal(f"An invitation lasts 1 to {MAX_DAYS} days.")
    key, expires_at = new_key(), timezone.now() + timedelta(days=days)
    invitation = Invitation.objects.create(
        project_id=project_id, role=role, note=note, key_hash=hash_key(key), invited_by=by, expires_at=expires_at
    )
    audit.record(project_id, "changed", f"Made invitation {invitation.pk}, for the {_named(role)} role", by=by)
    return invitation, key


@transaction.atomic
def revoke_invitation(*, invitation: Invitation, by: Any) -> None:
    _take_turn(invitation.project_id, by, Role.OWNER)
    invitation.refresh_from_db()
    if invitation.accepted_at:
        raise Refusal("This invitation has already been accepted. Remove the member instead.")
    _revoke(Invitation.objects.filter(pk=invitation.pk))
    audit.record(invitation.project_id, "changed", f"Revoked invitation {invitation.pk}", by=by)


def with_state(invitations: QuerySet[Invitation]) -> QuerySet[Any]:
    """Adds `state`. An invitation is only as good as its inviter's right to invite."""
    owns = Membership.objects.filter(project=OuterRef("project"), user=OuterRef("invited_by"), role=Role.OWNER)
    backed = Q(invited_by__is_active=True) & (Q(invited_by__is_superuser=True) | Exists(owns))
    return invitations.annotate(
        state=Case(
            When(accepted_at__isnull=False, then=Value(InvitationState.ACCEPTED)),
            When(revoked_at__isnull=False, then=Value(InvitationState.REVOKED)),
            When(expires_at__lte=timezone.now(), then=Value(InvitationState.EXPIRED)),
            When(backed, then=Value(InvitationState.OPEN)),
            default=Value(InvitationState.REVOKED),
        )
    )


def for_owner(rows: QuerySet[Any], user: Any) -> QuerySet[Any]:
    owned = Membership.objects.filter(user_id=user.pk or 0, role=Role.OWNER).values("project_id")
    return rows if user.is_superuser else rows.filter(project__in=owned)


def open_invitations() -> QuerySet[Invitation]:
    return with_state(Invitation.objects.select_related("invited_by")).filter(state=InvitationState.OPEN)


def find_invitation(key: str) -> Invitation:
    if invitation := open_invitations().filter(key_hash=hash_key(key)).first():
        return invitation
    raise DeadInvitation


@transaction.atomic
def accept_invitation(*, key: str, user: Any) -> Membership:
    """A `user` who is not saved yet gets their account only if the link still works.

    It never lowers a role, and stays unspent where it would add nothing, as when owners try their own link.
    """
    _lock(find_invitation(key).project_id)
    invitation = find_invitation(key)  # again, now that rivals wait
    if user.pk is None:
        if not is_trusted(invitation.invited_by):
            raise Refusal("This invitation is for people who have an account. Ask this site's administrator for one.")
        user.save()
    membership, created = Membership.objects.get_or_create(
        project_id=invitation.project_id, user=user, defaults={"role": invitation.role}
    )
    if created or membership.role < invitation.role:
        membership.role = invitation.role
        membership.save()
        invitation.accepted_at, invitation.accepted_by = timezone.now(), user
        invitation.save()
        what = f"Joined with the {_named(invitation.role)} role, by invitation {invitation.pk}"
        audit.record(invitation.project_id, "changed", what, by=user)
    return membership


def _named(role: int) -> str:
    return Role(role).label.lower()


def _lock(project_id: int) -> None:
    """Changes to a project's people happen one at a time, so two owners cannot each count on the other staying."""
    Project.objects.select_for_update().filter(pk=project_id).first()


def _take_turn(project_id: int, user: Any, needed: Role) -> None:
    _lock(project_id)
    require_role(project_id, user, needed)


def _step_down(membership: Membership) -> None:
    owners = Membership.objects.filter(project_id=membership.project_id, role=Role.OWNER)
    if not owners.filter(pk=membership.pk).exists():
        return
    if not owners.filter(user__is_active=True).exclude(pk=membership.pk).exists():
        raise Refusal(f"{membership.user} is the last owner of this project. Make someone else an owner first.")
    # For good: their links must not come back to life if they are made an owner again.
    _revoke(Invitation.objects.filter(project_id=membership.project_id, invited_by=membership.user_id))


def _revoke(invitations: QuerySet[Invitation]) -> None:
    invitations.filter(accepted_at=None, revoked_at=None).update(revoked_at=timezone.now())
