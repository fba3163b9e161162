"""Questions answered by marking: passages of a text, and boxes on an image."""

import re
from collections.abc import Mapping
from random import Random
from typing import Any, Literal

from pydantic import Field

from runs.crowd.task.base import ADVANCED, Column, Format, Offer, Question, Shown
from runs.crowd.task.choices import Options, labels_of, one_of
from runs.crowd.task.shows import FileColumn
from runs.crowd.task.words import BadResponse, say

Mark = dict[str, Any]
MAX_MARKS = 500
MAX_COVER = 20  # times that an answer's passages, which each carry their text, may cover the whole
DECIMALS = 5  # finer than a pixel of any image that a browser can show
SIDES = ("x", "y", "width", "height")


class Marking(Question):
    """A response is a list of marks. An empty one says that there is nothing to mark, which is an answer."""

    column: Column
    labels: Options = Field([], description="Each mark gets one of these, if there are any.")
    allow_none: bool = Field(True, description="Offer “There is nothing to mark”, stored as an empty list.")
    max_marks: int = Field(MAX_MARKS, ge=1, le=MAX_MARKS, json_schema_extra=ADVANCED)
    min_overlap: float = Field(
        0.5,
        gt=0,
        le=1,
        description="With a gold mark, to be right: intersection over union.",
        json_schema_extra=ADVANCED,
    )

    @property
    def gives_list(self) -> bool:
        return True

    def offers(self, shown: Shown, seed: str, words: Mapping[str, str]) -> list[Offer]:
        return [Offer(value, label) for value, label in labels_of(self.labels).items()]

    def from_form(self, given: list[str], offers: list[Offer]) -> Any:
        if given and not given[0].startswith("["):
            raise BadResponse("unreadable")
        return given[0] if given else None

    def to_form(self, response: Any, offers: list[Offer]) -> list[str]:
        return super().to_form(response, [])

    def _clean(self, cell: Any, shown: Shown | None) -> Any:
        if not isinstance(cell, list):
            raise BadResponse("unreadable", "It should be a JSON list.")
        if len(cell) > self.max_marks:
            raise BadResponse("too_many", n=self.max_marks)
        if not cell and not self.allow_none:
            raise BadResponse("too_few", n=1)
        marks = {tuple(mark.values()): mark for mark in (self._labelled(given, shown) for given in cell)}
        return [marks[key] for key in sorted(marks)]

    def _labelled(self, given: Any, shown: Shown | None) -> Mark:
        mark = self._place(given, shown)
        if not self.labels:
            return mark
        label = given.get("label") if isinstance(given, dict) else None
        if label is None and len(self.labels) == 1:
            label = self.labels[0].value
        return mark | {"label": one_of(label, labels_of(self.labels))}

    def can_be_asked(self, shown: Shown) -> bool:
        return bool(shown[self.column].strip())

    def agrees(self, response: Any, accepted: Any) -> bool:
        """Each mark must pair off with a gold mark of its own."""
        if len(response) != len(accepted):
            return False
        fits = [[n for n, gold in enumerate(accepted) if self._fits(mark, gold)] for mark in response]
        taken: dict[int, int] = {}

        def pair(mark: int, tried: set[int]) -> bool:
            for gold in fits[mark]:
                if gold not in tried:
                    tried.add(gold)
                    if gold not in taken or pair(taken[gold], tried):
                        taken[gold] = mark
                        return True
            return False

        return all(pair(mark, set()) for mark in range(len(response)))

    def _fits(self, mark: Mark, gold: Mark) -> bool:
        return mark.get("label") == gold.get("label") and self._overlap(mark, gold) >= self.min_overlap - 1e-9

    def describe(self, response: Any, shown: Shown, words: Mapping[str, str]) -> str:
        labels = labels_of(self.labels)
        described = [self._name(mark) + (f" ({labels[mark['label']]})" if labels else "") for mark in response]
        return "; ".join(described) or say(words, "nothing_to_mark")

    def invent(self, draws: Random, shown: Shown) -> Any:
        marks = [self._somewhere(draws, shown) for _ in range(draws.randint(1, min(2, self.max_marks)))]
        return self._clean([m | {"label": draws.choice(self.labels).value} if self.labels else m for m in marks], shown)

    def mistake(self, right: Any, person: Random, shown: Shown) -> Any:
        """Misses one mark, and may add one that is not there."""
        kept = person.sample(right, max(len(right) - 1, 0))
        added = self.invent(person, shown)[:1] if not kept or person.random() < 0.5 else []
        return self._clean(kept + added, shown)

    def _place(self, given: Any, shown: Shown | None) -> Mark:
        raise NotImplementedError

    def _overlap(self, one: Mark, other: Mark) -> float:
        raise NotImplementedError

    def _name(self, mark: Mark) -> str:
        raise NotImplementedError

    def _somewhere(self, draws: Random, shown: Shown) -> Mark:
        raise NotImplementedError


