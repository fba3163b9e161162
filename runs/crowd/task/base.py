"""What all the parts of a task share."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from random import Random
from typing import Annotated, Any, ClassVar, Literal

import orjson
from pydantic import BeforeValidator, Field

from runs.crowd.task.words import BadResponse
from workflows.blocks.base import COLUMN, Parameters
from workflows.values import as_text

Shown = Mapping[str, str]  # an item's shown columns
Format = Literal["text", "markdown", "image", "audio", "video"]
MEDIA = ("image", "audio", "video")

# For `Field(json_schema_extra=...)`: the designer folds this setting away.
ADVANCED: dict[str, Any] = {"advanced": True}

Text = Annotated[str, BeforeValidator(lambda value: as_text(value) if isinstance(value, bool) else value)]
Column = Annotated[str, Field(min_length=1, json_schema_extra=COLUMN)]


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def unpacked(cell: Any) -> Any:
    """A spreadsheet holds a list as its JSON text."""
    if isinstance(cell, str) and cell.lstrip().startswith("["):
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(cell)
    return cell


def lines_of(text: str) -> list[str]:
    return [line.strip() for line in text.replace("\r", "\n").split("\n") if line.strip()]


def loosely(text: str) -> str:
    """Spreadsheets change the case of TRUE, and data frames write 1 as 1.0."""
    return " ".join(text.split()).casefold().removesuffix(".0")


class When(Parameters):
    question: str = Field(min_length=1, description="An earlier question's name.", json_schema_extra=COLUMN)
    answer: Annotated[list[Text], BeforeValidator(as_list)] = Field(
        [], max_length=1000, description="Any of these. Any answer at all, unless given."
    )
    at_least: float | None = None
    at_most: float | None = None

    def is_met_by(self, response: Any) -> bool:
        if response is None or response == []:
            return False
        if isinstance(response, int | float):
            if self.at_least is not None and response < self.at_least:
                return False
            if self.at_most is not None and response > self.at_most:
                return False
        return not self.answer or any(as_text(part) in self.answer for part in as_list(response))


class Part(Parameters):
    template: ClassVar[str]  # in templates/crowd/parts/

    when: When | None = Field(None, title="Only when", json_schema_extra=ADVANCED)

    def cells(self) -> list[tuple[str, Format]]:
        """The columns that this part displays, each with how."""
        return []

    def columns(self) -> list[str]:
        """The columns of an item that this part needs. Participants' browsers may get these, and no others."""
        return [column for column, _ in self.cells()]

    def applies(self, responses: Mapping[str, Any]) -> bool:
        """Given the responses to the questions before it."""
        if self.when is None or self.when.question not in responses:
            return True
        return self.when.is_met_by(responses[self.when.question])


@dataclass(slots=True)
class Offer:
    """Something to pick. Forms carry its position: browsers rewrite line breaks, and a value may give the game away."""

    value: Any
    label: str


class Question(Part):
    """In these methods a response is never None, and `shown` is None where the item is not known."""

    settles_as: ClassVar[Literal["choice", "rating"] | None] = None  # how adaptive votes judge its answers

    name: str = Field(min_length=1, max_length=200, description="The column that holds the answers.")
    question: str = Field("", max_length=2000)
    required: bool = True
    hint: str = Field("", max_length=2000, description="Smaller text under the question.", json_schema_extra=ADVANCED)

    @property
    def gives_list(self) -> bool:
        return False

    def can_be_asked(self, shown: Shown) -> bool:
        return True

    def offers(self, shown: Shown, seed: str, words: Mapping[str, str]) -> list[Offer]:
        """What there is to pick, in the order in which it is drawn."""
        return []

    def from_form(self, given: list[str], offers: list[Offer]) -> Any:
        """A form's fields as a cell for `clean`."""
        if not offers:
            return given[0] if given else None
        values = {str(position): offer.value for position, offer in enumerate(offers)}
        if not values.keys() >= set(given):
            raise BadResponse("unreadable")
        return [values[position] for position in given] or None

    def to_form(self, response: Any, offers: list[Offer]) -> list[str]:
        positions = {offer.value: str(position) for position, offer in enumerate(offers)}
        return [positions[value] for value in as_list(response)] if offers else [as_text(response)]

    def clean(self, cell: Any, shown: Shown | None = None) -> Any:
        """The response to store, from a form, a recording or a gold column. None stands for no answer."""
        if self.gives_list:
            cell = unpacked(cell)
        elif isinstance(cell, list):
            if len(cell) > 1:
                raise BadResponse("only_one")
            cell = cell[0] if cell else None
        is_blank = cell is None or (isinstance(cell, str) and not cell.strip())
        return None if is_blank else self._clean(cell, shown)

    def _clean(self, cell: Any, shown: Shown | None) -> Any:
        raise NotImplementedError

    def agrees(self, response: Any, accepted: Any) -> bool:
        return bool(response == accepted)

    def describe(self, response: Any, shown: Shown, words: Mapping[str, str]) -> str:
        return as_text(response)

    def invent(self, draws: Random, shown: Shown) -> Any:
        """A valid response, at random."""
        raise NotImplementedError

    def imitate(self, right: Any, person: Random, shown: Shown) -> Any:
        """What somebody who knows the right response gives: one that agrees with it."""
        return right

    def mistake(self, right: Any, person: Random, shown: Shown) -> Any:
        """What somebody gives who tries, and does not know."""
        return self.invent(person, shown)

    def make_up(self, truth: Random, person: Random, skill: float, shown: Shown, right: Any) -> Any:
        """A simulated response, around `right` or else what `truth` draws."""
        right = self.invent(truth, shown) if right is None else right
        if person.random() < skill:
            return self.imitate(right, person, shown)
        return self.mistake(right, person, shown) if person.random() < skill else self.invent(person, shown)
