"""Questions answered by picking: choices, rankings and comparisons of two."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from random import Random
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from runs.crowd.task.base import (
    ADVANCED,
    Column,
    Format,
    Offer,
    Question,
    Shown,
    Text,
    as_list,
    lines_of,
    loosely,
    unpacked,
)
from runs.crowd.task.words import BadResponse, say
from workflows.blocks.base import COLUMN, Parameters
from workflows.errors import suggest
from workflows.values import as_text

MAX_OPTIONS = 1000
TIE = "tie"


class Option(Parameters):
    value: Text = Field(pattern=r"\S", description="What the output holds.")
    label: Text = Field("", description="What participants read, if that differs.")


def _distinct(options: list[Option]) -> list[Option]:
    for value, count in Counter(option.value for option in options).items():
        if count > 1:
            raise ValueError(f"“{value}” is there twice. Remove one")
    return options


Options = Annotated[
    list[
        Annotated[
            Option, BeforeValidator(lambda given: given if isinstance(given, dict | Option) else {"value": given})
        ]
    ],
    Field(max_length=MAX_OPTIONS),
    AfterValidator(_distinct),
]


def labels_of(options: Iterable[Option]) -> dict[str, str]:
    return {option.value: option.label or option.value for option in options}


def one_of(cell: Any, values: Iterable[str]) -> str:
    if (text := as_text(cell)) in values:
        return text
    alike = [value for value in values if loosely(value) == loosely(text)]
    if len(alike) != 1:
        raise BadResponse("not_an_option", suggest(text[:100], values), text=text[:100])
    return alike[0]


class WithOptions(Question):
    options: Options = Field([], json_schema_extra={"starts": [{"value": ""}, {"value": ""}]})
    options_column: str = Field(
        "",
        description="Each item's own options, before any above: a JSON list, one on each line, or `a|b|c`.",
        json_schema_extra=COLUMN | ADVANCED,
    )
    shuffle: bool = Field(False, description="A random order, for each participant and item.")
    keep_last: int = Field(
        0, ge=0, description="How many options stay at the end, such as “Other”.", json_schema_extra=ADVANCED
    )

    @model_validator(mode="after")
    def _has_options(self) -> Self:
        if len(self.options) < 2 and not self.options_column:
            raise ValueError("Give it at least 2 `options`, or an `options_column`")
        return self

    def columns(self) -> list[str]:
        return [self.options_column] if self.options_column else []

    def labels(self, shown: Shown) -> dict[str, str]:
        """By value, in the design's order."""
        fixed = labels_of(self.options)
        if not self.options_column:
            return fixed
        cell = unpacked(shown.get(self.options_column, ""))
        if isinstance(cell, str):
            cell = lines if len(lines := lines_of(cell)) > 1 else [part.strip() for part in cell.split("|")]
        return {value: value for value in map(as_text, cell) if value.strip() and value not in fixed} | fixed

    def can_be_asked(self, shown: Shown) -> bool:
        return bool(self.options or self.labels(shown))

    def offers(self, shown: Shown, seed: str, words: Mapping[str, str]) -> list[Offer]:
        offers = [Offer(value, label) for value, label in self.labels(shown).items()]
        if self.shuffle:
            moving = max(len(offers) - self.keep_last, 0)
            offers[:moving] = Random(seed).sample(offers[:moving], moving)
        return offers

    def describe(self, response: Any, shown: Shown, words: Mapping[str, str]) -> str:
        labels = self.labels(shown)
        return ", ".join(labels.get(value, value) for value in as_list(response))

    def _read(self, parts: Sequence[Any], shown: Shown | None) -> tuple[list[str], Iterable[str]]:
        """The values that the parts name, and all that there are."""
        parts = [part for part in parts if as_text(part).strip()]
        if shown is None and self.options_column:
            values = list(map(as_text, parts))
            return values, dict.fromkeys(values)
        known = self.labels(shown or {})
        return [one_of(part, known) for part in parts], known


