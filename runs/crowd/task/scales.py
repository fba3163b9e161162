"""Questions answered with a number."""

import math
import re
from collections.abc import Mapping
from decimal import Decimal
from random import Random
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from runs.crowd.task.base import ADVANCED, Offer, Question, Shown, Text, loosely
from runs.crowd.task.words import BadResponse
from workflows.values import as_text

LARGEST = 10**15  # browsers and spreadsheets hold every whole number up to here
_NUMBER = re.compile(r"[+-]?([0-9]{1,40}\.?[0-9]{0,40}|\.[0-9]{1,40})([eE][+-]?[0-9]{1,3})?")

Bound = Annotated[float, Field(ge=-LARGEST, le=LARGEST)]
Step = Annotated[float, Field(ge=1e-9, le=LARGEST)]


def _exact(number: float) -> Decimal:
    return Decimal(as_text(number))


def _plain(number: Decimal) -> int | float:
    return int(number) if number == number.to_integral_value() else float(number)


class Numeric(Question):
    settles_as = "rating"
    tolerance: float | None = Field(
        None, ge=0, description="How far from a gold answer is still right.", json_schema_extra=ADVANCED
    )

    def limits(self) -> tuple[float | None, float | None, float | None]:
        """The lowest, the highest and the step."""
        raise NotImplementedError

    def leeway(self) -> float:
        return self.tolerance or 0

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        low, high, step = self.limits()
        if low is not None and high is not None and _exact(high) - _exact(low) < _exact(step or 1e-9):
            raise ValueError("`max` must be above `min`, by at least one `step`. Change them")
        return self

    def _clean(self, cell: Any, shown: Shown | None) -> Any:
        if not _NUMBER.fullmatch(text := as_text(cell).strip()):
            raise BadResponse("not_a_number", f"It is “{text[:100]}”.")
        number, (low, high, step) = Decimal(text), self.limits()
        if number < _exact(least := -LARGEST if low is None else low):
            raise BadResponse("number_too_low", n=as_text(least))
        if number > _exact(most := LARGEST if high is None else high):
            raise BadResponse("number_too_high", n=as_text(most))
        if step and (number - _exact(low or 0)) % _exact(step):
            raise BadResponse("number_off_step", n=as_text(step))
        return _plain(number)

    def agrees(self, response: Any, accepted: Any) -> bool:
        return abs(_exact(response) - _exact(accepted)) <= _exact(self.leeway())

    def _grid(self) -> tuple[Decimal, Decimal, int]:
        """Where simulated answers lie: the lowest, the step, and the number of steps."""
        low, high, step = self.limits()
        if low is None:
            low = 0 if high is None or high > 0 else high - 100
            low = float(math.floor(_exact(low) / _exact(step)) * _exact(step)) if step else low
        span = _exact(min(low + max(100, step or 0), LARGEST) if high is None else high) - _exact(low)
        size = _exact(step) if step else min(Decimal(1), Decimal(10) ** (span.adjusted() - 2))
        return _exact(low), size, int(span / size)

    def invent(self, draws: Random, shown: Shown) -> Any:
        low, step, steps = self._grid()
        return _plain(low + step * draws.randint(0, steps))

    def imitate(self, right: Any, person: Random, shown: Shown) -> Any:
        return self._near(right, person, int(_exact(self.leeway()) / self._grid()[1]))

    def mistake(self, right: Any, person: Random, shown: Shown) -> Any:
        return self._near(right, person, max(self._grid()[2] // 4, 1))

    def _near(self, right: Any, person: Random, steps: int) -> Any:
        try:
            return self._clean(_plain(_exact(right) + self._grid()[1] * person.randint(-steps, steps)), None)
        except BadResponse:  # past an end of the scale
            return right


class AskLikert(Numeric):
    """Ask on a scale"""

    template = "likert"
    ask: Literal["likert"]
    points: int = Field(5, ge=2, le=11)
    labels: list[Text] = Field(
        [],
        description="One for each end, or one for each point.",
        json_schema_extra={"starts": ["Strongly disagree", "Strongly agree"]},
    )
    start: int = Field(1, ge=-100, le=100, description="The first point's number.", json_schema_extra=ADVANCED)

    @model_validator(mode="after")
    def _labels_fit(self) -> Self:
        if len(self.labels) not in (0, 2, self.points):
            raise ValueError(f"Give 2 `labels` for the ends or {self.points} for the points, or change `points`")
        return self

    def limits(self) -> tuple[int, int, int]:
        return self.start, self.start + self.points - 1, 1

    def _labels(self) -> dict[int, str]:
        labels = self.labels or ["", ""]
        if len(labels) != self.points:
            labels = [labels[0], *[""] * (self.points - 2), labels[1]]
        return dict(enumerate(labels, self.start))

    def offers(self, shown: Shown, seed: str, words: Mapping[str, str]) -> list[Offer]:
        return [Offer(number, label) for number, label in self._labels().items()]

    def _clean(self, cell: Any, shown: Shown | None) -> Any:
        if not _NUMBER.fullmatch(text := as_text(cell).strip()):
            cell = next((n for n, label in self._labels().items() if loosely(label) == loosely(text)), cell)
        return super()._clean(cell, shown)

    def describe(self, response: Any, shown: Shown, words: Mapping[str, str]) -> str:
        return f"{response} ({label})" if (label := self._labels().get(response)) else as_text(response)


class AskNumber(Numeric):
    """Ask a number"""

    template = "number"
    ask: Literal["number"]
    min: Bound | None = None
    max: Bound | None = None
    step: Step | None = Field(None, description="1 for whole numbers. Any number, unless given.")
    unit: str = Field("", max_length=100, description="Shown after the box.")

    def limits(self) -> tuple[float | None, float | None, float | None]:
        return self.min, self.max, self.step

    def describe(self, response: Any, shown: Shown, words: Mapping[str, str]) -> str:
        return f"{as_text(response)} {self.unit}".strip()


class AskSlider(Numeric):
    """Ask with a slider"""

    template = "slider"
    ask: Literal["slider"]
    min: Bound = 0
    max: Bound = 100
    step: Step = 1
    min_label: str = Field("", max_length=200)
    max_label: str = Field("", max_length=200)

    def limits(self) -> tuple[float, float, float]:
        return self.min, self.max, self.step

    def leeway(self) -> float:
        """Nobody hits an exact value with a thumb."""
        return float((_exact(self.max) - _exact(self.min)) / 10) if self.tolerance is None else self.tolerance
