"""Sending what is due. Each try has a process of its own, which ends at a deadline whatever the receiver does."""

import logging
import multiprocessing
import signal
import time
from collections.abc import Callable, Collection
from datetime import timedelta
from functools import partial
from multiprocessing.connection import Connection, wait

from django.conf import settings
from django.db import connections, transaction
from django.utils import timezone

from runs.connections.holds import effects_are_held
from runs.engine.clusters import server_url
from runs.notifications import outbox, telling
from runs.notifications.destinations import url_of
from runs.notifications.messages import Message, Undeliverable, Undelivered
from runs.notifications.models import TEST, Delivery
from runs.stopping import is_stopping
from workflows.access import role_in

logger = logging.getLogger(__name__)

AT_ONCE = 8
TRY_SECONDS = 30
CLAIM_SECONDS = 2 * TRY_SECONDS
RETRY_SECONDS = (10, 60, 300, 1800, 7200, 21600)
LOOK_SECONDS = 0.5


def has_due_deliveries() -> bool:
    return Delivery.objects.filter(due_at__lte=timezone.now()).exists() and not effects_are_held()


def has_work() -> bool:
    return outbox.has_due_news() or has_due_deliveries()


def work() -> None:
    """Returns once nothing is due. A recipient has one try at a time, so a slow one keeps no other waiting."""
    tries: dict[Connection, tuple[Delivery, multiprocessing.process.BaseProcess]] = {}
    while True:
        has_told = not is_stopping() and outbox.tell_some()
        while (
            len(tries) < AT_ONCE
            and not is_stopping()
            and (delivery := claim(busy=[each for each, _ in tries.values()]))
        ):
            try:
                reply, process = _start(_sender(delivery))
                tries[reply] = delivery, process
            except Undelivered as failure:
                settle(delivery, failure)
        if not tries and not has_told:
            return telling.forget_old()
        if not tries:
            time.sleep(0.01)  # other writers get their turn
            continue
        for ready in wait(tries, timeout=0.01 if has_told else LOOK_SECONDS):
            assert isinstance(ready, Connection)
            delivery, process = tries.pop(ready)
            settle(delivery, _outcome(ready))
            process.kill()
            process.join()


def claim(*, busy: Collection[Delivery] = ()) -> Delivery | None:
    """If its sender dies, the delivery is due again when the claim ends."""
    due = (
        Delivery.objects.filter(due_at__lte=timezone.now())
        .exclude(destination__in=[each.destination_id for each in busy if each.destination_id])
        .exclude(user__in=[each.user_id for each in busy if each.user_id])
        .select_related("notification", "destination__private_by", "user__notification_preference")
        .order_by("due_at", "pk")
    )
    while (delivery := due.first()) and not effects_are_held():
        with transaction.atomic():
            unclaimed = Delivery.objects.filter(pk=delivery.pk, attempts=delivery.attempts, due_at=delivery.due_at)
            delivery.attempts += 1
            if unclaimed.update(attempts=delivery.attempts, due_at=timezone.now() + timedelta(seconds=CLAIM_SECONDS)):
                return delivery
    return None


@transaction.atomic
def settle(delivery: Delivery, failure: Undelivered | None) -> None:
    now, mine = timezone.now(), Delivery.objects.filter(pk=delivery.pk, attempts=delivery.attempts)
    if failure is None:
        mine.update(state=Delivery.State.SENT, due_at=None, ended_at=now, error="")
    elif (
        isinstance(failure, Undeliverable)
        or delivery.attempts > len(RETRY_SECONDS)
        or delivery.notification.kind == TEST
    ):
        mine.update(state=Delivery.State.GIVEN_UP, due_at=None, ended_at=now, error=str(failure))
        logger.warning("Gave up delivery %s: %s", delivery.pk, failure)
    else:
        mine.update(due_at=now + timedelta(seconds=RETRY_SECONDS[delivery.attempts - 1]), error=str(failure))


def _sender(delivery: Delivery) -> Callable[[], None]:
    """Reads all that the try needs, since its process has no database."""
    told, site = delivery.notification, settings.PUBLIC_URL or server_url()
    message = Message(told.kind, told.title, told.about, told.body, site + told.path if site else "")
    if destination := delivery.destination:
        from runs.notifications import chat

        chat.warm_up()
        return partial(chat.send, url_of(destination), message, allow_private=destination.allow_private)
    from runs.notifications import mail

    if told.project_id and not role_in(told.project_id, delivery.user):
        raise Undeliverable("The recipient has left the project.")
    if not (address := telling.preference_of(delivery.user).address):
        raise Undeliverable("The recipient no longer takes e-mail.")
    return partial(mail.send, address, message)


def _start(send: Callable[[], None]) -> tuple[Connection, multiprocessing.process.BaseProcess]:
    connections.close_all()  # an SQLite connection must not cross a fork
    reading, writing = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=_try, args=(send, writing))
    process.start()
    writing.close()
    return reading, process


def _try(send: Callable[[], None], reply: Connection) -> None:
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(TRY_SECONDS)
    logging.disable()  # libraries' log lines and tracebacks may quote the URL
    try:
        send()
        reply.send(None)
    except Undelivered as failure:
        reply.send(failure)
    except Exception as error:
        reply.send(Undelivered(f"Sending failed ({type(error).__name__})."))


def _outcome(reply: Connection) -> Undelivered | None:
    with reply:
        try:
            return reply.recv()
        except EOFError:
            return Undelivered(f"The receiver did not finish answering in {TRY_SECONDS} s.")
