"""The audit log. A service says what happened, in one line; who did it, and through what, is known from the caller.

    audit.record(run.project_id, "launched", f"Started run {run.pk}")

Call it inside the change's own transaction. Name no secret and no participant: entries are never changed or erased.
"""

import getpass
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal

from django.db import transaction

from workflows.models import AuditEntry

Kind = Literal["changed", "launched", "paid", "exported", "account"]
MAX_LENGTH = 500


@dataclass
class Caller:
    """One request or command."""

    via: str
    user: Callable[[], Any] = lambda: None  # asked late, since the API learns its user inside the view
    name: str = ""  # where there is no account
    project_id: int | None = None  # the project whose access was last checked
    has_recorded: bool = False
    pid: int = field(default_factory=os.getpid)


_caller: ContextVar[Caller | None] = ContextVar("caller", default=None)


def record(project_id: int | None, kind: Kind, what: str, *, by: Any = None) -> None:
    """`project_id` is None for what concerns the whole server. `by` names the user where no request does."""
    caller = _current()
    user = by or caller.user()
    is_known = user is not None and user.is_authenticated
    with transaction.atomic(savepoint=False):
        AuditEntry.objects.create(
            project_id=project_id,
            actor=user.get_username() if is_known else caller.name,
            actor_id=user.pk if is_known else None,
            via=caller.via,
            kind=AuditEntry.Kind(kind),
            what=what.replace("\0", "").encode(errors="replace").decode()[:MAX_LENGTH],
        )
    caller.has_recorded = True


@contextmanager
def unless_recorded(project_id: int | None, kind: Kind, what: str) -> Iterator[None]:
    """Records `what` if the enclosed work succeeds and has not described itself."""
    caller = _current()
    caller.has_recorded = False
    yield
    if not caller.has_recorded:
        record(project_id, kind, what)


def concerns(project_id: int) -> None:
    """Tells which project the request is about, in case no service records what it did."""
    _current().project_id = project_id


@contextmanager
def called_by(caller: Caller) -> Iterator[Caller]:
    before = _caller.set(caller)
    try:
        yield caller
    finally:
        _caller.reset(before)


def called_by_command() -> None:
    """From here on, this process acts for whoever is at the terminal."""
    try:
        name = getpass.getuser()
    except (KeyError, OSError):  # a container may run under an id that has no name
        name = f"uid {os.getuid()}"
    _caller.set(Caller(AuditEntry.Via.COMMAND, name=name[:150]))


def _current() -> Caller:
    caller = _caller.get()
    # A worker that a command forks acts for nobody at the terminal.
    return caller if caller and caller.pid == os.getpid() else Caller(AuditEntry.Via.SERVER)
