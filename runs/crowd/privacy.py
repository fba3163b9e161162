"""Erasing a participant, with every stored output that their answers went into."""

from django.db import transaction

from runs import erasure, reports
from runs.crowd import orders, submission
from runs.crowd.models import Order, Participant, PersonalLink
from runs.engine.states import State
from runs.models import Step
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
        erased = erasure.erase_derived(origins)
        for enrolment in participant.enrolments.select_related("job"):
            submission.exclude(enrolment.job, enrolment, "Erased.")  # gives their places back
            orders.announce(enrolment.job)
        PersonalLink.objects.filter(project_id=participant.project_id, pseudonym=participant.name).delete()
        participant.delete()
    erasure.remove_traces()
    return erased


def _holds(order: Order, participant: Participant) -> bool | None:
    """None where the block has no output yet."""
    output = reports.block_outputs(order.run, order.label).get("out")
    return any(row.get("worker") == participant.name for row in output.rows()) if output else None
