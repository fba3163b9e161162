"""A table's columns as integer codes, so that a million rows are read once and held compactly."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, Self

import numpy as np

from workflows.aggregation.kinds import kind_of_lists, list_in
from workflows.blocks.cells import as_number
from workflows.blocks.plots import in_order
from workflows.errors import BlockError
from workflows.inference.bootstrap import Coefficient
from workflows.inference.repeated import Codes, Floats
from workflows.values import CHUNK_ROWS, Row, as_text, batches

EMPTY = -1
MAX_CONDITIONS = 50
LONGEST_SCALE = 11  # more different whole numbers than this are more likely quantities than classes
LARGEST = 1e60  # its fourth power is still a float


@dataclass(frozen=True)
class Coded:
    """A column. Its texts are sorted, so that the order of the rows changes no code."""

    name: str
    texts: Sequence[str]
    codes: Codes

    @classmethod
    def of(cls, name: str, texts: Sequence[str], codes: Codes) -> Self:
        """From texts in any order, which may repeat or be blank."""
        kept = sorted(filter(str.strip, dict.fromkeys(texts)))
        return cls(name, kept, _recode(texts, kept, codes))

    def codes_among(self, texts: Sequence[str]) -> Codes:
        return _recode(self.texts, texts, self.codes)

    @cached_property
    def numbers(self) -> Floats | None:
        """The number that each text spells, if all do."""
        numbers = []
        for text in self.texts:
            if (number := _as_measurement(text)) is None:
                return None
            numbers.append(number)
        return np.array(numbers, dtype=float)

    def require_numbers(self, *, param: str, remedy: str) -> Floats:
        if self.numbers is None:
            found = next(text for text in self.texts if _as_measurement(text) is None)
            raise BlockError(f"It needs numbers in “{self.name}”, but found “{found[:60]}”. {remedy}", param=param)
        return self.numbers

    def why_not_numbers(self) -> str:
        """A warning where a stray text, such as NA, makes choices of what look like ratings."""
        strays = [text for text in self.texts if _as_measurement(text) is None] if self.numbers is None else []
        if not 0 < 2 * len(strays) < len(self.texts):
            return ""
        return f"“{self.name}” is read as choices, because “{strays[0][:60]}” is not a number."

    @cached_property
    def has_lists(self) -> bool:
        return bool(self.texts) and all(_as_list(text) is not None for text in self.texts)

    @cached_property
    def has_rankings(self) -> bool:
        return self.has_lists and kind_of_lists([_as_list(text) or [] for text in self.texts])[0] == "ranking"

    def sets(self) -> list[frozenset[str]]:
        """The options that each text holds. One that is no list is a single option."""
        return [frozenset([text] if (parts := _as_list(text)) is None else map(as_text, parts)) for text in self.texts]

    def unordered(self) -> Self:
        return self.of(self.name, [as_text(sorted(options)) for options in self.sets()], self.codes)

    def require_filled(self, rows: Any, *, param: str) -> Codes:
        if len(gaps := np.flatnonzero(rows & (self.codes == EMPTY))):
            raise BlockError(
                f"Row {gaps[0] + 1:,} has an answer but no “{self.name}”. Fill it in, or filter such rows out.",
                param=param,
            )
        return self.codes


def read_columns(rows: Iterable[Row], names: Iterable[str]) -> dict[str, Coded]:
    indexes: dict[str, defaultdict[str, int]] = {name: defaultdict(count().__next__) for name in names}
    parts: dict[str, list[Codes]] = {name: [np.zeros(0, np.int64)] for name in indexes}
    for batch in batches(rows, CHUNK_ROWS):
        for name, index in indexes.items():
            codes = [index[cell if type(cell := row.get(name)) is str else as_text(cell)] for row in batch]
            parts[name].append(np.array(codes))
    return {name: Coded.of(name, list(index), np.concatenate(parts[name])) for name, index in indexes.items()}


def by_condition(column: Coded | None, row_count: int) -> Iterator[tuple[Row, Codes]]:
    """The cells that begin each condition's output rows, and the numbers of its input rows."""
    if column is None or not column.texts:
        yield {}, np.arange(row_count)
        return
    if len(column.texts) > MAX_CONDITIONS:
        raise BlockError(
            f"“{column.name}” has {len(column.texts):,} different values, and there can be {MAX_CONDITIONS} "
            "conditions. Choose another column, or filter the rows first.",
            param="condition",
        )
    for text in in_order(set(column.texts)):
        yield {"condition": text}, np.flatnonzero(column.codes == column.texts.index(text))
    if len(rest := np.flatnonzero(column.codes == EMPTY)):
        yield {"condition": None}, rest


def tidy(number: float | None) -> float | None:
    """Six decimals, or six digits of a small number. The rest would differ from one machine to another."""
    if number is None:
        return None
    return (round(float(number), 6) if abs(number) >= 0.1 else float(f"{round(number, 14):.6g}")) + 0.0


def cells_of(coefficient: Coefficient) -> Row:
    return {"value": tidy(coefficient.value), "low": tidy(coefficient.low), "high": tidy(coefficient.high)}


def note_of(*sentences: str) -> str | None:
    return " ".join(filter(None, sentences)) or None


def _recode(texts: Sequence[str], among: Sequence[str], codes: Codes) -> Codes:
    places = {text: place for place, text in enumerate(among)}
    return np.array([*(places.get(text, EMPTY) for text in texts), EMPTY])[codes]


def _as_measurement(text: str) -> float | None:
    number = as_number(text) if text.strip("0") else 0  # people type 00 for nothing
    return None if number is None or abs(number) > LARGEST else number


def _as_list(text: str) -> list[Any] | None:
    return list_in(text) if text.startswith("[") else None
