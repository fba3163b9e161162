from typing import Any

from django import template

from runs.money.amounts import Money
from runs.money.standing import may_spend

register = template.Library()

register.filter("may_spend", may_spend)


@register.filter
def money(minor: int | None, currency: str) -> str:
    return "—" if minor is None else str(Money(int(minor), currency))


@register.filter
def under(found: dict[Any, Any], key: Any) -> Any:
    return found.get(key, "")
