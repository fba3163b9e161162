"""A page of items as a form: what to draw, and the cleaned responses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.http import QueryDict

from runs.crowd.task import AskChoice, Element, ShowText
from workflows.errors import Refusal


@dataclass(slots=True)
class Part:
    element: Element
    text: str = ""  # shown, or typed so far
    caption: str = ""
    name: str = ""
    options: list[tuple[int, str, bool]] = field(default_factory=list)  # number, label, chosen
    error: str = ""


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
    ) -> None:
        """`seed` settles any shuffling, and is the same when the page is drawn and when it is posted."""
        self._posted = posted
        self.responses: dict[int, dict[str, Any]] = {unit_id: {} for unit_id in shown}
        self.items = [
            [self._part(element, unit_id, columns, f"u{unit_id}-{index}") for index, element in enumerate(elements)]
            for unit_id, columns in shown.items()
        ]
        self.is_valid = not any(part.error for item in self.items for part in item)

    def _part(self, element: Element, unit_id: int, columns: dict[str, str], name: str) -> Part:
        if isinstance(element, ShowText):
            caption = element.column.replace("_", " ") if element.caption is None else element.caption
            return Part(element, text=columns[element.column], caption=caption)
        given = self._posted.getlist(name) if self._posted else []
        part = Part(element, text="".join(given[:1]), caption=element.question or element.name, name=name)
        if isinstance(element, AskChoice):
            # Forms carry options by number: browsers rewrite line breaks in values, and a value may give the game away.
            part.options = [
                (n, option.label or option.value, str(n) in given) for n, option in enumerate(element.options)
            ]
            given = [element.options[number].value for number, _, chosen in part.options if chosen]
        if self._posted is not None:
            try:
                self.responses[unit_id][element.name] = element.clean(given)
            except Refusal as refusal:
                part.error = str(refusal)
        return part
