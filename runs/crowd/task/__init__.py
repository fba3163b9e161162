"""A task's design: what each item shows, and what is asked about it."""

from collections import Counter
from random import Random
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Discriminator, Field, Tag, field_validator

from workflows.blocks.base import COLUMN, Parameters
from workflows.errors import Refusal, suggest
from workflows.values import as_text

MAX_TEXT_ANSWER = 20_000

Text = Annotated[str, BeforeValidator(lambda value: as_text(value) if isinstance(value, bool) else value)]


class ShowText(Parameters):
    """Show text"""

    show: Literal["text"]
    column: str = Field(min_length=1, json_schema_extra=COLUMN)
    caption: str | None = Field(None, description="Above the text. The column's name, unless given; empty for none.")
    heading: bool = Field(False, description="Show it as the item's title.")

    def columns(self) -> list[str]:
        """The columns of an item that this part needs. Participants' browsers may get these, and no others."""
        return [self.column]


class Question(Parameters):
    name: str = Field(min_length=1, max_length=200, description="The column that holds the answers.")
    question: str = Field("", max_length=2000)
    required: bool = True

    def columns(self) -> list[str]:
        return []

    def clean(self, given: list[str]) -> Any:
        """The answer to store, from what a form or a recording gave. None stands for no answer."""
        given = [text for text in given if text.strip()]
        if not given and self.required:
            raise Refusal("This question needs an answer.")
        return self._clean(given) if given else None

    def _clean(self, given: list[str]) -> Any:
        raise NotImplementedError

    def make_up(self, truth: Random, person: Random, skill: float) -> list[str]:
        """A simulated answer. `truth` gives everybody the same draws for one item."""
        raise NotImplementedError


class Option(Parameters):
    value: Text = Field(pattern=r"\S", description="What the output holds.")
    label: Text = Field("", description="What participants read, if that differs.")


class AskChoice(Question):
    """Ask a choice"""

    ask: Literal["choice"]
    options: list[
        Annotated[Option, BeforeValidator(lambda option: option if isinstance(option, dict) else {"value": option})]
    ] = Field(min_length=2, max_length=1000)
    multiple: bool = Field(False, description="Allow several, and give them as a list.")

    @field_validator("options")
    @classmethod
    def _distinct(cls, options: list[Option]) -> list[Option]:
        [(value, count)] = Counter(option.value for option in options).most_common(1)
        if count > 1:
            raise ValueError(f"“{value}” is there twice. Remove one")
        return options

    def _clean(self, given: list[str]) -> Any:
        chosen = {self._option(text) for text in given}
        if self.multiple:
            return [option.value for option in self.options if option.value in chosen]
        if len(chosen) > 1:
            raise Refusal("Choose only one.")
        return chosen.pop()

    def _option(self, text: str) -> str:
        values = [option.value for option in self.options]
        if text in values:
            return text
        alike = [value for value in values if _loosely(value) == _loosely(text)]
        if len(alike) != 1:
            raise Refusal(f"“{text[:100]}” is not one of the options. {suggest(text[:100], values)}")
        return alike[0]

    def make_up(self, truth: Random, person: Random, skill: float) -> list[str]:
        right = truth.choice(self.options)
        others = [option for option in self.options if option is not right]
        return [(right if person.random() < skill else person.choice(others)).value]


class AskText(Question):
    """Ask an open question"""

    ask: Literal["text"]
    lines: int = Field(1, ge=1, le=30, description="The height of the box.")

    def _clean(self, given: list[str]) -> Any:
        text = given[0].replace("\r\n", "\n")
        if len(text) > MAX_TEXT_ANSWER:
            raise Refusal(f"Keep this under {MAX_TEXT_ANSWER:,} characters.")
        return text

    def make_up(self, truth: Random, person: Random, skill: float) -> list[str]:
        right = truth.randrange(100)
        return [f"Simulated answer {right if person.random() < skill else person.randrange(100)}"]


def _loosely(text: str) -> str:
    """Spreadsheets change the case of TRUE, and data frames write 1 as 1.0."""
    return " ".join(text.split()).casefold().removesuffix(".0")


def _kind(element: Any) -> str:
    given = element if isinstance(element, dict) else getattr(element, "__dict__", {})
    return f"<show {given['show']}>" if "show" in given else f"<ask {given.get('ask')}>"


Element = Annotated[
    Annotated[ShowText, Tag("<show text>")]
    | Annotated[AskChoice, Tag("<ask choice>")]
    | Annotated[AskText, Tag("<ask text>")],
    Discriminator(
        _kind,
        custom_error_type="unknown_element",
        custom_error_message="Each part of a task is one of `show: text`, `ask: choice` and `ask: text`",
    ),
]

AnyQuestion = Annotated[
    Annotated[AskChoice, Tag("<ask choice>")] | Annotated[AskText, Tag("<ask text>")],
    Discriminator(_kind, custom_error_type="unknown_element", custom_error_message="Each question has `ask`"),
]
