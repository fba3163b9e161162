"""The kinds of service that a connection can lead to."""

from typing import TYPE_CHECKING, ClassVar, TypeVar

from workflows.blocks.base import Parameters
from workflows.errors import Refusal, suggest

if TYPE_CHECKING:
    import httpx

    from runs.connections.models import Connection


class Kind:
    """Subclass this and decorate it with `register_kind`, in a module that an app's `ready` imports."""

    name: ClassVar[str]
    title: ClassVar[str]
    default_url: ClassVar[str] = ""
    needs_secret: ClassVar[bool] = True
    hint: ClassVar[str] = ""  # what to enter as the URL and the secret

    class Settings(Parameters):
        """Further settings, none of them secret."""

    def sign(self, request: "httpx.Request", secret: str) -> None:
        """Put the secret into a copy of the request that only the network sees."""
        request.headers["Authorization"] = f"Bearer {secret}"

    def test(self, connection: "Connection") -> str:
        """Try it without changing or spending anything. Say what was found, or raise Refusal."""
        raise NotImplementedError


K = TypeVar("K", bound=type[Kind])

KINDS: dict[str, Kind] = {}


def register_kind(kind: K) -> K:
    KINDS[kind.name] = kind()
    return kind


def find_kind(name: str) -> Kind:
    if name not in KINDS:
        raise Refusal(f"There is no kind of connection “{name}”. {suggest(name, sorted(KINDS))}")
    return KINDS[name]
