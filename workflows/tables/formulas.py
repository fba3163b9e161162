"""Keeps a spreadsheet from running a CSV file's text as a formula, in a way that can be undone.

An apostrophe goes before such text. Other people's apostrophes are data, so ours come off only in a file that starts
with our header line: valid CSV, but quoted in a pattern that other programs do not produce.
"""

import re
from collections.abc import Sequence

# Text that already has apostrophes gets one more, so that taking one off is exact. A negative number is harmless.
_FORMULA = re.compile(r"(?!-[0-9]+(?:\.[0-9]+)?\Z)'*(?:[\t\r]|\s*[-=+@])")


def guard(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text


def header_line(names: Sequence[str]) -> bytes:
    """Starts with the byte-order mark, by which Excel knows UTF-8. Every name is quoted but the first."""
    cells = ['"{}"'.format(name.replace('"', '""')) for name in names]
    if len(names) > 1 and re.fullmatch(r"[\w '=+@-]+", names[0]):
        cells[0] = names[0]
    return f"{','.join(cells)}\r\n".encode("utf-8-sig")
