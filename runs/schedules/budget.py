"""A schedule's budgets, in answers and in money. The crowd's orders are reached through `run.orders`."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from django.db.models import F, Q, Sum

from runs.models import Run, Source
from runs.money import budgets
from runs.money.accounts import accounts_of
from runs.money.models import Account, Scope
from runs.money.quotes import RunQuote
from runs.money.standing import describe_account
from runs.quoting import quote_run
from runs.schedules.models import Schedule
from runs.services import RunOptions
from workflows.errors import BlockError, Refusal
from workflows.models import Version
from workflows.versions import spec_of

MAY_ASK_PEOPLE = ("do", "workflow")


@dataclass
class Spending:
    taken: int
    open: int = 0  # places that people can still fill
    accounts: list[Account] = field(default_factory=list)  # its money, in each currency

    @property
    def money(self) -> list[dict[str, Any]]:
        return [describe_account(account) for account in self.accounts]

    @property
    def money_budget(self) -> str:
        return budgets.write_budget(budgets.limits_of(self.accounts))

    @property
    def committed(self) -> int:
        return self.taken + self.open


def spending_of(schedules: Iterable[Schedule]) -> dict[int, Spending]:
    """Of each one's live runs and their sub-workflows. An answer that was excluded later has still been taken."""
    spending = {schedule.pk: Spending(schedule.carried_answers) for schedule in schedules}
    is_open = Q(orders__is_open=True)
    missing = F("orders__total") - F("orders__collected") - F("orders__reused") + F("orders__excluded")
    for path in ("firing__schedule", "root__firing__schedule"):
        runs = Run.objects.filter(source=Source.LIVE, **{f"{path}__in": list(spending)}).order_by().values_list(path)
        for pk, taken, still_open in runs.annotate(
            taken=Sum("orders__collected", default=0), still_open=Sum(missing, filter=is_open, default=0)
        ):
            spending[pk].taken += taken
            spending[pk].open += still_open
    for account in Account.objects.filter(scope=Scope.SCHEDULE, owner_id__in=list(spending)).order_by("currency"):
        spending[account.owner_id].accounts.append(account)
    return spending


def spends(schedule: Schedule, version: Version) -> bool:
    return schedule.source == Source.LIVE and version.blocks.filter(type__in=MAY_ASK_PEOPLE).exists()


def require_budget(schedule: Schedule, version: Version) -> None:
    if schedule.budget is None and spends(schedule, version):
        raise Refusal(
            f"“{schedule.workflow.name}” asks people, or may through a sub-workflow, so a live schedule of it needs "
            "a budget. Give the most answers that it may ever take."
        )


def money_budget(schedule: Schedule) -> str:
    return budgets.written_budget(Scope.SCHEDULE, schedule.pk) if schedule.pk else ""


def quote_firing(schedule: Schedule, version: Version, options: RunOptions) -> RunQuote:
    """Later firings may have new items, so a paid block counts even if it would buy nothing today."""
    quote = quote_run(schedule.workflow, spec_of(version), options, without_items=True)
    return RunQuote([replace(each, certainty="estimate") for each in quote.blocks])


def require_money(quote: RunQuote, text: str) -> str:
    return quote.budget_from(text, remedy="Give the schedule a budget in money: the most that it may ever spend.")


def why_out_of_money(schedule: Schedule, currencies: set[str]) -> str:
    for account in map(describe_account, accounts_of(Scope.SCHEDULE, schedule.pk)):
        if account["currency"] in currencies and not account["left"]:
            text = account["text"]
            return (
                f"The budget of {text['budget']} is used up: {text['spent']} spent and {text['reserved']} reserved. "
                "Raise it to go on."
            )
    return ""


def why_exhausted(schedule: Schedule) -> str:
    """Empty while some of the budget is left."""
    schedule.refresh_from_db(fields=["carried_answers"])
    spent = spending_of([schedule])[schedule.pk]
    if schedule.budget is None or spent.committed < schedule.budget:
        return ""
    return (
        f"The budget of {schedule.budget:,} answers is used up: {spent.taken:,} taken and {spent.open:,} still open. "
        "Raise it to go on."
    )


def check_order(*, order: Any, missing: int, **_: Any) -> None:
    """In the transaction that opens an order's places, so that two orders cannot share what is left."""
    if missing <= 0 or not (schedule := _paying_for(order).first()):
        return
    stored = order.run.orders.filter(pk=order.pk, is_open=True).first()
    held = stored.missing if stored else 0  # it may keep the places that it has open already
    left = held + max((schedule.budget or 0) - spending_of([schedule])[schedule.pk].committed, 0)
    if missing > left:
        raise BlockError(
            f"The block needs {missing:,} answers, and its schedule's budget has {left:,} left. Nothing was published. "
            f"Raise the budget of schedule {schedule.pk}, then retry."
        )


def carry_over(*, instance: Any, **_: Any) -> None:
    """Deleting a sub-workflow, and its runs with it, gives nothing back."""
    if instance.collected:
        _paying_for(instance).update(carried_answers=F("carried_answers") + instance.collected)


def _paying_for(order: Any) -> Any:
    run = order.run
    return Schedule.objects.none() if run.is_rehearsal else Schedule.objects.filter(firings__run=run.root_id or run.pk)
