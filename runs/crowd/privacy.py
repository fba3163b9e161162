"""Erasing a participant, with every stored output that their answers went into."""

from collections.abc import Iterator

from django.db import transaction

from runs import erasure, reports
from runs.crowd import orders, submission
from runs.crowd.models import Demand, Order, Participant, PersonalLink
from runs.engine.frozen import load_plan
from runs.engine.states import State
from runs.models import Run, Step
from runs.sql import query
from workflows.errors import Conflict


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
        for enrolment in participant.enrolments.select_related("job"):
            submission.exclude(enrolment.job, enrolment, "Erased.")  # gives their places back
            orders.announce(enrolment.job)
        PersonalLink.objects.filter(project_id=participant.project_id, pseudonym=participant.name).delete()
        participant.delete()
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
        "UPDATE crowd_unit SET shown = (SELECT json_group_object(key, '') FROM json_each(shown))"
        " WHERE job_id = %s AND gold IS NULL AND NOT EXISTS (SELECT 1 FROM crowd_demand WHERE unit_id = crowd_unit.id)"
    )
    Demand.objects.filter(order__in=fed).delete()  # so that any left are of runs that have the item from elsewhere
    for job_id in {order.job_id for order in fed}:
        query(sql, job_id)


def _holds(order: Order, participant: Participant) -> bool | None:
    """None where the block has no output yet."""
    output = reports.block_outputs(order.run, order.label).get("out")
    return any(row.get("worker") == participant.name for row in output.rows()) if output else None
