"""A task's design: what each item shows, and what is asked about it."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Discriminator, Tag

from runs.crowd.task.base import Part, Question, When
from runs.crowd.task.choices import AskChoice, AskPairwise, AskRanking
from runs.crowd.task.marks import AskBoxes, AskHighlight
from runs.crowd.task.scales import AskLikert, AskNumber, AskSlider, Numeric
from runs.crowd.task.shows import ShowAudio, ShowImage, ShowMarkdown, ShowNote, ShowSideBySide, ShowText, ShowVideo
from runs.crowd.task.writing import AskText
from workflows.errors import suggest

__all__ = ["AnyQuestion", "AskChoice", "Element", "Question", "check_conditions"]

_Shows = (
    Annotated[ShowText, Tag("<show text>")]
    | Annotated[ShowNote, Tag("<show note>")]
    | Annotated[ShowMarkdown, Tag("<show markdown>")]
    | Annotated[ShowImage, Tag("<show image>")]
    | Annotated[ShowAudio, Tag("<show audio>")]
    | Annotated[ShowVideo, Tag("<show video>")]
    | Annotated[ShowSideBySide, Tag("<show side_by_side>")]
)
_Asks = (
    Annotated[AskChoice, Tag("<ask choice>")]
    | Annotated[AskLikert, Tag("<ask likert>")]
    | Annotated[AskNumber, Tag("<ask number>")]
    | Annotated[AskSlider, Tag("<ask slider>")]
    | Annotated[AskText, Tag("<ask text>")]
    | Annotated[AskRanking, Tag("<ask ranking>")]
    | Annotated[AskPairwise, Tag("<ask pairwise>")]
    | Annotated[AskHighlight, Tag("<ask highlight>")]
    | Annotated[AskBoxes, Tag("<ask boxes>")]
)
_ASKS = "`ask` (choice, likert, number, slider, text, ranking, pairwise, highlight or boxes)"
_SHOWS = "`show` (text, note, markdown, image, audio, video or side_by_side)"


def _kind(element: Any) -> str:
    given = element if isinstance(element, dict) else getattr(element, "__dict__", {})
    return f"<show {given['show']}>" if "show" in given else f"<ask {given.get('ask')}>"


def _by_kind(message: str) -> Discriminator:
    return Discriminator(_kind, custom_error_type="unknown_element", custom_error_message=message)


Element = Annotated[_Shows | _Asks, _by_kind(f"Each part of a task has {_SHOWS} or {_ASKS}")]
AnyQuestion = Annotated[_Asks, _by_kind(f"Each question has {_ASKS}")]


def check_conditions(elements: Sequence[Part]) -> None:
    """Raises ValueError, as a validator does, for a `when` that cannot work."""
    earlier: dict[str, Question] = {}
    for number, element in enumerate(elements, 1):
        if element.when and (fault := _fault(element.when, earlier)):
            raise ValueError(f"Part {number} depends on “{element.when.question}”, {fault}")
        if isinstance(element, Question):
            earlier[element.name] = element


def _fault(when: When, earlier: dict[str, Question]) -> str:
    if (question := earlier.get(when.question)) is None:
        return f"which is not an earlier question's name. {suggest(when.question, earlier)}"
    if not isinstance(question, Numeric) and (when.at_least is not None or when.at_most is not None):
        return "which gives no number. Remove `at_least` and `at_most`"
    if when.answer and not isinstance(question, AskChoice | AskLikert | AskPairwise):
        return "which has no options. Remove `answer`"
    if isinstance(question, AskChoice) and question.options_column:
        return ""
    values = [str(offer.value) for offer in question.offers({}, "", {})]
    unknown = [answer for answer in when.answer if answer not in values]
    return f"which has no answer “{unknown[0]}”. {suggest(unknown[0], values)}" if unknown else ""
