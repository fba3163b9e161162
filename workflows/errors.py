"""Errors whose message is written for the person who will read it."""

import difflib
from collections.abc import Iterable

Keys = tuple[str | int, ...]


class Refusal(Exception):
    """Bad input. The message names the cause and the remedy, and nothing was changed."""


class Conflict(Refusal):
    """Somebody else changed the same thing first."""


class BlockError(Exception):
    """A block cannot do its work.

    `line` and `source` point into the user's code, `param` at a parameter, and `within` at a field inside that.
    """

    def __init__(
        self, message: str, *, line: int | None = None, source: str = "", param: str = "", within: Keys = ()
    ) -> None:
        super().__init__(message)
        self.message, self.line, self.source, self.param, self.within = message, line, source, param, within

    def __str__(self) -> str:
        if self.line is None:
            return self.message
        return (
            f"{self.message} (line {self.line}: {self.source})" if self.source else f"{self.message} (line {self.line})"
        )


def suggest(name: str, known: Iterable[str]) -> str:
    """The remedy for a name that is not among the known ones."""
    names = list(known)
    by_lower_case = {known_name.lower(): known_name for known_name in names}
    if close := difflib.get_close_matches(name.lower(), by_lower_case, n=1):
        return f"Did you mean “{by_lower_case[close[0]]}”?"
    if not names:
        return "There are none to choose from."
    return f"Choose from: {', '.join(names[:20])}{', …' if len(names) > 20 else ''}."
