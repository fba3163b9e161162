"""What the senders are given, and how they fail."""

from typing import NamedTuple


class Message(NamedTuple):
    kind: str
    title: str  # holds no text of a user's
    about: str
    body: str
    link: str  # empty where no server's address is known


class Undelivered(Exception):
    """The message says why, and holds no secret."""


class Undeliverable(Undelivered):
    """Trying again would not help."""
