"""Which connections a project may use."""

from typing import Any

from runs.connections.models import Connection
from workflows.errors import BlockError, suggest
from workflows.models import Project


def picker(kind: str) -> dict[str, Any]:
    """For `Field(json_schema_extra=...)`: the editor offers the project's connections of this kind."""
    return {"widget": "connection", "kind": kind}


def usable_connections(project_id: int) -> dict[str, Connection]:
    """By name. The project's own comes before a site connection of the same name.

    Project 0 is one that a command is about to create, and is quoting for. Such projects may use the site's.
    """
    shared = Connection.objects.filter(project=None)
    if project_id != 0 and not Project.objects.filter(pk=project_id, uses_site_connections=True).exists():
        shared = shared.filter(is_open_to_all=True)
    own = Connection.objects.filter(project_id=project_id)
    return {each.name: each for rows in (shared, own) for each in rows.select_related("private_by")}


def find_connection(project_id: int, name: str, *, kind: str) -> Connection:
    """Without a name, the project's only one of that kind. Raises BlockError."""
    usable = usable_connections(project_id)
    fitting = {each.name: each for each in usable.values() if each.kind == kind}
    if name in fitting or (not name and len(fitting) == 1):
        return fitting[name or next(iter(fitting))]
    withheld = Connection.objects.filter(project=None, kind=kind).exclude(name__in=usable)
    if name in usable:
        message = f"The connection “{name}” is of the kind {usable[name].kind}, not {kind}. Choose another."
    elif withheld.filter(name=name).exists() or (not name and not fitting and withheld.exists()):
        message = (
            "This project may not use the site's connections. An administrator can allow it on the project's "
            "Connections page, or an owner can add a connection there."
        )
    elif not fitting:
        message = (
            f"The project has no {kind} connection{f' “{name}”' if name else ''}. Add one on its Connections page, "
            f"or with `crowdhub connect {name or 'NAME'} --kind {kind}`."
        )
    elif name:
        message = f"The project has no connection “{name}”. {suggest(name, fitting)}"
    else:
        message = f"Set `connection`. {suggest('', fitting)}"
    raise BlockError(message, param="connection")