class AskChoice(WithOptions):
    """Ask a choice"""

    template = "choice"
    settles_as = "choice"
    ask: Literal["choice"]
    multiple: bool = Field(False, description="Allow several, and give them as a list.")
    min_choices: int = Field(1, ge=1, description="Where several are allowed.", json_schema_extra=ADVANCED)
    max_choices: int | None = Field(None, ge=1, json_schema_extra=ADVANCED)
    dropdown: bool = Field(False, description="For one of many options.", json_schema_extra=ADVANCED)

    @model_validator(mode="after")
    def _can_be_answered(self) -> Self:
        if not self.multiple and (self.min_choices > 1 or self.max_choices):
            raise ValueError("`min_choices` and `max_choices` need `multiple`. Turn it on, or remove them")
        if self.multiple and self.dropdown:
            raise ValueError("A `dropdown` takes one choice. Turn it off, or `multiple`")
        if self.min_choices > min(
            self.max_choices or MAX_OPTIONS, MAX_OPTIONS if self.columns() else len(self.options)
        ):
            raise ValueError("`min_choices` is more than can be chosen. Lower it")
        return self

    @property
    def gives_list(self) -> bool:
        return self.multiple

    def _clean(self, cell: Any, shown: Shown | None) -> Any:
        if self.multiple and isinstance(cell, str) and cell not in self.labels(shown or {}):
            cell = lines_of(cell)
        values, known = self._read(as_list(cell), shown)
        if not (self.multiple and values):
            return values[0] if values else None
        chosen, known = set(values), list(known)
        if len(chosen) < (least := min(self.min_choices, len(known))):
            raise BadResponse("too_few", n=least)
        if self.max_choices and len(chosen) > self.max_choices:
            raise BadResponse("too_many", n=self.max_choices)
        return [value for value in known if value in chosen]

    def agrees(self, response: Any, accepted: Any) -> bool:
        return set(as_list(response)) == set(as_list(accepted))

    def invent(self, draws: Random, shown: Shown) -> Any:
        values = list(self.labels(shown))
        if not self.multiple:
            return draws.choice(values)
        most = min(self.max_choices or self.min_choices + 2, len(values))
        chosen = set(draws.sample(values, draws.randint(min(self.min_choices, most), most)))
        return [value for value in values if value in chosen]


class AskRanking(WithOptions):
    """Ask a ranking"""

    template = "ranking"
    ask: Literal["ranking"]
    top: int | None = Field(None, ge=1, description="Rank only this many. All, unless given.")

    @property
    def gives_list(self) -> bool:
        return True

    def places(self, options: int) -> int:
        return min(self.top or options, options)

    def from_form(self, given: list[str], offers: list[Offer]) -> Any:
        return super().from_form(given[0].split(",") if given else [], offers)

    def to_form(self, response: Any, offers: list[Offer]) -> list[str]:
        return [",".join(super().to_form(response, offers))]

    def _clean(self, cell: Any, shown: Shown | None) -> Any:
        parts = [part.strip() for part in cell.split(">")] if isinstance(cell, str) else as_list(cell)
        values, known = self._read(parts, shown)
        places = self.places(len(list(known)))
        if values and not len(values) == len(set(values)) == places:
            raise BadResponse("rank_all", n=places)
        return values or None

    def invent(self, draws: Random, shown: Shown) -> Any:
        values = list(self.labels(shown))
        return draws.sample(values, self.places(len(values)))

    def mistake(self, right: Any, person: Random, shown: Shown) -> Any:
        if len(right) < 2:
            return self.invent(person, shown)
        at = person.randrange(len(right) - 1)
        return [*right[:at], right[at + 1], right[at], *right[at + 2 :]]


class AskPairwise(Question):
    """Ask which of two"""

    template = "pairwise"
    settles_as = "choice"
    ask: Literal["pairwise"]
    first: Column
    second: Column
    shown_as: Format = "text"
    tie: bool = Field(False, description="Allow “About the same”, which is stored as `tie`.")
    shuffle: bool = Field(True, description="Swap the sides at random. The answer is the name of the winning column.")

    @model_validator(mode="after")
    def _has_two_sides(self) -> Self:
        if self.first == self.second:
            raise ValueError("`first` and `second` are the same column. Change one")
        if self.tie and TIE in (self.first, self.second):
            raise ValueError(f"A tie is stored as “{TIE}”, which is also a column here. Rename that column")
        return self

    @property
    def values(self) -> list[str]:
        return [self.first, self.second, TIE][: 2 + self.tie]

    def cells(self) -> list[tuple[str, Format]]:
        return [(self.first, self.shown_as), (self.second, self.shown_as)]

    def offers(self, shown: Shown, seed: str, words: Mapping[str, str]) -> list[Offer]:
        values = self.values
        if self.shuffle and Random(seed).random() < 0.5:
            values[:2] = self.second, self.first
        keys = ("first_side", "second_side", "tie")
        return [Offer(value, say(words, key)) for value, key in zip(values, keys, strict=False)]

    def _clean(self, cell: Any, shown: Shown | None) -> Any:
        return one_of(cell, self.values)

    def describe(self, response: Any, shown: Shown, words: Mapping[str, str]) -> str:
        if self.tie and response == TIE:
            return say(words, "tie")
        if self.shown_as in ("text", "markdown"):
            return f"“{text[:200]}…”" if len(text := shown[response]) > 200 else f"“{text}”"
        return str(response)

    def invent(self, draws: Random, shown: Shown) -> Any:
        return draws.choice(self.values)
