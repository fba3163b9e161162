import pytest
from hypothesis import given
from hypothesis import strategies as st

from runs.money.amounts import Money
from runs.money.budgets import read_budget
from workflows.errors import Refusal


@pytest.mark.parametrize(
    ("text", "minor", "currency", "shown"),
    [
        ("12.5", 1250, "GBP", "£12.50"),
        ("$0.07", 7, "USD", "$0.07"),
        (" 19.99 eur ", 1999, "EUR", "€19.99"),
        ("£1,200.00", 120_000, "GBP", "£1,200.00"),
        ("JPY 1500", 1500, "JPY", "1,500 JPY"),
        ("1.005 KWD", 1005, "KWD", "1.005 KWD"),
    ],
)
def test_amounts_are_read_exactly(text, minor, currency, shown):
    assert Money.parse(text, "GBP") == Money(minor, currency)
    assert str(Money(minor, currency)) == shown


@pytest.mark.parametrize(
    "text", ["", "-5", "12,50", "1,200", "1e3", "nan", "inf", "0.001", "1.5 JPY", "5 GPB", "£5 USD", "9" * 10, "٣"]
)
def test_what_could_be_misread_is_refused(text):
    with pytest.raises(Refusal):
        Money.parse(text, "GBP")


@given(st.integers(0, 10**9 - 1), st.sampled_from(["GBP", "JPY", "KWD"]))
def test_an_amount_reads_back_as_it_is_written(minor, currency):
    assert Money.parse(Money(minor, currency).plain) == Money(minor, currency)


def test_currencies_are_never_mixed_and_floats_never_taken():
    with pytest.raises(ValueError, match="different currencies"):
        Money(1, "GBP") + Money(1, "USD")
    with pytest.raises(TypeError):
        Money(1.0, "GBP")
    with pytest.raises(Refusal, match="20 GBP \\+ 20 USD"):
        read_budget("5", ["USD", "GBP"])
    with pytest.raises(Refusal, match="twice"):
        read_budget("£5 + 6 GBP")
