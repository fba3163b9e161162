"""A live block's dealings with its platform: publishing, following, and stopping once the order has closed."""

import logging

from django.db import transaction
from django.db.models import QuerySet

from runs import clock, services
from runs.connections.holds import HELD, HELD_SECONDS, effects_are_held
from runs.crowd.jobs.subjects import Subjects
from runs.crowd.models import Order, Posting
from runs.crowd.params import DoParams
from runs.crowd.platforms.base import Hire, Platform
from runs.crowd.platforms.registry import platform_of
from workflows.blocks.base import Context, Wait

logger = logging.getLogger(__name__)

CLAIM_SECONDS = 300
LONGEST_PAUSE = 900


def take_turn(platform: Platform, order: Order, context: Context, subjects: Subjects) -> Wait | None:
    """Of either phase, while the order is open."""
    if not any(map(platform.overrides, ("publish", "follow", "stop"))):  # nothing is put up anywhere
        return platform.follow(Hire(order, Posting(order=order))) if context.phase == "wait" else None
    if effects_are_held():
        return Wait(clock.now() + HELD_SECONDS, HELD, True)
    with transaction.atomic():
        posting, _ = Posting.objects.get_or_create(order=order)
        if posting.state == Posting.State.STOPPING:  # publishing now would be undone by it
            return Wait(clock.now() + HELD_SECONDS, "Waits for its earlier posting to be stopped.")
        if posting.state == Posting.State.DOWN:
            _move(posting, Posting.State.PUBLISHING)
    hire = Hire(order, posting, context, subjects)
    if posting.state != Posting.State.UP:
        try:
            if wait := platform.publish(hire):
                return wait
        finally:
            _move(posting, Posting.State.PUBLISHING)  # a `stop` that overtook it may have found nothing to stop
        _move(posting, Posting.State.UP)
    return platform.follow(hire) if context.phase == "wait" else None


def stops_due() -> QuerySet[Posting]:
    closed = Posting.objects.filter(state__in=Posting.LIVE, due_at__lte=clock.now())
    return closed.filter(order__is_open=False) | closed.filter(state=Posting.State.STOPPING)


def stop_next() -> bool:
    """Gives False where none was due."""
    with transaction.atomic():
        if not (posting := stops_due().select_related("order__job__study", "order__run").first()):
            return False
        _move(posting, Posting.State.STOPPING, due_at=clock.now() + CLAIM_SECONDS)
    order, mine = posting.order, Posting.objects.filter(pk=posting.pk, state=Posting.State.STOPPING)
    try:
        platform_of(DoParams.model_validate(order.job.params)).stop(Hire(order, posting))
    except Exception as error:
        logger.warning("“%s” of run %s could not be stopped on its platform: %s", order.label, order.run_id, error)
        due_at = clock.now() + min(2**posting.failures, LONGEST_PAUSE)
        mine.update(failures=posting.failures + 1, due_at=due_at, error=str(error)[:500] or type(error).__name__)
        return True
    with transaction.atomic():
        mine.update(state=Posting.State.DOWN, failures=0, due_at=0, error="")
        if Order.objects.filter(pk=order.pk, is_open=True).exists():
            services.wake_block(run_id=order.run_id, label=order.label)
    return True


def _move(posting: Posting, state: str, due_at: float = 0) -> None:
    posting.state, posting.due_at = state, due_at
    posting.save(update_fields=["state", "due_at"])
