"""What a study's models were asked, as queries."""

from decimal import Decimal
from typing import Any

from django.db.models import Count, Max, QuerySet, Sum

from runs.crowd.models import Enrolment, Study
from runs.crowd.platforms.model.models import Exchange, Tally


def exchanges_of(study: Study, *, outcome: str = "") -> QuerySet[Exchange]:
    """The latest first. The outcome `missing` gives the last try of each answer that was given up."""
    found = Exchange.objects.filter(tally__in=Tally.objects.filter(order__job__study=study))
    if outcome:
        found = found.filter(was_given_up=True) if outcome == "missing" else found.filter(outcome=outcome)
    return found.order_by("-pk")


def reasons_for_missing(exchanges: QuerySet[Exchange]) -> list[dict[str, Any]]:
    counts = exchanges.filter(was_given_up=True).values_list("outcome").annotate(Count("pk"), Max("reason"))
    return [
        {"outcome": outcome, "label": Exchange.Outcome(outcome).label, "count": count, "example": example}
        for outcome, count, example in counts.order_by("outcome")
    ]


def usage_of(study: Study) -> dict[str, Any]:
    """Over all its runs, but `missing`, which is of the latest."""
    tallies = Tally.objects.filter(order__job__study=study)
    costs: dict[str, dict[str, Any]] = {}
    for currency, cost, assumed in tallies.exclude(currency="").values_list("currency", "cost", "assumed"):
        sums = costs.setdefault(currency, {"currency": currency, "amount": Decimal(0), "assumed": Decimal(0)})
        sums["amount"] += Decimal(cost)
        sums["assumed"] += Decimal(assumed)
    latest = Enrolment.objects.filter(job__in=tallies.values("order__job"), job__orders__run=study.run_id)
    voters = latest.order_by("pk").values_list("job__label", "participant__name", "answers", "gold_seen", "gold_right")
    names = ("prompt_tokens", "completion_tokens", "busy_replies")
    sums = tallies.aggregate(*(Sum(name) for name in names))
    return {
        **{name: sums[f"{name}__sum"] or 0 for name in names},
        "costs": [each | {k: f"{each[k].normalize():f}" for k in ("amount", "assumed")} for each in costs.values()],
        "voters": [
            dict(zip(("block", "worker", "answers", "gold_seen", "gold_right"), v, strict=True)) for v in voters
        ],
        "missing": reasons_for_missing(Exchange.objects.filter(tally__in=tallies.filter(order__run=study.run_id))),
    }
