"""`crowdhub connect`, `connections` and `hold`."""

import json
import sys
from typing import Any

import typer
from django.db import transaction
from django.views.decorators.debug import sensitive_variables

from runs.connections import holds, services
from runs.connections.kinds import KINDS, find_kind
from runs.connections.models import Connection
from runs.crowd.recruiting import tending
from workflows import audit
from workflows.errors import Refusal, suggest
from workflows.models import Project


@sensitive_variables()
def store(
    name: str,
    *,
    kind: str | None,
    url: str | None,
    secret_stdin: bool,
    project: str | None,
    settings: list[str],
    open_to_all: bool | None,
) -> None:
    """Adds a connection, or changes what is given of the one that has this name."""
    stored = _in_scope(project).filter(name=name).first()
    if stored and kind not in (None, stored.kind):
        raise Refusal(f"“{name}” is a {stored.kind} connection. Remove it first, or choose another name.")
    if not (kind := kind or (stored and stored.kind) or ""):
        raise Refusal(f"Give --kind. {suggest('', sorted(KINDS))}")
    if project and open_to_all:
        raise Refusal("--open-to-all is for the site's connections. Leave it or --project out.")
    secret = _read_secret() if secret_stdin else None
    if secret is None and not stored and find_kind(kind).needs_secret:
        raise Refusal(f"A {kind} connection needs a secret. Pass --secret-stdin, and type it or pipe it in.")
    fields = {
        "url": url,
        "secret": secret,
        "settings": {name: value for name, value in _merged(stored, settings).items() if value != ""},
        "allow_private": True if url else None,
        "is_open_to_all": open_to_all,
    }
    with transaction.atomic():
        if stored:
            connection = services.change_connection(stored, by=None, **fields)
        else:
            owner = _project_named(project) if project else None
            connection = services.add_connection(name=name, kind=kind, project=owner, by=None, **fields)
    typer.echo(f"{'Changed' if stored else 'Stored'} “{name}”: {connection.url}, for {_audience(connection)}.")


def test(name: str, *, project: str | None) -> bool:
    works, finding = services.try_connection(_find(name, project), by=None)
    typer.echo(finding, err=not works)
    return works


def remove(name: str, *, project: str | None) -> None:
    services.remove_connection(_find(name, project), by=None)
    typer.echo(f"Removed “{name}”.")


def show(*, project: str | None, as_json: bool) -> None:
    found = (_in_scope(project) if project else Connection.objects.all()).select_related("project")
    if as_json:
        fields = ("name", "kind", "url", "settings", "has_secret", "is_open_to_all")
        rows = [{"project": c.project and c.project.name} | {name: getattr(c, name) for name in fields} for c in found]
        return typer.echo(json.dumps(rows))
    lines = [f"{each.name}\t{each.kind}\t{each.url}\tfor {_audience(each)}" for each in found]
    return typer.echo("\n".join(lines) or "There are no connections. Add one with `crowdhub connect`.")


def hold(*, release: bool, check: bool = False, force: bool = False) -> None:
    if not (release or check):
        holds.hold_effects("Held from the command line.")
        audit.record(None, "changed", "Held outside effects")
        return typer.echo("Nothing is published, paid, sent or scheduled until `crowdhub hold --release`.")
    if not holds.effects_are_held():
        raise Refusal("Outside effects are not held.")
    for note in (notes := tending.reconcile()):
        audit.record(None, "changed", f"Reconciling found: {note}")
        typer.echo(note)
    if check:
        return typer.echo("Outside effects are still held.")
    if not force and any(isinstance(note, holds.Unchecked) for note in notes):
        raise Refusal(
            "Outside effects stay held, since not everything could be compared. Mend the connection and try again."
            " If you have checked the platform yourself, add --force."
        )
    holds.release_effects()
    audit.record(None, "changed", "Released outside effects")
    return typer.echo("Outside effects are released.")


@sensitive_variables()
def _read_secret() -> str:
    if sys.stdin.isatty():
        return str(typer.prompt("Secret", hide_input=True, default="", show_default=False, err=True))
    return sys.stdin.buffer.read(services.MAX_SECRET + 100).decode("utf-8-sig", errors="replace")


def _merged(stored: Connection | None, pairs: list[str]) -> dict[str, Any]:
    if any("=" not in pair for pair in pairs):
        raise Refusal("Write each --set as NAME=VALUE.")
    return (stored.settings if stored else {}) | dict(pair.split("=", 1) for pair in pairs)


def _project_named(name: str) -> Project:
    """Made if need be, as `crowdhub run` does, so that a script can connect first."""
    if not name.strip() or len(name) > 200:
        raise Refusal("A project's name has 1 to 200 characters.")
    return Project.objects.get_or_create(name=name)[0]


def _in_scope(project: str | None) -> Any:
    return Connection.objects.filter(project__name=project) if project else Connection.objects.filter(project=None)


def _find(name: str, project: str | None) -> Connection:
    found = {each.name: each for each in _in_scope(project)}
    if name not in found:
        raise Refusal(f"{f'“{project}”' if project else 'The site'} has no connection “{name}”. {suggest(name, found)}")
    connection: Connection = found[name]
    return connection


def _audience(connection: Connection) -> str:
    if connection.project:
        return f"the project “{connection.project.name}”"
    return "every project" + ("" if connection.is_open_to_all else " that an administrator made or has approved")
