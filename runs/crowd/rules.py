"""A `do` block's rules: who takes part, the quality of their work, and the crowd that stands in for them."""

import datetime as dt
from typing import Annotated, Literal, Self, get_args
from zoneinfo import ZoneInfo

from pydantic import Field, model_validator

from runs.crowd.participation.words import ENGLISH
from runs.crowd.task import AnyQuestion, AskChoice, check_conditions
from workflows.blocks.base import COLUMN, LONG_TEXT, Parameters
from workflows.blocks.conditions import Condition
from workflows.errors import suggest
from workflows.spec import TIME_OF_DAY, Day, TimeZone
from workflows.values import as_text

Markdown = Annotated[str, Field(max_length=50_000, json_schema_extra=LONG_TEXT)]


class Quota(Parameters):
    question: str = Field(description="The name of one of the study's questions.")
    answer: str = Field("", description="The answer that is limited. If empty, every answer is, each by itself.")
    max: int = Field(ge=0, description="The most participants with it, in each condition.")


class Window(Parameters):
    start: str = Field("00:00", pattern=f"^{TIME_OF_DAY}$")
    end: str = Field("00:00", pattern=f"^{TIME_OF_DAY}$", description="On the next day, unless it is after the start.")
    days: list[Day] = Field(default_factory=list, description="On which it opens; all, if empty.")
    first_date: dt.date | None = None
    last_date: dt.date | None = None

    def holds(self, local: dt.datetime) -> bool:
        start, end = (dt.time(*map(int, text.split(":"))) for text in (self.start, self.end))  # type: ignore[arg-type]
        now = local.time()
        if not (start <= now < end if start < end else now >= start or now < end):
            return False
        opened_on = local.date() - dt.timedelta(days=now < start)
        on_a_day = not self.days or get_args(Day)[opened_on.weekday()] in self.days
        return on_a_day and (self.first_date or opened_on) <= opened_on <= (self.last_date or opened_on)


class StudyRules(Parameters):
    """In an experimental group, set these on one block, and they hold for all."""

    consent: Markdown = Field("", description="Markdown that people must agree to first.")
    questions: list[AnyQuestion] = Field(
        default_factory=list,
        max_length=100,
        description="Screening and demographics, asked once.",
        json_schema_extra={"widget": "task"},
    )
    admit: list[Condition] = Field(default_factory=list, description="Only people whose answers meet all of these.")
    quotas: list[Quota] = Field(
        default_factory=list, description="The most people with an answer, in each condition. Empty: with each answer."
    )
    windows: list[Window] = Field(default_factory=list, description="When pages are handed out; always, if empty.")
    time_zone: TimeZone = "UTC"
    design: Literal["between", "within"] = Field("between", description="In a group: one condition each, or all.")
    keep_out: Literal["nobody", "earlier_runs", "workflow", "project"] = Field(
        "nobody", description="People who worked on this study's earlier runs, or on anything else in that scope."
    )
    access: Literal["open", "personal"] = Field("open", description="Anyone with the link, or personal links only.")
    debrief: Markdown = Field("", description="Markdown for the last page.")
    completion_code: str = Field("", max_length=100, description="If empty, each person gets one of their own.")
    language: str = Field("en", pattern=r"^[a-z]{2,3}(-[A-Za-z0-9]{2,8})*$", description="Of the pages, such as it.")
    words: dict[str, str] = Field(
        default_factory=dict,
        description="Translations of the pages' own words, by key.",
        json_schema_extra={"names": {**ENGLISH}},
    )

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        check_conditions(self.questions)
        questions = {question.name: question for question in self.questions}
        for name in [*(condition.column for condition in self.admit), *(quota.question for quota in self.quotas)]:
            if name not in questions:
                raise ValueError(f"The study asks no question “{name}”. {suggest(name, questions)}")
        for quota in self.quotas:
            options = [option.value for option in getattr(questions[quota.question], "options", ())]
            if quota.answer and options and quota.answer not in options:
                raise ValueError(f"“{quota.question}” has no option “{quota.answer}”. {suggest(quota.answer, options)}")
        if needy := [question.name for question in self.questions if question.columns()]:
            raise ValueError(
                f"“{needy[0]}” reads an item's column, but it is asked before any item. Move it to the task"
            )
        for key in self.words.keys() - ENGLISH.keys():
            raise ValueError(f"The pages have no words called “{key}”. {suggest(key, ENGLISH)}")
        return self

    def is_in_window(self, now: float) -> bool:
        if not self.windows:
            return True
        local = dt.datetime.fromtimestamp(now, ZoneInfo(self.time_zone))
        return any(window.holds(local) for window in self.windows)


class AttentionCheck(Parameters):
    question: str = Field(min_length=1, max_length=2000)
    options: list[str] = Field(min_length=2, max_length=20)
    answer: str

    @model_validator(mode="after")
    def _answer_is_an_option(self) -> Self:
        if self.answer not in self.options or len(set(self.options)) < len(self.options):
            raise ValueError("The options must differ, and the answer must be one of them")
        return self

    def as_question(self) -> AskChoice:
        return AskChoice.model_validate(
            {"ask": "choice", "name": "check", "question": self.question, "options": self.options}
        )

    def is_passed_by(self, response: object) -> bool:
        return as_text(response) == self.answer


class QualityRules(Parameters):
    gold_column: str = Field(
        "",
        description="Holds the first question's right answer for gold items, and is empty for the rest.",
        json_schema_extra=COLUMN,
    )
    training: int = Field(0, ge=0, le=100, description="Gold items to practise on first, with feedback.")
    test: int = Field(0, ge=0, le=100, description="Gold items in a qualification test.")
    pass_mark: float = Field(0.75, ge=0, le=1, description="The share of the test to get right.")
    gold_every: int = Field(5, ge=1, description="One hidden gold item for this many others.")
    min_accuracy: float = Field(0.6, ge=0, le=1, description="On hidden gold. Anyone below it is excluded.")
    gold_before_judging: int = Field(5, ge=1, description="Hidden gold items to see before accuracy counts.")
    attention_checks: list[AttentionCheck] = Field(default_factory=list, description="One a page, in turn, each once.")
    failed_checks_allowed: int = Field(0, ge=0)
    min_seconds: float = Field(0, ge=0, description="For each item. A page sent sooner is too fast.")
    fast_pages_allowed: int = Field(1, ge=0)


class Simulation(Parameters):
    skill: float = Field(0.7, ge=0, le=1, description="How often the average person knows the answer; else they guess.")
    spammers: float = Field(0, ge=0, le=1, description="The share who always guess, and hurry.")
    seconds: float = Field(8, gt=0, description="The usual time for an item.")
    drop_out: float = Field(0.1, ge=0, lt=1, description="The chance of leaving before each page.")
