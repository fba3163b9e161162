"""Setting budgets."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db import transaction

from runs.money import accounts, shortfalls
from runs.money.amounts import Money, read_amount
from runs.money.models import Account, BudgetChange, Scope
from workflows import audit
from workflows.errors import Refusal

MOST_CURRENCIES = 10


def read_budget(text: str, currencies: Iterable[str] = ()) -> list[Money]:
    """One amount for each currency, joined by +. A bare number takes the only one of `currencies`."""
    known = set(currencies)
    if len(parts := text.split("+")) > MOST_CURRENCIES:
        raise Refusal(f"A budget has at most {MOST_CURRENCIES} currencies.")
    if len(known) > 1 and any(not read_amount(part)[1] for part in parts):
        example = " + ".join(f"20 {currency}" for currency in sorted(known))
        raise Refusal(f"Money is spent here in several currencies. Give an amount in each, as in {example}.")
    amounts = [Money.parse(part, next(iter(known), "")) for part in parts]
    if len({amount.currency for amount in amounts}) < len(amounts):
        raise Refusal("The budget names a currency twice. Give one amount for each.")
    return amounts


def is_bare(text: str) -> bool:
    return "+" not in text and not read_amount(text)[1]


def check_budget(text: str) -> None:
    if text.strip() and not is_bare(text):
        read_budget(text)


def write_budget(amounts: Iterable[Money]) -> str:
    return " + ".join(amount.plain for amount in amounts)


def budget_of(scope: str, owner_id: int) -> list[Money]:
    return limits_of(accounts.accounts_of(scope, owner_id))


def limits_of(stored: Iterable[Account]) -> list[Money]:
    return [Money(account.budget, account.currency) for account in stored if account.budget is not None]


def written_budget(scope: str, owner_id: int) -> str:
    bare = accounts.awaiting_currency(owner_id).last() if scope == Scope.RUN else None
    return bare.budget if bare else write_budget(budget_of(scope, owner_id))


@transaction.atomic
def set_budget(
    *, project_id: int, scope: str, owner_id: int, text: str, by: Any = None, spends: Iterable[str] = ()
) -> None:
    """Replaces the budget in every currency, and wakes the blocks that now have room. Empty text removes it.

    A bare number takes the currency that its owner has used so far, or `spends`.
    """
    stored = {account.currency: account for account in accounts.accounts_of(scope, owner_id)}
    currencies = {code for code, each in stored.items() if each.budget is not None or each.committed} | set(spends)
    awaits_currency = bool(scope == Scope.RUN and text.strip() and not currencies and is_bare(text))
    amounts = read_budget(text, currencies) if text.strip() and not awaits_currency else []
    _require_room(amounts, stored)
    if scope == Scope.RUN:
        accounts.awaiting_currency(owner_id).update(awaits_currency=False)
    accounts.accounts_of(scope, owner_id).update(budget=None)
    owner: dict[str, Any] = {"project_id": project_id, "scope": scope, "owner_id": owner_id}
    for amount in amounts:
        Account.objects.update_or_create(**owner, currency=amount.currency, defaults={"budget": amount.minor})
    change = BudgetChange.objects.create(
        **owner,
        budget=text.strip() if awaits_currency else write_budget(amounts),
        awaits_currency=awaits_currency,
        set_by=by.get_username() if by else "",
    )
    audit.record(project_id, "changed", f"Set the budget of {scope} {owner_id} to {change.budget or 'none'}", by=by)
    shortfalls.wake_those_that_fit(project_id)


def _require_room(amounts: Sequence[Money], stored: dict[str, Account]) -> None:
    for amount in amounts:
        account = stored.get(amount.currency)
        if account and amount.minor < account.committed and amount.minor != account.budget:
            least = Money(account.committed, amount.currency)
            raise Refusal(
                f"{least} is spent or reserved already, so the budget cannot be {amount}. Give at least that."
            )
