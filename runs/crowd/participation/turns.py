"""Visits that arrive together share one commit.

They would take turns at the database anyway, and the commit is the largest part of each. One thread serves them all,
because beside other busy threads it would have to win the interpreter back after every statement.
"""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future

from django.db import transaction
from django.http import HttpResponse

from runs.crowd.jobs import orders
from runs.crowd.models import Job

# Changes the database. Gives what draws the response, and the job that it answered, if any.
Visit = Callable[[], tuple[Callable[[], HttpResponse], Job | None]]

_waiting: deque[tuple[Visit, Future[HttpResponse]]] = deque()
_serving = threading.Lock()
_change = threading.Condition()


def in_turn(visit: Visit) -> HttpResponse:
    """The response is drawn only after the commit. A visit that fails takes no other's changes with it."""
    response: Future[HttpResponse] = Future()
    with _change:
        _waiting.append((visit, response))
        # Not on the lock itself, or those who have been served would queue behind the next batch to leave.
        _change.wait_for(lambda: response.done() or not _serving.locked())
        is_to_serve = not response.done() and _serving.acquire()
    if is_to_serve:
        try:
            _serve([_waiting.popleft() for _ in range(len(_waiting))])
        finally:
            _end_turn()
    return response.result()


def _end_turn() -> None:
    with _change:
        _serving.release()
        _change.notify_all()


def _serve(visits: list[tuple[Visit, Future[HttpResponse]]]) -> None:
    drawings, answered = [], set()
    try:
        with transaction.atomic():
            for visit, response in visits:
                try:
                    with transaction.atomic():
                        draw, job = visit()
                    drawings.append((draw, response))
                    answered.add(job)
                except Exception as error:
                    if transaction.get_rollback():  # the database has dropped the whole transaction
                        raise
                    response.set_exception(error)
            for job in filter(None, answered):
                orders.announce(job)
    except Exception as error:
        for _, response in visits:
            if not response.done():
                response.set_exception(error)
        return
    for draw, response in drawings:
        try:
            response.set_result(draw())
        except Exception as error:
            response.set_exception(error)
