"""Who may do what in a project. Every page, API route and socket asks here."""

from typing import Any, TypeVar

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404

from workflows import audit
from workflows.models import Membership, Project, Role

Rows = TypeVar("Rows", bound=QuerySet[Any])


def within_projects_of(user: Any, rows: Rows, project_field: str = "project_id") -> Rows:
    if user.is_active and user.is_superuser:
        return rows.all()
    return rows.filter(**{f"{project_field}__in": Project.objects.visible_to(user).values("pk")})


def role_in(project_id: int, user: Any) -> Role | None:
    if not user.is_active:
        return None
    if user.is_superuser:
        return Role.OWNER
    role = Membership.objects.filter(project_id=project_id, user=user).values_list("role", flat=True).first()
    return None if role is None else Role(role)


def require_role(project_id: int, user: Any, needed: Role = Role.VIEWER) -> Role:
    """Outsiders get "not found", so that they learn nothing of what exists."""
    role = role_in(project_id, user)
    if role is None:
        raise Http404
    if role < needed:
        raise PermissionDenied(f"This needs the {needed.label.lower()} role. Ask an owner of the project.")
    audit.concerns(project_id)
    return role


def is_trusted(user: Any) -> bool:
    """Whether they may create projects and, by inviting newcomers, accounts. Both spend the server's resources."""
    if user is None or not user.is_active:
        return False
    return bool(user.is_staff or user.is_superuser or settings.TRUST_EVERY_USER or not settings.IS_PUBLIC)


def sign_on_name() -> str:
    """What people call the single sign-on provider, if there is one."""
    return settings.OIDC_NAME if settings.OIDC_ISSUER else ""
