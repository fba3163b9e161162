"""The parameters of a `do` block."""

from collections import Counter
from functools import cached_property
from typing import Any, Literal, Self

import orjson
from pydantic import Field, field_validator, model_validator

from runs.crowd.rules import Markdown, QualityRules, Simulation, StudyRules
from runs.crowd.task import Element, Question, check_conditions
from workflows.blocks.base import Parameters
from workflows.values import digest

ANSWER_COLUMNS = ("item", "worker", "seconds")
GROUP_COLUMNS = ("experimental_group", "condition")
ORDER_COLUMN = "condition_order"


class DoParams(Parameters):
    task: list[Element] = Field(
        max_length=200, description="What each item shows, and what is asked.", json_schema_extra={"widget": "task"}
    )
    votes_per_item: int = Field(3, ge=1, le=1000, description="Answers for each item, from different people.")
    items_per_page: int = Field(5, ge=1, le=100)
    max_per_participant: int | None = Field(None, ge=1, description="The most items that one person answers.")
    platform: Literal["link"] = Field("link", description="Where people come from: anyone with the job's link.")
    title: str = Field("", max_length=200, description="Of the participants' pages.")
    instructions: Markdown = Field("", description="Markdown.")
    group: str = Field("", max_length=200, description="Blocks in one experimental group are its conditions.")
    minutes_per_page: float = Field(15, gt=0, le=1440, description="Then its items are offered to others.")
    study: StudyRules = Field(default_factory=StudyRules, description="Consent, screening, quotas and the last page.")
    quality: QualityRules = Field(default_factory=QualityRules, description="Gold, training, checks and exclusion.")
    simulation: Simulation = Field(default_factory=Simulation, description="The crowd of a simulated rehearsal.")

    @field_validator("task")
    @classmethod
    def _conditions_can_hold(cls, task: list[Element]) -> list[Element]:
        check_conditions(task)
        return task

    @model_validator(mode="after")
    def _asks_distinct_questions(self) -> Self:
        if not self.questions:
            raise ValueError("`task`: The task asks nothing. Add a question")
        for name, count in Counter(question.name for question in [*self.questions, *self.study.questions]).items():
            if count > 1:
                raise ValueError(f"Two questions have the name “{name}”. Rename one")
            if name in (*ANSWER_COLUMNS, *GROUP_COLUMNS, ORDER_COLUMN) or name.startswith("source_"):
                raise ValueError(f"The output needs the column “{name}” for itself. Rename that question")
        return self

    @cached_property
    def questions(self) -> list[Question]:
        return [element for element in self.task if isinstance(element, Question)]

    @property
    def shown_columns(self) -> list[str]:
        return list(dict.fromkeys(column for element in self.task for column in element.columns()))

    @property
    def is_within(self) -> bool:
        return bool(self.group) and self.study.design == "within"

    @property
    def added_columns(self) -> list[str]:
        asked = [question.name for question in [*self.study.questions, *self.questions]]
        return [*ANSWER_COLUMNS, *(GROUP_COLUMNS if self.group else ()), *[ORDER_COLUMN] * self.is_within, *asked]

    def design_hash(self) -> str:
        """Covers whatever could change an answer or who may give it.

        Defaults are left out, so that a parameter added in a later release does not make stored answers look stale.
        """
        parts: Any = {
            "task": True,
            "instructions": True,
            "platform": True,
            "group": True,
            "study": {"questions", "admit", "design"},
        }
        marking = {"task": {"__all__": {"tolerance", "min_overlap"}}}  # of gold items, which participants never see
        design = self.model_dump(mode="json", include=parts, exclude=marking, exclude_defaults=True)
        return digest(orjson.dumps({key: part for key, part in design.items() if part}, option=orjson.OPT_SORT_KEYS))
