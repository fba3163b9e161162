"""What people can do about money. Pages, the API and commands all come here.

`by` is None at the command line, whose user holds the database anyway.
"""

from typing import Any

from django.db import transaction
from django.dispatch import Signal

from runs.models import Run
from runs.money import budgets, ledger, shortfalls, standing
from runs.money.amounts import Money
from runs.money.models import Entry, Kind, Reservation, Scope
from workflows import audit
from workflows.access import require_role
from workflows.errors import Conflict, Refusal
from workflows.models import Project, Role, Workflow

# Sent with `run` and `label` of a block that is to buy nothing more. A receiver that has arranged it returns True.
finishing = Signal()


def set_run_budget(run: Run, text: str, *, by: Any = None) -> None:
    """An editor could start another run with any budget. The project's, which only an owner sets, binds them all."""
    _require(run.project_id, by, Role.EDITOR)
    if run.is_rehearsal:
        raise Refusal(f"Run {run.pk} is a rehearsal, which spends nothing.")
    if not text.strip():
        raise Refusal("A run's budget cannot be removed. Give the most that it may spend in all.")
    root_id = run.root_id or run.pk
    wanted = shortfalls.of_family(root_id).values_list("currency", flat=True)
    budgets.set_budget(project_id=run.project_id, scope=Scope.RUN, owner_id=root_id, text=text, by=by, spends=wanted)


def set_project_budget(project: Project, text: str, *, by: Any = None) -> None:
    _require(project.pk, by, Role.OWNER)
    budgets.set_budget(project_id=project.pk, scope=Scope.PROJECT, owner_id=project.pk, text=text, by=by)


@transaction.atomic
def finish_with_what_there_is(run: Run, label: str | None = None, *, by: Any = None) -> None:
    """One block that waits for money, or all that do in the run and its sub-workflows, buys nothing more."""
    _require(run.project_id, by, Role.EDITOR)
    waiting = shortfalls.of_family(run.pk) if label is None else shortfalls.current().filter(run=run, label=label)
    if not (blocks := {(each.run, each.label): each for each in waiting.select_related("run")}):
        raise Conflict(f"{'Nothing' if label is None else f'No block “{label}”'} in run {run.pk} waits for money.")
    for own_run, own_label in blocks:
        if not any(answer for _, answer in finishing.send(None, run=own_run, label=own_label)):
            raise Conflict(f"“{own_label}” in run {own_run.pk} cannot stop short. Raise the budget, or skip the block.")
    for shortfall in list(waiting):
        shortfalls.wake(shortfall)
    audit.record(run.project_id, "changed", f"Let run {run.pk} go on without what its budget could not buy", by=by)


@transaction.atomic
def release_by_hand(reservation: Reservation, *, by: Any = None) -> None:
    """For money that a platform can no longer settle, say because its connection is gone."""
    _require(reservation.project_id, by, Role.OWNER)
    if Run.objects.filter(pk=reservation.run_id, ended_at=None).exists():
        raise Conflict(f"Run {reservation.run_id} is still active, and may spend it. Cancel the run first.")
    ledger.release(reservation.key)
    what = f"Released what “{reservation.label}” in run {reservation.run_id} had reserved"
    audit.record(reservation.project_id, "changed", what, by=by)


@transaction.atomic
def adjust(reservation: Reservation, text: str, *, note: str, key: str, by: Any = None) -> Entry:
    """Books a charge or, after a minus sign, a refund that CrowdHub did not see. Repeating `key` adds nothing."""
    _require(reservation.project_id, by, Role.OWNER)
    key = f"adjustment {reservation.pk} {key}"
    if entry := Entry.objects.filter(key=key).first():
        return entry
    reservation.refresh_from_db()
    amount = Money.parse(text.strip().removeprefix("-"), reservation.currency)
    if amount.currency != reservation.currency or not amount or not note.strip():
        raise Refusal(f"An adjustment needs an amount in {reservation.currency} other than 0, and a reason.")
    if text.strip().startswith("-"):
        if amount > (spent := Money(reservation.spent, reservation.currency)):
            raise Refusal(f"“{reservation.label}” has spent {spent}, so {amount} cannot have come back.")
        amount *= -1
    audit.record(reservation.project_id, "paid", f"Adjusted what run {reservation.run_id} spent by {amount}", by=by)
    return ledger.spend(key=key, reservation=reservation.key, kind=Kind.ADJUSTMENT, amount=amount, note=note.strip())


def require_settled(*, instance: Project | Workflow, **_: Any) -> None:
    """Deleting runs would also delete what says who is still to be paid."""
    runs = instance.runs.values("pk")
    theirs = Reservation.objects.filter(run_id__in=runs) | Reservation.objects.filter(root_id__in=runs)
    if owing := standing.held(theirs).first():
        raise Conflict(
            f"Run {owing.run_id} still has {Money(owing.held, owing.currency)} reserved for “{owing.label}”, which "
            "may be owed. Wait until it is settled, or release it on the project's Money page."
        )


def _require(project_id: int, by: Any, role: Role) -> None:
    if by is not None:
        require_role(project_id, by, role)
