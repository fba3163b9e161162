"""A page of items as a form: what to draw, and the cleaned responses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import orjson
from django.http import QueryDict
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from runs.crowd.participation.markdown import markdown_html
from runs.crowd.participation.media import Medium, locate, media_cells
from runs.crowd.task import Element, Question
from runs.crowd.task.base import Format, Offer, Shown, When
from runs.crowd.task.choices import AskChoice, AskPairwise, AskRanking
from runs.crowd.task.marks import Marking
from runs.crowd.task.scales import AskLikert, Numeric
from runs.crowd.task.shows import ShowImage, ShowNote, ShowText
from runs.crowd.task.words import WORDS, BadResponse, say
from workflows.values import as_text

SCRIPT_WORDS = ("retrying", "not_accepted", "media_missing", "remove", "label", "box")
_ANY_FIELD = SafeString("<field>")  # users' text is escaped, so it cannot hold this
_DIGITS = frozenset("0123456789")


@dataclass(slots=True)
class Cell:
    """One of an item's cells, ready to draw."""

    format: Format
    content: str  # text, safe HTML, or a file's address
    alt: str = ""


@dataclass(slots=True)
class Choice:
    position: str
    label: str
    key: str  # the digit that chooses it
    is_chosen: bool
    value: str = ""  # a scale's number
    cell: Cell | None = None


@dataclass(slots=True)
class Drawn:
    """One part of one item."""

    element: Element
    cells: list[Cell]
    caption: str = ""
    condition: str = ""  # JSON for the script
    # Of a question:
    name: str = ""
    given: str = ""
    offers: list[Offer] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)
    error: str = ""
    html: str = ""

    @property
    def template(self) -> str:
        return f"crowd/parts/{self.element.template}.html"

    @property
    def must_answer(self) -> bool:
        """For the browser to enforce. Without a script it cannot tell whether a condition holds."""
        return isinstance(self.element, Question) and self.element.required and not self.condition


