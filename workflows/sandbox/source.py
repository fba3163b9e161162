"""Pointing at a line of the user's code."""

from workflows.errors import BlockError

QUOTED_CHARACTERS = 200
MESSAGE_CHARACTERS = 2000


def error_at(code: str, line: int | None, message: str, *, param: str = "") -> BlockError:
    message = message[:MESSAGE_CHARACTERS]
    if line is None:
        return BlockError(message, param=param)
    lines = code.rstrip().split("\n")
    line = max(1, min(line, len(lines)))  # an unclosed bracket is noticed after the last line
    return BlockError(message, line=line, source=lines[line - 1].strip()[:QUOTED_CHARACTERS], param=param)
