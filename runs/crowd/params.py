"""The parameters of a `do` block."""

from collections import Counter
from functools import cached_property
from typing import Annotated, Any, Self

import orjson
from pydantic import ConfigDict, Discriminator, Field, Tag, field_validator, model_validator

from runs.crowd.platforms.registry import find_platform, platform_of, platforms
from runs.crowd.rules import Markdown, QualityRules, Simulation, StudyRules
from runs.crowd.task import Element, Question, check_conditions
from workflows.blocks.base import Parameters
from workflows.errors import BlockError, suggest
from workflows.values import digest

ANSWER_COLUMNS = ("item", "worker", "seconds", "answered_by")
GROUP_COLUMNS = ("experimental_group", "condition")
ORDER_COLUMN = "condition_order"
MAX_VOTES = 1000


class VoteRange(Parameters):
    model_config = ConfigDict(json_schema_extra={"choice": "A range"})

    min: int = Field(2, ge=1, le=MAX_VOTES, description="Every item gets this many.", json_schema_extra={"starts": 2})
    max: int = Field(ge=1, le=MAX_VOTES, description="No item gets more.", json_schema_extra={"starts": 10})
    confidence: float = Field(0.92, gt=0.5, lt=1, description="An item is settled once its label is this sure.")

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if self.min > self.max:
            raise ValueError(f"`min` is {self.min}, which is more than `max`. Lower it, or raise `max`")
        return self


VotesPerItem = Annotated[
    Annotated[int, Field(ge=1, le=MAX_VOTES), Tag("<fixed>")] | Annotated[VoteRange, Tag("<range>")],
    Discriminator(lambda given: "<range>" if isinstance(given, dict | VoteRange) else "<fixed>"),
]


class DoParams(Parameters):
    # The rest are its platform's, which `platform_of` checks. So stored jobs stay readable when a plug-in has gone.
    model_config = ConfigDict(extra="allow")

    task: list[Element] = Field(
        max_length=200, description="What each item shows, and what is asked.", json_schema_extra={"widget": "task"}
    )
    votes_per_item: VotesPerItem = Field(
        3, description="Answers for each item, from different people. With a range, an item stops once it is settled."
    )
    items_per_page: int = Field(5, ge=1, le=100, description="How many a person answers before submitting.")
    max_per_participant: int | None = Field(None, ge=1, description="The most items that one person answers.")
    platform: str = Field("link", description="Where the answers come from.")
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

    @model_validator(mode="after")
    def _can_settle(self) -> Self:
        if self.vote_range.min < self.vote_range.max and not self.settling_questions:
            raise ValueError(
                "`votes_per_item`: A range needs a question that can settle: a choice, comparison, scale or number "
                "that is required, and always asked. Add one, or give a single number of votes"
            )
        return self

    @property
    def vote_range(self) -> VoteRange:
        votes = self.votes_per_item
        return votes if isinstance(votes, VoteRange) else VoteRange.model_construct(min=votes, max=votes)

    def limit_votes(self, most: int) -> None:
        """To what its platform can give."""
        votes = self.vote_range
        is_range = votes.min < min(most, votes.max)
        self.votes_per_item = votes.model_copy(update={"max": most}) if is_range else most

    @property
    def settling_questions(self) -> list[Question]:
        return [each for each in self.questions if each.settles_as and each.required and not each.when]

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
        design["on_platform"] = dict(platform_of(self).design())
        return digest(orjson.dumps({key: part for key, part in design.items() if part}, option=orjson.OPT_SORT_KEYS))


def check_platform_params(params: DoParams) -> None:
    own = find_platform(params.platform).Params.model_fields
    for name in (params.model_extra or {}).keys() - own.keys():
        if others := [other for other, each in platforms().items() if name in each.Params.model_fields]:
            remedy = f"It is for `platform: {others[0]}`. Remove it, or change `platform`."
        else:
            remedy = suggest(name, [*DoParams.model_fields, *own])
        raise BlockError(f"`{name}` is not a known setting. {remedy}", param=name)
    platform_of(params)