class AskHighlight(Marking):
    """Ask for highlights"""

    template = "highlight"
    ask: Literal["highlight"]
    snap: Literal["word", "character"] = Field(
        "word", description="The least that can be highlighted.", json_schema_extra=ADVANCED
    )

    def cells(self) -> list[tuple[str, Format]]:
        return [(self.column, "text")]

    def _clean(self, cell: Any, shown: Shown | None) -> Any:
        marks = super()._clean([cell] if isinstance(cell, str) else cell, shown)
        if shown and sum(len(mark["text"]) for mark in marks) > MAX_COVER * len(shown[self.column]):
            raise BadResponse("too_many", n=MAX_COVER)
        return marks

    def _place(self, given: Any, shown: Shown | None) -> Mark:
        """Offsets count code points, as Python does. A gold cell may quote the passage in their place."""
        given = given if isinstance(given, dict) else {"text": given}
        start, end, quoted = given.get("start"), given.get("end"), given.get("text")
        whole = shown[self.column] if shown else None
        if whole is not None and isinstance(quoted, str) and start is None and end is None:
            start, end = _find(quoted, whole)
        if type(start) is not int or type(end) is not int or not 0 <= start < end:
            raise BadResponse("unreadable", "Each passage needs whole numbers as its `start` and `end`.")
        if whole is None:
            return {"start": start, "end": end, "text": quoted if isinstance(quoted, str) else ""}
        if end > len(whole) or quoted not in (None, "", whole[start:end]):
            raise BadResponse("unreadable", f"The item's text does not have this passage from {start} to {end}.")
        return {"start": start, "end": end, "text": whole[start:end]}

    def _overlap(self, one: Mark, other: Mark) -> float:
        shared = _shared(one["start"], one["end"], other["start"], other["end"])
        return shared / float(one["end"] - one["start"] + other["end"] - other["start"] - shared)

    def _name(self, mark: Mark) -> str:
        return f"“{mark['text']}”"

    def _somewhere(self, draws: Random, shown: Shown) -> Mark:
        # Up to 12 characters at a time, for scripts that are written without spaces.
        words = [word.span() for word in re.finditer(r"\S{1,12}\b|\S{1,12}", shown[self.column])]
        first = draws.randrange(len(words))
        return {"start": words[first][0], "end": words[min(first + draws.randrange(3), len(words) - 1)][1]}


class AskBoxes(Marking):
    """Ask for boxes"""

    template = "boxes"
    ask: Literal["boxes"]
    column: FileColumn

    def cells(self) -> list[tuple[str, Format]]:
        return [(self.column, "image")]

    def _place(self, given: Any, shown: Shown | None) -> Mark:
        sides = [given.get(side) for side in SIDES] if isinstance(given, dict) else [None]
        numbers = [round(float(side), DECIMALS) for side in sides if type(side) in (int, float)]  # type: ignore[arg-type]
        if len(numbers) == len(SIDES):
            x, y, width, height = numbers
            if min(x, y) >= 0 and min(width, height) > 0 and max(x + width, y + height) < 1 + 1.5 * 10**-DECIMALS:
                return dict(zip(SIDES, numbers, strict=True))
        raise BadResponse("unreadable", "Each box needs `x`, `y`, `width` and `height`, as fractions of the image.")

    def _overlap(self, one: Mark, other: Mark) -> float:
        across = _shared(one["x"], one["x"] + one["width"], other["x"], other["x"] + other["width"])
        shared = across * _shared(one["y"], one["y"] + one["height"], other["y"], other["y"] + other["height"])
        return shared / float(one["width"] * one["height"] + other["width"] * other["height"] - shared)

    def _name(self, mark: Mark) -> str:
        x, y, width, height = (mark[side] for side in SIDES)
        return f"→ {x:.0%}-{x + width:.0%}, ↓ {y:.0%}-{y + height:.0%}"

    def _somewhere(self, draws: Random, shown: Shown) -> Mark:
        width, height = draws.uniform(0.1, 0.5), draws.uniform(0.1, 0.5)
        return {"x": draws.uniform(0, 1 - width), "y": draws.uniform(0, 1 - height), "width": width, "height": height}

    def imitate(self, right: Any, person: Random, shown: Shown) -> Any:
        """No two hands draw the same box."""
        slack, boxes = (1 - self.min_overlap) / 8, []
        for box in right:
            left, top, across, down = (person.uniform(0, slack) for _ in SIDES)
            x, y, width, height = (box[side] for side in SIDES)
            sides = (x + left * width, y + top * height, width * (1 - left - across), height * (1 - top - down))
            boxes.append(box | dict(zip(SIDES, sides, strict=True)))
        return self._clean(boxes, shown)


def _shared(start: float, end: float, other_start: float, other_end: float) -> float:
    return max(min(end, other_end) - max(start, other_start), 0)


def places_of(passage: str, whole: str) -> list[tuple[int, int]]:
    """As whole words where it can be: “cat” is not meant to be found in “location”."""
    pattern = re.escape(passage)
    found = list(re.finditer(rf"(?<!\w){pattern}(?!\w)", whole)) or list(re.finditer(pattern, whole))
    return [match.span() for match in found]


def _find(passage: str, whole: str) -> tuple[int, int]:
    found = places_of(passage, whole)
    if len(found) != 1:
        how_often = "more than once. Give its `start` and `end`" if found else "nowhere. Copy it exactly"
        raise BadResponse("unreadable", f"The item's text has “{passage[:100]}” {how_often}.")
    return found[0]
