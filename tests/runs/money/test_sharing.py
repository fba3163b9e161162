"""One amount for several runs."""

import pytest

from runs.money.amounts import Money
from runs.money.models import Account
from runs.money.quotes import Price, Quote, RunQuote
from runs.money.sharing import share_out
from runs.reruns import quote_rerun, rerun_from
from tests.lab import code, texts
from tests.runs.money.shop import bought
from tests.runs.money.test_budgets import answer_and_pay

FREE, UNKNOWN = RunQuote([]), RunQuote([Quote("ask", certainty="unknown", is_paid=True)])


def costing(minor, currency="GBP"):
    return RunQuote([Quote("ask", buys=1, is_paid=True, price=Price(Money(minor, currency)))])


@pytest.mark.parametrize(
    ("budget", "quotes", "shares"),
    [
        ("8", [costing(100), FREE, costing(300)], ["2.00 GBP", "", "6.00 GBP"]),
        ("£1", [costing(5)] * 3, ["0.33 GBP", "0.33 GBP", "0.34 GBP"]),
        ("£4 + $1", [costing(100), costing(5, "USD")], ["4.00 GBP", "1.00 USD"]),
        ("£4", [costing(100), UNKNOWN], ["2.00 GBP", "2.00 GBP"]),
        ("2", [UNKNOWN] * 3, ["0.66"] * 3),
    ],
)
def test_shares_never_add_up_to_more_than_the_amount(budget, quotes, shares):
    assert share_out(budget, quotes) == shares


def test_a_rerun_and_its_dependants_share_the_amount(lab):
    blocks = {"load": code('return input["default"]', produces="ready"), "ask": bought("load", cache=False)}
    first = lab.start(blocks, name="One", items=texts(2), budget="£5")
    answer_and_pay(lab, first.pk)
    later = {
        "take": code('return input["ready"]["One.load"][:1]', requires="ready"),
        "ask": bought("take", cache=False),
    }
    answer_and_pay(lab, lab.start(later, name="Two", items=texts(2), budget="£5").pk)

    asked = {"run": first, "label": "load", "with_dependants": True}
    assert quote_rerun(**asked).suggested_budget == "1.20 GBP"
    reruns = rerun_from(**asked, budget="1.20 GBP")
    assert [Account.objects.get(scope="run", owner_id=run.pk).budget for run in reruns] == [80, 40]
