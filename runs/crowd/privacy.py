"""Erasing a participant, with every stored output that their answers went into."""

from collections.abc import Iterator

from django.db import transaction
from django.dispatch import Signal

from runs import erasure, reports
from runs.crowd.jobs import orders, wanted
from runs.crowd.models import Demand, Order, Participant, PersonalLink
from runs.crowd.participation import submission
from runs.engine.frozen import load_plan
from runs.engine.states import State
from runs.models import Run, Step
from runs.sql import execute_many, from_json, query, to_json
from workflows import audit
from workflows.errors import Conflict

# Sent with `unit_ids`, for a platform that keeps copies of what those units showed.
items_forgotten = Signal()
# Sent with `participant` inside the transaction, while their answers still count, for a platform that owes them pay.
erasing = Signal()


def erase_participant(participant: Participant) -> int:
    """Gives the number of outputs erased. Running again buys the missing answers and computes the rest afresh."""
    theirs = Order.objects.filter(job__enrolments__participant=participant).select_related("run")
    # The long reading comes first, so that the transaction has only to read outputs that are newer.
    holds_them = {order.pk: found for order in theirs.all() if (found := _holds(order, participant)) is not None}
    with transaction.atomic():
        for order in theirs.all():
            if Step.objects.filter(run=order.run, label=order.label, state=State.RUNNING).exists():
                raise Conflict(f"Run {order.run_id} is gathering their answers just now. Try again in a moment.")
        origins = [
            (order.run, order.label)
            for order in theirs.all()
            if (holds_them[order.pk] if order.pk in holds_them else _holds(order, participant))
        ]
        erased, reached = erasure.erase_derived(origins)
        _forget_items([order for run, labels in reached.items() for order in _fed(run, labels, origins)])
        erasing.send(None, participant=participant)
        for enrolment in participant.enrolments.select_related("job"):
            submission.exclude(enrolment.job, enrolment, "Erased.")  # gives their places back
            orders.announce(enrolment.job)
        PersonalLink.objects.filter(project_id=participant.project_id, pseudonym=participant.name).delete()
        participant.delete()
        audit.record(participant.project_id, "changed", "Erased a participant, with their answers")
    erasure.remove_traces()
    return erased


def _fed(run: Run, erased: set[str], origins: list[tuple[Run, str]]) -> Iterator[Order]:
    """The run's crowd tasks whose input was erased."""
    parents = load_plan(run.graph_id).parents
    for order in run.orders.all():
        if order.label in erased and ((run, order.label) not in origins or erased.intersection(parents[order.label])):
            yield order


def _forget_items(fed: list[Order]) -> None:
    """A later crowd task keeps what it showed, which may quote them. The next run to ask about an item puts it back."""
    sql = (
        "SELECT id, shown FROM crowd_unit"
        " WHERE job_id = %s AND gold IS NULL AND NOT EXISTS (SELECT 1 FROM crowd_demand WHERE unit_id = crowd_unit.id)"
    )
    for order in fed:
        wanted.finish_recount(order)
    Demand.objects.filter(order__in=fed).delete()  # so that any left are of runs that have the item from elsewhere
    for job_id in {order.job_id for order in fed}:
        blanks = [(to_json(dict.fromkeys(from_json(shown), "")), unit_id) for unit_id, shown in query(sql, job_id)]
        execute_many("UPDATE crowd_unit SET shown = %s WHERE id = %s", blanks)
        items_forgotten.send(None, unit_ids=[unit_id for _, unit_id in blanks])


def _holds(order: Order, participant: Participant) -> bool | None:
    """None where the block has no output yet."""
    outputs = list(filter(None, reports.block_outputs(order.run, order.label).values()))  # gold answers too
    return any(row.get("worker") == participant.name for each in outputs for row in each.rows()) if outputs else None
