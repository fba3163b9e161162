"""The parameters of a `do` block."""

from collections import Counter
from typing import Literal

import orjson
from pydantic import Field, field_validator

from runs.crowd.task import Element, Question
from workflows.blocks.base import LONG_TEXT, Parameters
from workflows.values import digest

ANSWER_COLUMNS = ("item", "worker", "seconds")
GROUP_COLUMNS = ("experimental_group", "condition")


class DoParams(Parameters):
    task: list[Element] = Field(
        max_length=200, description="What each item shows, and what is asked.", json_schema_extra={"widget": "task"}
    )
    votes_per_item: int = Field(3, ge=1, le=1000, description="Answers for each item, from different people.")
    items_per_page: int = Field(5, ge=1, le=100)
    platform: Literal["link"] = Field("link", description="Where people come from: anyone with the job's link.")
    title: str = Field("", max_length=200, description="Of the participants' pages.")
    instructions: str = Field("", max_length=50_000, json_schema_extra=LONG_TEXT)
    group: str = Field("", max_length=200, description="Blocks in one experimental group share no participant.")
    minutes_per_page: float = Field(15, gt=0, le=1440, description="Then its items are offered to others.")

    @field_validator("task")
    @classmethod
    def _asks_distinct_questions(cls, task: list[Element]) -> list[Element]:
        names = Counter(element.name for element in task if isinstance(element, Question))
        if not names:
            raise ValueError("The task asks nothing. Add a question")
        for name, count in names.items():
            if count > 1:
                raise ValueError(f"Two questions have the name “{name}”. Rename one")
            if name in (*ANSWER_COLUMNS, *GROUP_COLUMNS) or name.startswith("source_"):
                raise ValueError(f"The output needs the column “{name}” for itself. Rename that question")
        return task

    @property
    def questions(self) -> list[Question]:
        return [element for element in self.task if isinstance(element, Question)]

    @property
    def shown_columns(self) -> list[str]:
        return list(dict.fromkeys(column for element in self.task for column in element.columns()))

    @property
    def added_columns(self) -> list[str]:
        return [
            *ANSWER_COLUMNS,
            *(GROUP_COLUMNS if self.group else ()),
            *(question.name for question in self.questions),
        ]

    def design_hash(self) -> str:
        """Covers whatever could change an answer or who may give it.

        Defaults are left out, so that a parameter added in a later release does not make stored answers look stale.
        """
        design = self.model_dump(
            mode="json", include={"task", "instructions", "platform", "group"}, exclude_defaults=True
        )
        return digest(orjson.dumps(design, option=orjson.OPT_SORT_KEYS))
