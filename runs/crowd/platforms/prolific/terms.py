"""What a `do` block offers on Prolific: pay, time, and who may take part."""

import math
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from runs.connections.lookup import picker
from runs.money.amounts import Money, read_amount
from workflows.blocks.base import LONG_TEXT, Parameters
from workflows.errors import BlockError, Refusal

LEAST_PER_HOUR = {"GBP": 600, "USD": 800}


def _is_amount(text: str) -> str:
    try:
        if text and Money.parse(text, "GBP").currency not in LEAST_PER_HOUR:
            raise ValueError("Prolific pays in GBP or USD")
    except Refusal as refusal:
        raise ValueError(str(refusal).rstrip(".")) from None
    return text


Amount = Annotated[str, AfterValidator(_is_amount)]


def minor(amount: str) -> int:
    """Both of Prolific's currencies have two decimals."""
    return int(read_amount(amount)[0] * 100) if amount else 0


class Filter(Parameters):
    id: str = Field(min_length=1, max_length=200, description="Prolific's, such as current-country-of-residence.")
    values: list[str] = Field(default_factory=list, description="The ids of the choices, not their labels.")
    min: float | None = None
    max: float | None = None

    @model_validator(mode="after")
    def _selects_in_one_way(self) -> Self:
        if bool(self.values) == (self.min is not None or self.max is not None):
            raise ValueError(f"Give the filter “{self.id}” either `values`, or `min` and `max`")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"The filter “{self.id}” has its `min` above its `max`")
        return self

    def as_sent(self) -> dict[str, Any]:
        if self.values:
            return {"filter_id": self.id, "selected_values": self.values}
        ends = {"lower": self.min, "upper": self.max}
        bounds = {end: int(at) if at == int(at) else at for end, at in ends.items() if at is not None}
        return {"filter_id": self.id, "selected_range": bounds}


class BonusRule(Parameters):
    amount: Amount = Field("", description="For each person.")
    per_item: Amount = Field("", description="For each item that they answer.")
    column: str = Field("", description="An item's column or a question that holds an amount for each answer.")
    min_accuracy: float = Field(0, ge=0, le=1, description="On hidden gold, to get any bonus.")
    max: Amount = Field("", description="The most for one person. Needed with `column`.")

    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        if self.column and not minor(self.max):
            raise ValueError("A bonus from a column needs `max`, so that the budget can cover it")
        return self

    def most(self, items: int) -> int:
        by_rule = minor(self.amount) + minor(self.per_item) * items
        return minor(self.max) if self.column or (self.max and minor(self.max) < by_rule) else by_rule


class Terms(Parameters):
    connection: str = Field("", description="The project's only one, if empty.", json_schema_extra=picker("prolific"))
    reward: Amount = Field(min_length=1, description="For each person's whole share, such as £1.50.")
    estimated_minutes: int = Field(ge=1, le=600, description="That one person's share takes.")
    max_minutes: int | None = Field(None, le=1439, description="Then Prolific gives the place to somebody else.")
    description: str = Field(
        "", max_length=10_000, description="Markdown for Prolific's list of studies.", json_schema_extra=LONG_TEXT
    )
    filters: list[Filter] = Field(default_factory=list, max_length=50, description="Prolific's. All must hold.")
    devices: list[Literal["desktop", "tablet", "mobile"]] = Field(default_factory=list, description="All, if empty.")
    peripherals: list[Literal["audio", "camera", "download", "microphone"]] = Field(default_factory=list)
    content_warning: Literal["none", "sensitive", "explicit"] = "none"
    bonus: BonusRule = Field(default_factory=BonusRule, description="Paid once a submission is approved.")
    screen_out_pay: Amount = Field("", description="For people whom the study screens out. The reward, if empty.")

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        if not minor(self.reward) or (self.screen_out_pay and not minor(self.screen_out_pay)):
            raise ValueError("`reward` and `screen_out_pay` must be above nothing")
        if len(self._currencies()) > 1:
            raise ValueError("Give the reward, the bonus and `screen_out_pay` in one currency")
        if self.max_minutes is not None and self.max_minutes < self._least_limit():
            raise ValueError(f"Prolific wants `max_minutes` to be at least {self._least_limit()} for that estimate")
        return self

    @property
    def time_limit(self) -> int:
        return self.max_minutes or self._least_limit() + 15

    @property
    def written_currency(self) -> str:
        return next(iter(self._currencies()), "")

    @property
    def population(self) -> dict[str, Any]:
        """Who is recruited."""
        return self.model_dump(mode="json", include={"filters", "devices"}, exclude_defaults=True)

    def check_pay(self, currency: str = "") -> None:
        """`currency` is the workspace's, once that is known."""
        written = self.written_currency
        if currency and (currency not in LEAST_PER_HOUR or written not in ("", currency)):
            raise BlockError(f"The Prolific workspace pays in {currency}. Give the amounts in that.", param="reward")
        if not (currency := currency or written):
            return
        least = least_reward(self.estimated_minutes * 60, currency)
        if minor(self.reward) < least.minor:
            hourly = Money(LEAST_PER_HOUR[currency], currency)
            message = (
                f"Prolific's minimum is {hourly} an hour, so {self.estimated_minutes} minutes need a reward of at "
                f"least {least}. Raise it, or give each person fewer items."
            )
            raise BlockError(message, param="reward")

    def _currencies(self) -> set[str]:
        amounts = (self.reward, self.screen_out_pay, self.bonus.amount, self.bonus.per_item, self.bonus.max)
        return {read_amount(amount)[1] for amount in amounts if amount} - {""}

    def _least_limit(self) -> int:
        return math.ceil(2 + 2 * self.estimated_minutes + 2 * math.sqrt(self.estimated_minutes))


def least_reward(seconds: float, currency: str) -> Money:
    return Money(math.ceil(Decimal(seconds) * LEAST_PER_HOUR[currency] / 3600), currency)
