"""For each kind of question: how a model is told to answer it, and how its answer becomes a cell for `clean`."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from runs.crowd.task.base import Offer, Question, Shown
from runs.crowd.task.choices import AskChoice, AskPairwise, AskRanking, one_of
from runs.crowd.task.marks import MAX_MARKS, SIDES, AskHighlight, Marking, places_of
from runs.crowd.task.scales import AskLikert, AskNumber, AskSlider
from runs.crowd.task.words import BadResponse
from runs.crowd.task.writing import MAX_TEXT_ANSWER, AskText
from workflows.values import as_text

Schema = dict[str, Any]

# Servers read a chat template's own marks, such as <|im_end|>, </s> or [INST], wherever they stand in a message.
_TEMPLATE_MARK = re.compile(r'<(?=[^\s<>"]{1,60}>|[|\uff5c])|\[(?=/?[A-Za-z_]*[A-Z_]{3}\])|[\x85\u2028\u2029]')


@dataclass(frozen=True, slots=True)
class AnswerForm:
    advice: str
    schema: Schema
    to_cell: Callable[[Any], Any] = lambda given: given


def quoted(text: str) -> str:
    """As a JSON string on one line, which nothing in the text can end."""
    return _TEMPLATE_MARK.sub(lambda mark: f"\\u{ord(mark[0]):04x}", orjson.dumps(text).decode())


def record(properties: dict[str, Schema]) -> Schema:
    """The strict form, which every server reads. Limits go in words, since servers differ in those that they take."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def answer_form(question: Question, shown: Shown, offers: Sequence[Offer]) -> AnswerForm:
    match question:
        case AskChoice() | AskRanking() | AskPairwise():
            return _picking(question, Names(offers))
        case AskLikert():
            points = ", ".join(f"{o.value} ({quoted(o.label)})" if o.label else str(o.value) for o in offers)
            return AnswerForm(f"One of: {points}.", {"type": "integer", "enum": [o.value for o in offers]})
        case AskNumber() | AskSlider():
            return _number(question)
        case AskText():
            least = f", of at least {question.min_length} characters" if question.min_length > 1 else ""
            most = f", of at most {question.max_length} characters" if question.max_length < MAX_TEXT_ANSWER else ""
            return AnswerForm(f"Text in your own words{least}{most}.", {"type": "string"}, _text)
        case Marking():
            return _marking(question, shown, Names(offers))
    raise NotImplementedError(type(question))


class Names:
    """A model reads the labels that people read, since a value may give the game away."""

    def __init__(self, offers: Sequence[Offer]) -> None:
        counts = Counter(offer.label for offer in offers)
        self._values = {o.label if counts[o.label] == 1 else f"{o.label} ({o.value})": o.value for o in offers}
        self.schema = {"type": "string", "enum": list(self._values)}
        self.listed = ", ".join(map(quoted, self._values))

    def value_of(self, name: Any) -> Any:
        return self._values[one_of(name, self._values)]

    def values_of(self, names: Any) -> list[Any]:
        return [self.value_of(name) for name in _list(names)]


def _picking(question: AskChoice | AskRanking | AskPairwise, names: Names) -> AnswerForm:
    if isinstance(question, AskRanking):
        advice = f"A list of {question.places(len(names.schema['enum']))} of these, in order and each once"
    elif isinstance(question, AskChoice) and question.multiple:
        most = f" and at most {question.max_choices}" if question.max_choices else ""
        advice = f"A list of all that apply, at least {question.min_choices}{most}"
    else:
        return AnswerForm(f"One of: {names.listed}.", names.schema, lambda given: [names.value_of(given)])
    return AnswerForm(f"{advice}: {names.listed}.", {"type": "array", "items": names.schema}, names.values_of)


def _number(question: AskNumber | AskSlider) -> AnswerForm:
    low, high, step = question.limits()
    ends = (question.min_label, question.max_label) if isinstance(question, AskSlider) else ("", "")
    parts = ["A number"]
    for word, bound, label in zip(("at least", "at most"), (low, high), ends, strict=True):
        if bound is not None:
            parts.append(f"{word} {as_text(bound)}" + (f" ({quoted(label)})" if label else ""))
    if step:
        parts.append(f"in steps of {as_text(step)}")
    if isinstance(question, AskNumber) and question.unit:
        parts.append(f"in {question.unit}")
    is_whole = step and not step % 1 and not (low or 0) % 1
    return AnswerForm(f"{', '.join(parts)}.", {"type": "integer" if is_whole else "number"})


def _marking(question: Marking, shown: Shown, names: Names) -> AnswerForm:
    is_text = isinstance(question, AskHighlight)
    if is_text:
        fields: dict[str, Schema] = {"quote": {"type": "string"}, "occurrence": {"type": "integer"}}
        advice = (
            'A list of passages of this text, each an object with "quote" (copied exactly) and "occurrence" '
            "(1 for the first place where the text has those words, 2 for the second, and so on)."
        )
    else:
        fields = {side: {"type": "number"} for side in SIDES}
        advice = (
            'A list of boxes on this image, each an object with "x" and "y" (its top left corner), "width" and '
            '"height", all as fractions of the image from 0 to 1.'
        )
    if question.labels:
        fields["label"] = names.schema
        advice += f' Each has a "label", one of: {names.listed}.'
    advice += f" At most {question.max_marks}." if question.max_marks < MAX_MARKS else ""
    advice += " An empty list if there is nothing to mark." if question.allow_none else " At least one."

    def to_mark(given: Any) -> dict[str, Any]:
        if not isinstance(given, dict):
            raise BadResponse("unreadable", "Each mark should be a JSON object.")
        mark = _locate(given, shown[question.column]) if is_text else given
        return mark | {"label": names.value_of(given.get("label"))} if question.labels else mark

    schema = {"type": "array", "items": record(fields)}
    return AnswerForm(advice, schema, lambda given: [to_mark(each) for each in _list(given)])


def _locate(given: dict[str, Any], whole: str) -> dict[str, Any]:
    """Models copy well and count characters badly."""
    quote, occurrence = given.get("quote"), given.get("occurrence")
    if not (isinstance(quote, str) and quote.strip()):
        raise BadResponse("unreadable", "Each passage needs a quote.")
    if not (places := places_of(quote.strip(), whole)):
        raise BadResponse("unreadable", f"The text does not have “{quote[:100]}”. Copy it exactly.")
    if len(places) == 1:
        occurrence = 1
    if type(occurrence) is not int or not 1 <= occurrence <= len(places):
        raise BadResponse("unreadable", f"The text has “{quote[:100]}” {len(places)} times. Say which is meant.")
    return dict(zip(("start", "end"), places[occurrence - 1], strict=True))


def _list(given: Any) -> list[Any]:
    if not isinstance(given, list):
        raise BadResponse("unreadable", "It should be a JSON list.")
    return given


def _text(given: Any) -> str:
    if not isinstance(given, str):
        raise BadResponse("unreadable", "It should be a JSON string.")
    return given
