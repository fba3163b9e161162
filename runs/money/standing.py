"""Reading the books: what has been budgeted, reserved and spent, and who waits for more."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Count, F, Q, QuerySet, Sum

from runs.models import Run
from runs.money import accounts, budgets, shortfalls
from runs.money.amounts import Money
from runs.money.models import Account, Entry, Reservation, Scope, Shortfall
from workflows.values import Row

MOST_LISTED = 200
EXPORT_COLUMNS = (
    *("entry", "time", "workflow", "run", "top_run", "block", "participant", "kind"),
    *("currency", "amount", "amount_minor", "note"),
)
_ROWS_PER_READ = 5000


def describe_account(account: Account) -> dict[str, Any]:
    left = None if account.budget is None else max(account.budget - account.committed, 0)
    minor = {"budget": account.budget, "reserved": account.reserved, "spent": account.spent, "left": left}
    text = {name: None if each is None else str(Money(each, account.currency)) for name, each in minor.items()}
    return {"currency": account.currency, **minor, "text": text}


def standing_of(scope: str, owner_id: int) -> dict[str, Any]:
    return {
        "budget": budgets.written_budget(scope, owner_id),
        "accounts": [describe_account(account) for account in accounts.accounts_of(scope, owner_id)],
    }


def project_standing(project_id: int) -> dict[str, Any]:
    waiting = shortfalls.current().filter(run__project_id=project_id)
    return standing_of(Scope.PROJECT, project_id) | {"waiting": describe_waiting(waiting)}


def run_standing(run: Run) -> dict[str, Any]:
    """A sub-workflow's is its topmost run's, whose budget it draws on."""
    root_id = run.root_id or run.pk
    waiting = describe_waiting(shortfalls.of_family(root_id))
    return {"run": root_id, **standing_of(Scope.RUN, root_id), "waiting": waiting}


def may_spend(run: Run) -> bool:
    """Whether it has a budget of its own or its schedule's, or has reserved anything."""
    root = Run.objects.filter(pk=run.root_id or run.pk).values_list("pk", "firing__schedule").get()
    owners = Q(scope=Scope.RUN, owner_id=root[0]) | Q(scope=Scope.SCHEDULE, owner_id=root[1] or 0)
    return Account.objects.filter(owners).exists() or accounts.awaiting_currency(root[0]).exists()


def spent_by_block(run: Run) -> dict[str, dict[str, int]]:
    """Under each label and currency. A sub-workflow block has what its rounds spent."""
    found: dict[str, dict[str, int]] = {}
    drawn = Reservation.objects.filter(root_id=run.root_id or run.pk).values_list(
        "run_id", "label", "currency", "spent"
    )
    rounds = Run.objects.filter(root=run.root_id or run.pk).values_list("pk", "parent_id", "round__label")
    above = {child: (parent, label) for child, parent, label in rounds} if drawn else {}
    for run_id, label, currency, spent in drawn:
        while run_id != run.pk and run_id in above:
            run_id, label = above[run_id]
        if run_id == run.pk:
            sums = found.setdefault(label, {})
            sums[currency] = sums.get(currency, 0) + spent
    return found


def run_accounts(project_id: int) -> QuerySet[Account]:
    return Account.objects.filter(project_id=project_id, scope=Scope.RUN).exclude(reserved=0, spent=0)


def reservations(project_id: int, run: int | None = None) -> QuerySet[Reservation]:
    found = Reservation.objects.filter(project_id=project_id)
    return found.filter(Q(root_id=run) | Q(run_id=run)) if run else found


def held(rows: QuerySet[Reservation]) -> QuerySet[Reservation]:
    return rows.filter(amount__gt=F("spent"))


def entries(
    project_id: int, *, run: int | None = None, block: str = "", participant: str = "", kind: str = ""
) -> QuerySet[Entry]:
    """A run's include its sub-workflows'. Each filter is put so that the database picks the narrowest index."""
    found, sources = Entry.objects.filter(project_id=project_id), reservations(project_id, run)
    if participant:
        found = Entry.objects.filter(pk__in=found.filter(participant=participant).values("pk"))
    elif run and not block and sources.filter(root_id=run).exists():
        found, run = Entry.objects.filter(root_id=run), None
    elif run or block:
        found = Entry.objects.all()
    if run or block:
        found = found.filter(reservation__in=(sources.filter(label=block) if block else sources).values("pk"))
    return found.filter(kind=kind) if kind else found


def by_participant(found: QuerySet[Entry]) -> QuerySet[Any]:
    sums = found.filter(participant__gt="").values("participant", "currency")
    return sums.annotate(spent=Sum("amount"), entries=Count("*"))


def export_rows(found: QuerySet[Entry]) -> Iterator[Row]:
    """The oldest first, in short reads, so that a slow download holds no cursor open."""
    fields = ("pk", "created_at", "reservation__workflow", "run_id", "root_id", "label", "participant", "kind")
    last = 0
    while rows := list(
        found.filter(pk__gt=last).order_by("pk").values_list(*fields, "currency", "amount", "note")[:_ROWS_PER_READ]
    ):
        for last, at, *names, currency, minor, note in rows:
            major = float(Money(minor, currency).major)  # a number that a spreadsheet can sum; `amount_minor` is exact
            cells = (last, at.isoformat(timespec="seconds"), *names, currency, major, minor, note)
            yield dict(zip(EXPORT_COLUMNS, cells, strict=True))


def describe_waiting(waiting: QuerySet[Shortfall]) -> list[dict[str, Any]]:
    return [
        {"run": each.run_id, "label": each.label, "lacks": _describe_lacks(each)}
        for each in waiting.select_related("run").order_by("pk")[:MOST_LISTED]
    ]


def _describe_lacks(shortfall: Shortfall) -> list[dict[str, Any]]:
    described, further = [], _still_to_come(shortfall)
    for lack in shortfalls.lacks_of(shortfall):
        others = [each for each in budgets.budget_of(lack.scope, lack.owner_id) if each.currency != further.currency]
        enough = lack.needed + further
        to_finish = f" At the cost so far, finishing takes about {enough}." if further else ""
        described.append(
            {
                "scope": str(lack.scope),
                "id": lack.owner_id,
                "summary": f"{lack}{to_finish}",
                "suggested_budget": budgets.write_budget([*others, enough]),
            }
        )
    return described


def _still_to_come(shortfall: Shortfall) -> Money:
    """A block that pays as it goes asks only for its next step, so go by what its answers have cost so far."""
    spent = Reservation.objects.filter(key=shortfall.key).values_list("spent", flat=True).first() or 0
    steps = shortfall.run.steps.filter(label=shortfall.label).order_by("number")
    progress = steps.values_list("progress", flat=True).last() or {}
    collected, missing = progress.get("answers_collected"), progress.get("answers_missing", 0)
    rest = -(-spent * missing // collected) if collected else 0
    return Money(rest if rest > shortfall.amount - spent else 0, shortfall.currency)
