"""Which budgets a reservation draws on, and whether they have room for it. Call these inside a transaction."""

from dataclasses import dataclass

from django.db.models import F, Q, QuerySet

from runs.models import Run
from runs.money.amounts import Money, read_amount
from runs.money.models import Account, BudgetChange, Reservation, Scope


@dataclass(frozen=True)
class Lack:
    """A budget that is too small."""

    scope: str
    owner_id: int
    budget: Money
    needed: Money  # the least budget that would do

    def __str__(self) -> str:
        whose = "The project" if self.scope == Scope.PROJECT else f"{self.scope.capitalize()} {self.owner_id}"
        has = f"a budget of {self.budget}" if self.budget else f"no budget in {self.budget.currency}"
        return f"{whose} has {has}, and needs {self.needed}."


def reservation_for(key: str, run: Run, label: str, currency: str) -> Reservation:
    """The stored one, or else a new one that is empty and not saved."""
    if found := Reservation.objects.filter(key=key).first():
        if (found.run_id, found.currency) != (run.pk, currency):
            raise ValueError(f"The key “{key}” belongs to a reservation of run {found.run_id} in {found.currency}.")
        return found
    root_id = run.root_id or run.pk
    return Reservation(
        key=key,
        project_id=run.project_id,
        run_id=run.pk,
        root_id=root_id,
        schedule_id=Run.objects.filter(pk=root_id).values_list("firing__schedule", flat=True).first(),
        project_name=run.project.name,
        workflow=run.workflow.name,
        label=label,
        currency=currency,
    )


def accounts_of(scope: str, owner_id: int) -> QuerySet[Account]:
    return Account.objects.filter(scope=scope, owner_id=owner_id).order_by("currency")


def lacks(reservation: Reservation, amount: int) -> list[Lack]:
    """The budgets that it would pass, if it were set to `amount`.

    Whoever has a budget in one currency may spend nothing in another. A project may go without any, and so may a
    run that a schedule pays for.
    """
    growth, currency = max(amount - reservation.spent, 0) - reservation.held, reservation.currency
    if growth <= 0:
        return []
    found = []
    stored = list(Account.objects.filter(_owning(reservation)))
    for scope, owner_id in _owners(reservation).items():
        own = {account.currency: account for account in stored if account.scope == scope}
        budgets = {code: account.budget for code, account in own.items() if account.budget is not None}
        if scope == Scope.RUN and (bare := _bare_budget(reservation)) is not None:
            budgets.setdefault(currency, bare)
        if not budgets and (scope == Scope.PROJECT or (scope == Scope.RUN and reservation.schedule_id)):
            continue
        needed = growth + (own[currency].committed if currency in own else 0)
        if needed > (budget := budgets.get(currency, 0)):
            found.append(Lack(scope, owner_id, Money(budget, currency), Money(needed, currency)))
    return found


def open_accounts(reservation: Reservation) -> None:
    for scope, owner_id in _owners(reservation).items():
        Account.objects.get_or_create(
            scope=scope, owner_id=owner_id, currency=reservation.currency, project_id=reservation.project_id
        )
    if (bare := _bare_budget(reservation)) is not None:
        accounts_of(Scope.RUN, reservation.root_id).filter(currency=reservation.currency).update(budget=bare)
        awaiting_currency(reservation.root_id).update(awaits_currency=False)


def store(reservation: Reservation, *, amount: int, spent: int) -> None:
    """The one place where a reservation and the running totals change, so that they always agree."""
    was_held, was_spent = reservation.held, reservation.spent
    reservation.amount, reservation.spent = amount, spent
    reservation.save()
    Account.objects.filter(_owning(reservation), currency=reservation.currency).update(
        reserved=F("reserved") + (reservation.held - was_held), spent=F("spent") + (spent - was_spent)
    )


def awaiting_currency(run_id: int) -> QuerySet[BudgetChange]:
    return BudgetChange.objects.filter(scope=Scope.RUN, owner_id=run_id, awaits_currency=True)


def _bare_budget(reservation: Reservation) -> int | None:
    if not (change := awaiting_currency(reservation.root_id).last()):
        return None
    number, _ = read_amount(change.budget)
    return -Money.at_least(-number, reservation.currency).minor  # rounded down


def _owners(reservation: Reservation) -> dict[str, int]:
    schedule: dict[str, int] = {Scope.SCHEDULE: reservation.schedule_id} if reservation.schedule_id else {}
    return {Scope.RUN: reservation.root_id, **schedule, Scope.PROJECT: reservation.project_id}


def _owning(reservation: Reservation) -> Q:
    return Q(*(Q(scope=scope, owner_id=pk) for scope, pk in _owners(reservation).items()), _connector=Q.OR)
