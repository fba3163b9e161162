"""Amounts of money, in whole minor units. No float ever holds one."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import ROUND_CEILING, Decimal
from functools import cache, total_ordering

from workflows.errors import Refusal

SYMBOLS = {"GBP": "£", "USD": "$", "EUR": "€"}
_CODES = {symbol: code for code, symbol in SYMBOLS.items()}
_CURRENCY = "[£$€]|[A-Za-z]{3}"
# A comma only groups thousands: "12,50" is refused, since it could be meant as 12.50 or as 1250.
_NUMBER = r"(?:[1-9]\d{0,2}(?:,\d{3}){1,2}(?=\.)|\d{1,9})(?:\.\d{1,4})?"
_WRITTEN = re.compile(rf"(?:({_CURRENCY}) ?)?({_NUMBER})(?: ?({_CURRENCY}))?", re.ASCII)


@cache
def decimals_of(currency: str) -> int:
    import iso4217

    try:
        decimals = iso4217.Currency(currency).exponent
    except ValueError:
        decimals = None
    if decimals is None:
        raise Refusal(f"“{currency[:20]}” is not a currency. Give its three-letter code, such as GBP, USD or EUR.")
    return int(decimals)


def read_amount(text: str) -> tuple[Decimal, str]:
    """The number and the currency, which is empty for a bare number."""
    found = _WRITTEN.fullmatch(text.strip())
    named = {_CODES.get(each, each.upper()) for each in found.group(1, 3) if each} if found else set()
    if not found or len(named) > 1:
        raise Refusal(
            f"“{text[:40]}” is not an amount. Write it as 12.50, £12.50 or 12.50 GBP, with no sign or comma, "
            "and below a thousand million."
        )
    return Decimal(found[2].replace(",", "")), named.pop() if named else ""


@total_ordering
@dataclass(frozen=True, slots=True)
class Money:
    minor: int  # pence, cents
    currency: str  # ISO 4217

    def __post_init__(self) -> None:
        if type(self.minor) is not int:
            raise TypeError(f"Money takes whole minor units, not {self.minor!r}.")
        decimals_of(self.currency)

    @classmethod
    def parse(cls, text: str, currency: str = "") -> "Money":
        """`currency` is that of a bare number."""
        number, written = read_amount(text)
        if not (currency := written or currency):
            raise Refusal(f"Say which currency {number} is in, as in {number} GBP or ${number}.")
        money = cls.at_least(number, currency)
        if money.major != number:
            raise Refusal(f"{number} is finer than {currency} goes: its least amount is {cls(1, currency)}.")
        return money

    @classmethod
    def at_least(cls, major: Decimal, currency: str) -> "Money":
        """Rounds up to a whole minor unit."""
        return cls(int(major.scaleb(decimals_of(currency)).to_integral_value(ROUND_CEILING)), currency)

    @property
    def major(self) -> Decimal:
        return Decimal(self.minor).scaleb(-decimals_of(self.currency))

    @property
    def plain(self) -> str:
        """As it would be typed: 12.50 GBP."""
        return f"{self.major} {self.currency}"

    def __str__(self) -> str:
        sign, number = "-" * (self.minor < 0), f"{abs(self.major):,}"
        symbol = SYMBOLS.get(self.currency)
        return f"{sign}{symbol}{number}" if symbol else f"{sign}{number} {self.currency}"

    def __bool__(self) -> bool:
        return bool(self.minor)

    def __add__(self, other: "Money") -> "Money":
        return Money(self.minor + self._same(other), self.currency)

    def __sub__(self, other: "Money") -> "Money":
        return Money(self.minor - self._same(other), self.currency)

    def __mul__(self, times: int) -> "Money":
        return Money(self.minor * times, self.currency)

    def __lt__(self, other: "Money") -> bool:
        return self.minor < self._same(other)

    def _same(self, other: "Money") -> int:
        if other.currency != self.currency:
            raise ValueError(f"{self} and {other} are in different currencies.")
        return other.minor


def totals(amounts: Iterable[Money]) -> list[Money]:
    """One sum for each currency."""
    sums: dict[str, int] = {}
    for amount in amounts:
        sums[amount.currency] = sums.get(amount.currency, 0) + amount.minor
    return [Money(minor, currency) for currency, minor in sorted(sums.items())]


def spell(amounts: Iterable[Money]) -> str:
    return " and ".join(map(str, amounts))
