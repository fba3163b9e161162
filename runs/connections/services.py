"""Adding, changing, testing and removing connections. `by` is None for the command line."""

import ipaddress
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import ProtectedError, QuerySet, RestrictedError
from django.views.decorators.debug import sensitive_variables
from pydantic import ValidationError

from runs.addresses import is_public
from runs.connections.errors import Unanswered
from runs.connections.kinds import Kind, find_kind
from runs.connections.models import Connection
from runs.connections.secrets import sealed_for
from workflows import audit
from workflows.access import require_role, within_projects_of
from workflows.errors import Conflict, Refusal, suggest
from workflows.models import Project, Role

NAME = re.compile(r"\w([\w .-]{0,98}\w)?")
MAX_SECRET = 4000
SECRET = re.compile(rf"[ -~]{{0,{MAX_SECRET}}}")
MAX_URL = 500
MOST_PER_PROJECT = 50


@sensitive_variables()
@transaction.atomic
def add_connection(*, name: str, kind: str, by: Any, project: Project | None = None, **fields: Any) -> Connection:
    """Takes the fields of `change_connection`. Nothing is contacted."""
    require_manager(project.pk if project else None, by)
    if not NAME.fullmatch(name):
        raise Refusal("A connection's name has up to 100 letters and digits, with - _ . or spaces between them.")
    others = Connection.objects.filter(project=project)
    if others.filter(name=name).exists():
        raise Conflict(f"There is a connection “{name}” already. Change that one, or choose another name.")
    if project and others.count() >= MOST_PER_PROJECT:
        raise Refusal(f"A project has at most {MOST_PER_PROJECT} connections. Remove one first.")
    fields["url"] = fields.get("url") or find_kind(kind).default_url
    connection = _store(Connection(project=project, name=name, kind=kind), by, **fields)
    _record(connection, "Added", by)
    return connection


@sensitive_variables()
@transaction.atomic
def change_connection(connection: Connection, *, by: Any, **fields: Any) -> Connection:
    """Changes what is given of `url`, `secret`, `settings`, `allow_private` and `is_open_to_all`.

    A new URL keeps neither the secret nor the leave to reach private addresses.
    """
    require_manager(connection.project_id, by)
    connection.refresh_from_db()
    _store(connection, by, **fields)
    _record(connection, "Changed" if fields.get("secret") is None else "Gave a new secret to", by)
    return connection


@transaction.atomic
def remove_connection(connection: Connection, *, by: Any) -> None:
    require_manager(connection.project_id, by)
    try:
        connection.delete()
    except (ProtectedError, RestrictedError):
        raise Conflict(f"Studies were published through “{connection.name}”. Replace its secret instead.") from None
    _record(connection, "Removed", by)


def try_connection(connection: Connection, *, by: Any) -> tuple[bool, str]:
    """Whether it works, and what was found."""
    require_manager(connection.project_id, by)
    try:
        return True, find_kind(connection.kind).test(connection)
    except (Refusal, Unanswered) as error:
        return False, str(error)


@transaction.atomic
def allow_site_connections(project: Project, *, allowed: bool, by: Any) -> None:
    require_manager(None, by)
    project.uses_site_connections = allowed
    project.save(update_fields=["uses_site_connections"])
    audit.record(project.pk, "changed", f"{'Allowed' if allowed else 'Forbade'} the site's connections", by=by)


def visible_to(user: Any) -> QuerySet[Connection]:
    """Their projects' own, and for an administrator all."""
    return within_projects_of(user, Connection.objects.exclude(project__is_deleted=True).select_related("private_by"))


def require_manager(project_id: int | None, by: Any) -> None:
    if by is None:
        return
    if project_id is not None:
        require_role(project_id, by, Role.OWNER)
    elif not by.is_superuser:
        raise PermissionDenied("Only an administrator can manage the site's connections.")


@sensitive_variables()
def _store(
    connection: Connection,
    by: Any,
    *,
    url: str | None = None,
    secret: str | None = None,
    settings: Mapping[str, Any] | None = None,
    allow_private: bool | None = None,
    is_open_to_all: bool | None = None,
) -> Connection:
    kind = find_kind(connection.kind)
    url = connection.url if url is None else _clean_url(url, kind)
    has_moved = url != connection.url
    if has_moved or (allow_private is not None and allow_private != connection.allow_private):
        if allow_private and by is not None and not by.is_superuser:
            raise PermissionDenied("Only an administrator can let a connection reach private addresses.")
        connection.private_by = by if allow_private else None
        connection.private_by_command = bool(allow_private) and by is None
        if not allow_private:
            _require_public(url)
    if has_moved and connection.has_secret and secret is None:
        raise Refusal("Enter the secret again: the stored one is never sent to a new URL.")
    if secret is not None:
        if not SECRET.fullmatch(secret := secret.strip()):
            raise Refusal(f"A secret is one line of up to {MAX_SECRET:,} ASCII characters. Copy it again.")
        connection.sealed_secret = sealed_for(url, secret)
    if kind.needs_secret and not connection.has_secret:
        raise Refusal(f"A {kind.title} connection needs a secret. {kind.hint}".strip())
    connection.url = url
    connection.settings = _clean_settings(kind, connection.settings if settings is None else settings)
    if is_open_to_all is not None:
        connection.is_open_to_all = is_open_to_all and connection.project_id is None
    connection.save()
    return connection


def _record(connection: Connection, verb: str, by: Any) -> None:
    private = ", which may be a private address" if connection.allow_private else ""
    what = f"{verb} the {connection.kind} connection “{connection.name}” to {connection.url}{private}"
    audit.record(connection.project_id, "changed", what, by=by)


def _clean_url(url: str, kind: Kind) -> str:
    """No refusal quotes it, since people paste keys into the wrong field."""
    import httpx

    if not (url := url.strip().rstrip("/")):
        raise Refusal(f"Give the connection's URL. {kind.hint}".strip())
    if re.search(r"[@?#]", url):
        raise Refusal("A connection's URL is shown to others, so it cannot hold a password, a query or a #.")
    with suppress(httpx.InvalidURL, ValueError):
        parts = httpx.URL(url)
        is_whole = parts.scheme in ("http", "https") and parts.host and 0 < (parts.port or 1) < 65536
        if is_whole and len(str(parts)) <= MAX_URL and not re.search(r"\s", url):
            return str(parts)
    raise Refusal(f"That is not a URL. Write it as https://host/path, in at most {MAX_URL} characters.")


def _require_public(url: str) -> None:
    """An early warning that asks nobody. The client judges the address that a name really leads to."""
    parts = urlsplit(url)
    host = (parts.hostname or "").rstrip(".")
    try:
        is_private = not is_public(str(ipaddress.ip_address(host)))
    except ValueError:
        is_private = host.rpartition(".")[2] == "localhost"
    if is_private:
        raise Refusal("That is a private address, which only an administrator can allow.")
    if parts.scheme != "https":
        raise Refusal("Use https://. Plain http is for private addresses, which only an administrator can allow.")


def _clean_settings(kind: Kind, settings: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return kind.Settings.model_validate(settings).model_dump(mode="json", exclude_defaults=True)
    except ValidationError as error:
        fault = error.errors()[0]
    name = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        raise Refusal(f"A {kind.title} connection has no setting “{name}”. {suggest(name, kind.Settings.model_fields)}")
    reason = fault["msg"].removeprefix("Value error, ").rstrip(".")
    raise Refusal(f"The setting `{name}`: {reason}." if name else f"{reason}.")
