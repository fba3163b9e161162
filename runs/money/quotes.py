"""What a run would reuse and buy, and at what price, before it starts. Nothing is stored."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, Literal

from runs.engine.plan import Plan
from runs.models import Run
from runs.money.amounts import Money, spell, totals
from runs.money.budgets import is_bare, read_budget, write_budget
from workflows.blocks.base import BlockType
from workflows.blocks.registry import block_types
from workflows.errors import Refusal
from workflows.spec import WorkflowSpec
from workflows.validation import build_block
from workflows.values import Value

Certainty = Literal["exact", "estimate", "unknown"]


@dataclass(frozen=True)
class Price:
    """What a platform would charge for so many answers."""

    cost: Money  # rewards, or tokens
    fees: Money | None = None  # with tax
    is_estimate: bool = False  # such as tokens that are counted only afterwards
    note: str = ""  # how it comes about: "12 people at £1.50"
    margin: Money | None = None  # what a budget needs beyond an estimate, for the run to be likely to finish

    @property
    def total(self) -> Money:
        return self.cost + self.fees if self.fees else self.cost

    def times(self, count: int) -> "Price":
        fees, margin = (amount and amount * count for amount in (self.fees, self.margin))
        return replace(self, cost=self.cost * count, fees=fees, margin=margin)


@dataclass(frozen=True)
class Prospect:
    """What `BlockType.quote` is given: one block of a run that may start."""

    run: Run  # not saved, and neither are its workflow and project where a file has never been run
    plan: Plan
    items: Value
    label: str = ""
    items_are_guessed: bool = False  # in a sub-workflow whose input is not known yet
    unsaved: Mapping[str, WorkflowSpec] = field(default_factory=dict)  # by name, to be saved along with this one
    inside: tuple[str, ...] = ()  # the names of the workflows that it would be a sub-workflow of
    opened: Iterator[int] = field(default_factory=lambda: count(1))  # counts sub-workflows, for all copies of it


@dataclass
class Quote:
    label: str
    summary: str = ""  # what is reused and bought
    note: str = ""  # a warning
    reuses: int | None = None  # None where the block's input is not known yet
    buys: int | None = None
    certainty: Certainty = "exact"  # of what it buys
    asks_people: bool = False
    is_paid: bool = False
    price: Price | None = None  # None where it is free, or not known
    assuming: str = ""  # what an estimate rests on ("if it gets 50 items")
    problem: str = ""  # why its platform gave no price
    currency: str = ""  # for a paid block without a price, where that much is known
    obstacle: str = ""  # why it could not run live, such as a connection that is missing
    shared_by: str = ""  # names a group of blocks that pay the same people once, and whose prices are each for all

    @property
    def spends(self) -> bool:
        return self.is_paid and not (self.certainty == "exact" and self.buys == 0)

    @property
    def cost_certainty(self) -> Certainty:
        if not self.price:
            return "unknown" if self.spends else "exact"
        return "estimate" if self.spends and (self.price.is_estimate or self.certainty != "exact") else "exact"

    @property
    def cost_summary(self) -> str:
        if self.obstacle:
            return f"It cannot run live: {self.obstacle}"
        if not self.spends:
            return ""
        if not self.price:
            return f"Its cost is not known yet. {self.problem}".strip()
        price, about = self.price, "about " * (self.cost_certainty == "estimate")
        fees = f", with {price.fees} in fees and tax" if price.fees else ""
        note = f" ({price.note.rstrip('.')}.)" if price.note else ""
        return f"Costs {about}{price.total}{fees}{f', {self.assuming}' if self.assuming else ''}.{note}"

    def as_data(self) -> dict[str, Any]:
        price = self.price if self.spends else None
        return {
            **{name: getattr(self, name) for name in ("label", "summary", "cost_summary", "note", "reuses", "buys")},
            "is_exact": self.certainty == "exact",
            "cost_certainty": self.cost_certainty,
            "currency": (price.cost.currency if price else self.currency) or None,
            "cost": price.total.minor if price else None if self.spends else 0,
            "fees": (price.total - price.cost).minor if price else None if self.spends else 0,
        }


@dataclass(frozen=True)
class RunQuote:
    blocks: list[Quote]

    @property
    def spending(self) -> list[Quote]:
        return [quote for quote in self.blocks if quote.spends]

    @property
    def totals(self) -> list[Money]:
        return totals(quote.price.total for quote in self.spending if quote.price)

    @property
    def currencies(self) -> set[str]:
        return {quote.price.cost.currency if quote.price else quote.currency for quote in self.spending} - {""}

    @property
    def certainty(self) -> Certainty:
        found = {quote.cost_certainty for quote in self.spending}
        return "unknown" if "unknown" in found else "estimate" if "estimate" in found else "exact"

    @property
    def summary(self) -> str:
        if not self.spending:
            return "It costs nothing."
        if self.certainty != "unknown":
            return f"It costs {'about ' * (self.certainty == 'estimate')}{spell(self.totals)} in all, with fees."
        known = f" The rest comes to about {spell(self.totals)}." if self.totals else ""
        return f"It can spend money, and {'part of ' * bool(known)}the cost is not known yet.{known}"

    @property
    def suggested(self) -> list[Money]:
        """As a budget. Empty where the cost is not known."""
        margins = [quote.price.margin for quote in self.spending if quote.price and quote.price.margin]
        return totals([*self.totals, *margins]) if self.certainty != "unknown" and all(self.totals) else []

    @property
    def suggested_budget(self) -> str:
        return write_budget(self.suggested)

    def lines(self) -> list[str]:
        parts = ((quote.label, quote.summary, quote.cost_summary, quote.note) for quote in self.blocks)
        return [f"“{label}”: {' '.join(filter(None, said))}" for label, *said in parts]

    def as_data(self) -> dict[str, Any]:
        return {
            "summary": self.summary,
            "certainty": self.certainty,
            "totals": {total.currency: total.minor for total in self.totals},
            "needs_budget": bool(self.spending),
            "suggested_budget": self.suggested_budget,
            "blocks": [quote.as_data() for quote in self.blocks],
        }

    def require_no_obstacle(self) -> None:
        if stuck := next((quote for quote in self.blocks if quote.obstacle), None):
            raise Refusal(f"“{stuck.label}” cannot run live: {stuck.obstacle}")

    def budget_from(self, text: str, *, remedy: str = "Give it a budget: the most that it may spend.") -> str:
        """The rule for every way of starting a run: one that can spend has a budget in each of its currencies."""
        self.require_no_obstacle()
        if not self.spending:
            return text
        if not text.strip():
            raise Refusal(f"“{self.spending[0].label}” can spend money. {self.summary} {remedy}")
        if not self.currencies and is_bare(text):
            return text  # its first purchase gives the currency
        amounts = read_budget(text, self.currencies)
        if missing := sorted(self.currencies - {amount.currency for amount in amounts}):
            raise Refusal(
                f"The run spends {missing[0]}, and the budget of {spell(amounts)} has none. Currencies are never "
                f"converted, so give an amount in each that it spends: {', '.join(sorted(self.currencies))}."
            )
        return write_budget(amounts)


def may_buy(spec: WorkflowSpec) -> bool:
    return any(_quotes(name) for name in {block.type for block in spec.blocks.values()})


def quotes_in(prospect: Prospect, labels: set[str] | None = None) -> list[Quote]:
    """Of every block of its plan that buys something, or of those among `labels`."""
    quotes: list[Quote] = []
    for label in prospect.plan.steps_of:
        block = prospect.plan.spec.blocks[label]
        if (labels is None or label in labels) and _quotes(block.type):
            given = build_block(block).quote(replace(prospect, label=label))
            quotes += [given] if isinstance(given, Quote) else given or ()
    _charge_groups_once(quotes)
    return quotes


def _charge_groups_once(quotes: list[Quote]) -> None:
    """The dearest block's price stands for its group."""
    priced = [(quote, quote.price) for quote in quotes if quote.shared_by and quote.price]
    payers: dict[str, Quote] = {}
    for quote, price in sorted(priced, key=lambda pair: -pair[1].total.minor):
        payer, quote.shared_by = payers.setdefault(quote.shared_by, quote), ""
        if payer is not quote:
            quote.price = Price(price.cost * 0, note=f"Its people are those of “{payer.label}”, and are paid there")


def _quotes(type_name: str) -> bool:
    return block_types().get(type_name, BlockType).quote is not BlockType.quote
