"""What the work in hand is about, for any log line that it writes: its request, run and step."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType

_fields: ContextVar[Mapping[str, object]] = ContextVar("log fields", default=MappingProxyType({}))


@contextmanager
def about(**fields: object) -> Iterator[dict[str, object]]:
    """Gives the fields, so that more can be added as they become known."""
    token = _fields.set(known := {**_fields.get(), **fields})
    try:
        yield known
    finally:
        _fields.reset(token)


def current_fields() -> Mapping[str, object]:
    return _fields.get()
