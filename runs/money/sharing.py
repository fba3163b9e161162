"""One amount for several runs that start together. Their budgets add up to it, and never to more."""

from collections.abc import Sequence
from decimal import ROUND_DOWN, Decimal

from runs.money.amounts import Money, read_amount
from runs.money.budgets import is_bare, read_budget, write_budget
from runs.money.quotes import RunQuote


def share_out(budget: str, quotes: Sequence[RunQuote]) -> list[str]:
    """In proportion to the runs' costs, or evenly where one is not known. A run that buys nothing gets none."""
    if len(quotes) == 1 or not budget.strip():
        return [budget] * len(quotes)
    paying = {index for index, quote in enumerate(quotes) if quote.spending} or set(range(len(quotes)))
    currencies = {currency for quote in quotes for currency in quote.currencies}
    if not currencies and is_bare(budget):
        each = (read_amount(budget)[0] / len(paying)).quantize(Decimal("0.01"), ROUND_DOWN)
        return [str(each) if index in paying else "" for index in range(len(quotes))]
    shares: list[list[Money]] = [[] for _ in quotes]
    for amount in read_budget(budget, currencies):
        takers = [index for index in sorted(paying) if _may_spend(quotes[index], amount.currency)]
        weights = [_cost_in(quotes[index], amount.currency) for index in takers]
        weights = weights if all(weights) else [1] * len(takers)
        left, whole = amount.minor, sum(weights)
        for index, weight in zip(takers, weights, strict=True):
            shares[index].append(share := Money(left * weight // whole, amount.currency))
            left, whole = left - share.minor, whole - weight
    return [write_budget(amounts) for amounts in shares]


def _may_spend(quote: RunQuote, currency: str) -> bool:
    return currency in quote.currencies or not quote.spending or quote.certainty == "unknown"


def _cost_in(quote: RunQuote, currency: str) -> int:
    return sum(amount.minor for amount in quote.suggested if amount.currency == currency)
