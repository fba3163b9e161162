"""Blocks that wait for money: telling people, and waking the blocks once there is room."""

from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from runs.engine import store
from runs.engine.states import ENDED, News
from runs.models import Run, Step
from runs.money import accounts
from runs.money.accounts import Lack
from runs.money.amounts import Money
from runs.money.models import Shortfall
from workflows.blocks.base import Wait

REASON = "Out of budget."


class OverBudget(Exception):
    """Nothing was reserved. Catch it outside your own transaction, and return `wait()` from the block."""

    def __init__(self, key: str, run: Run, label: str, amount: Money, lacks: list[Lack]) -> None:
        super().__init__(" ".join([REASON, *map(str, lacks), "Raise the budget, or finish with what there is."]))
        self.key, self.run, self.label, self.amount, self.lacks = key, run, label, amount, lacks

    @transaction.atomic
    def wait(self, until: float | None = None) -> Wait:
        """Tells the project's members, once, and has the block woken when there is room.

        They are told from here, because the engine tells of a wait for a person only if it is an attempt's first.
        """
        wanted = {"run": self.run, "label": self.label, "currency": self.amount.currency, "amount": self.amount.minor}
        shortfall, is_new = Shortfall.objects.update_or_create(key=self.key, defaults=wanted)
        if not lacks_of(shortfall):  # the budget was raised a moment ago
            wake(shortfall)
        elif is_new:
            store.run_news.send(None, run_id=self.run.pk, news=[News("needs_person", self.label, str(self))])
        return Wait(until=until, reason=str(self))


def lacks_of(shortfall: Shortfall) -> list[Lack]:
    reservation = accounts.reservation_for(shortfall.key, shortfall.run, shortfall.label, shortfall.currency)
    return accounts.lacks(reservation, shortfall.amount)


def current() -> QuerySet[Shortfall]:
    """A block may have got its answers some other way meanwhile, such as from another run that bought them."""
    unfinished = Step.objects.filter(run=OuterRef("run"), label=OuterRef("label")).exclude(state__in=ENDED)
    return Shortfall.objects.filter(Exists(unfinished))


def of_family(run_id: int) -> QuerySet[Shortfall]:
    return current().filter(Q(run_id=run_id) | Q(run__root_id=run_id) | Q(run__parent_id=run_id))


def wake_those_that_fit(project_id: int) -> None:
    for shortfall in Shortfall.objects.filter(run__project_id=project_id).select_related("run").order_by("pk"):
        if not lacks_of(shortfall):
            wake(shortfall)


def forget_stopped(*, run_id: int, labels: set[str], **_: Any) -> None:
    Shortfall.objects.filter(run_id=run_id, label__in=labels).delete()


def wake(shortfall: Shortfall) -> None:
    shortfall.delete()
    with store.changing(shortfall.run_id) as (machine, _):
        machine.wake(shortfall.label)
