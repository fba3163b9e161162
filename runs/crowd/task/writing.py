"""Questions answered in the participant's own words."""

from random import Random
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from runs.crowd.task.base import ADVANCED, Question, Shown
from runs.crowd.task.words import BadResponse
from workflows.inference.gist import gist
from workflows.values import as_text

MAX_TEXT_ANSWER = 20_000


class AskText(Question):
    """Ask an open question"""

    template = "writing"
    ask: Literal["text"]
    lines: int = Field(1, ge=1, le=30, description="The height of the box.")
    min_length: int = Field(1, ge=1, description="In characters.", json_schema_extra=ADVANCED)
    max_length: int = Field(MAX_TEXT_ANSWER, ge=1, le=MAX_TEXT_ANSWER, json_schema_extra=ADVANCED)

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.min_length > self.max_length:
            raise ValueError("`min_length` is above `max_length`. Lower it")
        return self

    def _clean(self, cell: Any, shown: Shown | None) -> Any:
        text = as_text(cell).replace("\r\n", "\n")
        if len(text) > self.max_length:
            raise BadResponse("text_too_long", n=self.max_length)
        if len(text.strip()) < self.min_length:
            raise BadResponse("text_too_short", n=self.min_length)
        return text

    def agrees(self, response: Any, accepted: Any) -> bool:
        return gist(response) == gist(accepted)

    def invent(self, draws: Random, shown: Shown) -> Any:
        number = draws.randrange(100)
        text = f"Simulated answer {number}" if self.max_length >= 20 else str(number)
        return text.ljust(self.min_length, ".")[: self.max_length]
