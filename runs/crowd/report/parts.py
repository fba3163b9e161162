"""What a report is made of, and how it spells numbers. Everything is plain text, which the template escapes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from workflows.values import Value, as_text

MAX_ROWS = 100
MAX_CELL = 300
NONE = "\N{EN DASH}"


@dataclass
class Table:
    caption: str
    columns: Sequence[str]
    rows: list[list[str]]
    text_columns: int = 1  # those after them hold numbers
    note: str = ""

    @classmethod
    def of(
        cls, caption: str, columns: Sequence[str], rows: Iterable[Sequence[Any]], text_columns: int = 1, note: str = ""
    ) -> "Table":
        """Reads no more rows than it shows."""
        cells = [[short(number(cell)) for cell in row] for row in islice(rows, MAX_ROWS + 1)]
        if len(cells) > MAX_ROWS:
            note = f"Only the first {MAX_ROWS} rows are shown. {note}"
        return cls(caption, [short(name) for name in columns], cells[:MAX_ROWS], text_columns, note)


@dataclass
class Figure:
    caption: str
    chart: Value
    image: str = ""  # a data address, once it is drawn
    problem: str = ""


@dataclass
class Section:
    title: str
    kind: str = ""
    notes: list[str] = field(default_factory=list)
    facts: list[tuple[str, str]] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    quoted: list[tuple[str, str]] = field(default_factory=list)  # long texts, each with its heading


def number(cell: Any) -> str:
    """Three decimals, or three digits of a small number. Text stays as it is."""
    if cell is None:
        return NONE
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, int):
        return f"{cell:,}".replace("-", "\N{MINUS SIGN}")
    if isinstance(cell, float):
        return (f"{cell:.3g}" if 0 < abs(cell) < 0.001 else f"{cell + 0:,.3f}").replace("-", "\N{MINUS SIGN}")
    return as_text(cell)


def measure(cell: float | None) -> str:
    """A statistic, which is stored as 1 where it is 1.0."""
    return number(None if cell is None else float(cell))


def interval(low: float | None, high: float | None) -> str:
    return NONE if low is None or high is None else f"{measure(low)} to {measure(high)}"


def p_value(p: float | None) -> str:
    return NONE if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}"


def percent(share: float) -> str:
    return f"{share * 100:g}%"


def count(amount: int, thing: str, things: str = "") -> str:
    return f"{amount:,} {thing if amount == 1 else things or thing + 's'}"


def listed(things: Iterable[str], most: int = 12) -> str:
    names = list(things)
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def short(text: str, most: int = MAX_CELL) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def quoted(text: str) -> str:
    return f"“{short(text)}”"


def days(first: float, last: float) -> str:
    start, end = (f"{(day := datetime.fromtimestamp(at, UTC)).day} {day:%B %Y}" for at in (first, last))
    return f"on {start}" if start == end else f"from {start} to {end}"