class PageForm:
    def __init__(
        self,
        elements: Sequence[Element],
        shown: dict[int, dict[str, str]],
        posted: QueryDict | None = None,
        *,
        seed: str,
        project_id: int,
        words: Mapping[str, str],
        blank_questions: dict[int, str] | None = None,
    ) -> None:
        """`seed` settles any shuffling, and is the same when the page is drawn and when it is posted.

        Forms with the same elements and words may share `blank_questions`, which they fill with HTML.
        """
        self._elements, self._shown, self._posted = elements, shown, posted
        self._seed, self._project_id = seed, project_id
        self._places = {unit_id: place for place, unit_id in enumerate(shown, 1)}
        self.words = WORDS | {key: text for key, text in words.items() if text}
        self._errors: dict[str, str] = {}
        self._is_read_only = False
        self._blank_questions = {} if blank_questions is None else blank_questions
        self.responses = {unit_id: {} if posted is None else self._read(unit_id) for unit_id in shown}
        self.is_valid = not self._errors

    def displaying(self, responses: Mapping[int, Mapping[str, Any]]) -> Self:
        """Draws these responses, by unit, with no way to change them. Questions that have none are left out."""
        self._posted, self._is_read_only = QueryDict(mutable=True), True
        for unit_id, given in responses.items():
            for index, question in enumerate(self._elements):
                if isinstance(question, Question) and given.get(question.name) is not None:
                    fields = question.to_form(given[question.name], self._offers(question, unit_id))
                    self._posted.setlist(self._field_name(unit_id, index), fields)
        return self

    def _read(self, unit_id: int) -> dict[str, Any]:
        shown = self._shown[unit_id]
        responses: dict[str, Any] = {}
        for index, question in enumerate(self._elements):
            if not isinstance(question, Question):
                continue
            name, response = self._field_name(unit_id, index), None
            if question.applies(responses) and question.can_be_asked(shown):
                try:
                    cell = question.from_form(self._given(name), self._offers(question, unit_id))
                    if (response := question.clean(cell, shown)) is None and question.required:
                        raise BadResponse("needs_answer")
                except BadResponse as bad:
                    self._errors[name] = bad.in_words(self.words)
            responses[question.name] = response
        return responses

    def _field_name(self, unit_id: int, index: int) -> str:
        """By place on the page: ids follow the items' order, where gold is often together. Unit 0 is no item."""
        return f"u{unit_id and self._places[unit_id]}-{index}"

    def _given(self, name: str) -> list[str]:
        return [text for text in self._posted.getlist(name) if text] if self._posted else []

    def _offers(self, question: Question, unit_id: int) -> list[Offer]:
        return question.offers(self._shown[unit_id], f"{self._seed} {unit_id} {question.name}", self.words)

    @property
    def script_words(self) -> str:
        return _json({key: self.words[key] for key in SCRIPT_WORDS})

    @cached_property
    def items(self) -> list[tuple[str, list[Drawn]]]:
        """Each item's name and parts. Made only when the page is drawn, which a valid post is not."""
        return [
            (say(self.words, "item", n=number), self._item(unit_id)) for number, unit_id in enumerate(self._shown, 1)
        ]

    @cached_property
    def _media(self) -> dict[str, Medium]:
        return locate(self._project_id, (cell for cell, _ in media_cells(self._elements, self._shown.values())))

    def _item(self, unit_id: int) -> list[Drawn]:
        shown, parts = self._shown[unit_id], []
        asked: dict[str, Drawn] = {}
        for index, element in enumerate(self._elements):
            part = Drawn(element, [self._cell(shown[column], format) for column, format in element.cells()])
            if element.when and element.when.question in asked and not self._is_read_only:
                part.condition = _for_script(element.when, asked[element.when.question])
            if isinstance(element, Question):
                part.name, asked[element.name] = self._field_name(unit_id, index), part
                if not element.can_be_asked(shown) or (self._is_read_only and not self._given(part.name)):
                    continue
                self._fill_question(part, element, unit_id)
                part.html = self._question_html(part, index)
            else:
                self._fill_display(part, shown)
            parts.append(part)
        return parts

    def _question_html(self, part: Drawn, index: int) -> str:
        """Templates are most of a page's cost, so a question that is the same for every item is rendered once."""
        element = part.element
        if self._posted is not None or element.when or element.columns() or getattr(element, "shuffle", False):
            return self._render(part)
        if index not in self._blank_questions:
            self._blank_questions[index] = self._render(replace(part, name=_ANY_FIELD))
        return SafeString(self._blank_questions[index].replace(_ANY_FIELD, part.name))

    def _render(self, part: Drawn) -> str:
        context = {"part": part, "words": self.words, "is_read_only": self._is_read_only}
        return render_to_string("crowd/parts/question.html", context)

    def _cell(self, text: str, format: Format) -> Cell:
        if format == "text":
            return Cell(format, text)
        if format == "markdown":
            return Cell(format, markdown_html(text, self._project_id))
        if not text.strip():
            return Cell("text", "")
        medium = self._media.get(text)
        return Cell(format, medium.address if medium else "", self.words[format])

    def _fill_display(self, part: Drawn, shown: Shown) -> None:
        match element := part.element:
            case ShowText():
                part.caption = element.column.replace("_", " ") if element.caption is None else element.caption.strip()
            case ShowNote():
                part.cells = [self._cell(element.text, "markdown")]
            case ShowImage() if element.alt_column:
                part.cells[0].alt = shown[element.alt_column] or part.cells[0].alt

    def _fill_question(self, part: Drawn, question: Question, unit_id: int) -> None:
        given = self._given(part.name)
        part.caption, part.error = question.question or question.name, self._errors.get(part.name, "")
        part.given, part.offers = "".join(given[:1]), self._offers(question, unit_id)
        keys = _keys([str(offer.value) if isinstance(question, AskLikert) else offer.label for offer in part.offers])
        part.choices = [Choice(str(n), offer.label, keys[n], str(n) in given) for n, offer in enumerate(part.offers)]
        pairs = zip(part.choices, part.offers, strict=True)
        match question:
            case AskChoice() if question.multiple:
                part.settings = {"advice": self._how_many(question)}
            case AskLikert():
                for choice, offer in pairs:
                    choice.value = str(offer.value)
            case Numeric():
                part.settings = dict(zip(("min", "max", "step"), map(as_text, question.limits()), strict=True))
            case AskRanking():
                places = question.places(len(part.offers))
                part.settings = {"places": str(places), "advice": say(self.words, "ranking_help", n=places)}
            case AskPairwise():
                sides = dict(zip(question.columns(), part.cells, strict=True))
                for choice, offer in pairs:
                    choice.cell = sides.get(offer.value)
            case Marking():
                # As JSON, since HTML's parser changes line breaks and would move every offset after one.
                labels = [[offer.value, offer.label] for offer in part.offers]
                text = part.cells[0].content if part.cells[0].format == "text" else ""
                part.settings = {"json": _json({"text": text, "labels": labels, "most": question.max_marks})}

    def _how_many(self, question: AskChoice) -> str:
        least = say(self.words, "too_few", n=question.min_choices) if question.min_choices > 1 else ""
        most = say(self.words, "too_many", n=question.max_choices) if question.max_choices else ""
        return f"{least} {most}".strip() or self.words["choose_several"]


def _keys(labels: list[str]) -> list[str]:
    """The digit for each option. Where options are digits themselves, pressing 1 must never choose “0”."""
    if _DIGITS.isdisjoint(labels):
        return [str(number) if number < 10 else "" for number in range(1, len(labels) + 1)]
    return [label if label in _DIGITS else "" for label in labels]


def _for_script(when: When, source: Drawn) -> str:
    condition: dict[str, Any] = {"field": source.name}
    if isinstance(source.element, AskChoice | AskLikert | AskPairwise):
        condition["among"] = [str(n) for n, offer in enumerate(source.offers) if when.is_met_by(offer.value)]
    elif isinstance(source.element, Numeric):
        condition |= {"least": when.at_least, "most": when.at_most}
    return _json(condition)


def _json(value: Any) -> str:
    return orjson.dumps(value).decode()
