"""A paid platform that contacts nothing: people come by the link, at 30 an answer and a fee of 10."""

from runs.crowd.platforms.base import Platform
from runs.money import ledger
from runs.money.ledger import Money, OverBudget
from runs.money.models import Reservation
from runs.money.quotes import Price
from tests.lab import crowd_task
from workflows.blocks.base import Parameters
from workflows.errors import BlockError


class Shop(Platform):
    name, title = "shop", "Shop"

    class Params(Parameters):
        currency: str = "GBP"
        is_down: bool = False

    def price(self, project_id, *, answers, subjects):
        if self.params.is_down:
            raise BlockError("The shop is down.")
        return Price(Money(30 * answers, self.params.currency), Money(10 * answers, self.params.currency))

    def publish(self, hire):
        order = hire.order
        cost = Money(40 * (order.collected + order.missing), self.params.currency)
        try:
            ledger.reserve(key=f"shop {order.pk}", run=order.run, label=order.label, amount=cost)
        except OverBudget as over:
            return over.wait()
        return None

    def stop(self, hire):
        key, answers = f"shop {hire.order.pk}", hire.order.collected
        is_owed = answers and Reservation.objects.filter(key=key).exists()
        for kind, each in (("reward", 30), ("fee", 10)) if is_owed else ():
            amount = Money(each * answers, self.params.currency)
            ledger.spend(key=f"{key} {kind}", reservation=key, kind=kind, amount=amount)
        ledger.release(key)


def bought(*after, **params):
    return crowd_task(*after, **{"votes": 1, "platform": "shop", **params})
