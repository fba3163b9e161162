"""One of do-wait's turns: keep requests in flight, and store each reply before its place is used again."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from itertools import islice

from django.db import connection as database
from django.db import transaction

from runs import clock
from runs.connections.holds import effects_are_held
from runs.connections.models import Connection
from runs.crowd.jobs import orders
from runs.crowd.models import Order
from runs.crowd.params import DoParams
from runs.crowd.platforms.model import books
from runs.crowd.platforms.model.asks import Ask, Asker, Request
from runs.crowd.platforms.model.flight import Flight, Landing
from runs.crowd.platforms.model.params import ModelParams
from runs.crowd.platforms.model.replies import Outcome
from runs.crowd.platforms.model.retries import Retries
from runs.crowd.platforms.model.voting import Panel
from runs.money.ledger import OverBudget
from runs.sql import execute_many, query, to_json, update
from runs.stopping import is_stopping
from workflows.blocks.base import Wait
from workflows.errors import BlockError

TURN_SECONDS = 60  # then the worker is given back, for other runs' steps
LOOK_SECONDS = 0.5  # between looks at whether to stop, and between reports of progress
HOPELESS = 20  # answers given up in a job that has none
OF_THE_SERVER = (Outcome.REJECTED, Outcome.FAILED, Outcome.LOST)
OVER_THE_WORST_CASE = (
    "The server counted more tokens than a request can take, so the budget could not hold. It may be ignoring the "
    "limit: change the connection's `token_limit_name`, or raise `max_tokens`."
)
_COUNTERS = ("prompt_tokens", "completion_tokens", "cost", "assumed", "at_risk", "busy_replies", "failing_since")


class Turn:
    def __init__(self, order: Order, block: DoParams, params: ModelParams, connection: Connection) -> None:
        self._order, self._params, self._connection = order, params, connection
        self._asker = Asker(block, params, connection, order.run.project_id)
        self._panel = Panel(order, block, params.voters(order.votes))
        self._is_aborted = self._is_ending = False
        self._looked_at, self._ends_at = 0.0, time.monotonic() + TURN_SECONDS

    def take(self) -> Wait | None:
        """None once there is nothing left to ask."""
        self._flight = Flight(self._connection, self._params.reply_seconds)
        # On a thread, since a cancel interrupts this one anywhere, and replies that have been paid for must be stored.
        with ThreadPoolExecutor(1, "model turn") as thread:
            try:
                return thread.submit(self._take).result()
            finally:
                self._is_aborted = True
                self._flight.wake()

    def _take(self) -> Wait | None:
        try:
            try:
                currency = self._asker.currency if any(self._asker.tariffs.values()) else ""
                with transaction.atomic():
                    tally = books.begin_turn(self._order, system=self._asker.system, currency=currency)
                if tally is None:
                    return Wait(clock.now() + 1, "Another run is asking for the same answers.")
                self._tally, self._cover = tally, books.Cover(tally)
                self._retries = Retries(tally, self._params, self._connection.name)
                self._ask_all()
            finally:
                self._flight.close()
            return self._conclude()
        finally:
            database.close()

    def _ask_all(self) -> None:
        unasked, flight, retries, timeout = self._panel.unasked(self._tally), self._flight, self._retries, 0.0
        self._is_ending = self._tally.not_before > clock.now()
        while not self._is_aborted:
            exchanges = self._judge(flight.landed(timeout))
            self._look()
            self._is_ending |= is_stopping()
            due = [] if self._is_ending else self._due(unasked)
            covered = self._commit(exchanges, due)
            for ask, request in due[:covered]:
                retries.waiting.remove(ask)
                flight.send(ask, request)
            self._is_ending |= bool(covered) and time.monotonic() > self._ends_at
            if not flight.count and (self._is_ending or due or not retries.waiting):
                return
            can_send = not self._is_ending and covered == len(due)
            timeout = max(min([LOOK_SECONDS, *(ask.due - clock.now() for ask in retries.waiting if can_send)]), 0)

    def _due(self, unasked: Iterator[Ask]) -> list[tuple[Ask, Request]]:
        """Fills the free places first."""
        retries, now, due = self._retries, clock.now(), []
        for ask in islice(unasked, self._params.concurrency - self._flight.count - len(retries.waiting)):
            retries.add(ask)
        try:
            for ask in (ask for ask in retries.waiting if ask.due <= now):
                ask.request = ask.request or self._asker.request(ask)
                due.append((ask, ask.request))
        except BlockError as error:
            retries.fail(error)
            self._is_ending = True
            return []
        return due

    def _judge(self, landings: list[Landing]) -> list[tuple[Landing, bool]]:
        """Each with whether it is given up."""
        retries = self._retries
        judged = [(landing, retries.gives_up(landing.ask, landing.reply)) for landing in landings]
        for landing, was_given_up in judged:
            if self._cost(landing) > landing.request.worst_cost:
                retries.fail(BlockError(OVER_THE_WORST_CASE))
            if was_given_up and retries.given_up >= HOPELESS and not self._order.job.answers.exists():
                retries.fail(_hopeless(landing.reply.reason))
        self._is_ending |= bool(retries.fault) or retries.is_pause_long
        return judged

    def _cost(self, landing: Landing) -> Decimal:
        return self._asker.tariffs[landing.ask.voter.model].cost(*landing.reply.tokens or (0, 0))

    def _look(self) -> None:
        if (now := time.monotonic()) - self._looked_at < LOOK_SECONDS:
            return
        self._looked_at = now
        if not self._retries.gold_out:  # or a full order would close without them
            with transaction.atomic():
                orders.announce(self._order.job)
        sql = (
            "SELECT is_open, is_complete, is_paused FROM crowd_order wish, crowd_study study"
            " WHERE wish.id = %s AND study.id = %s"
        )
        [(is_open, is_complete, is_paused)] = query(sql, self._order.pk, self._order.job.study_id)
        self._is_aborted |= not (is_open or is_complete)
        self._is_ending |= is_paused or not is_open or effects_are_held()

    def _commit(self, exchanges: list[tuple[Landing, bool]], due: list[tuple[Ask, Request]]) -> int:
        """Stores and pays for replies, and reserves for requests. Gives how many of those may be sent."""
        tally, known, assumed, rows = self._tally, Decimal(0), Decimal(0), []
        for landing, was_given_up in exchanges:
            ask, reply = landing.ask, landing.reply
            if reply.tokens is None:
                assumed += landing.request.worst_cost
            else:
                known += self._cost(landing)
                tally.prompt_tokens += reply.tokens[0]
                tally.completion_tokens += reply.tokens[1]
            if reply.outcome:
                asked = (tally.pk, ask.unit_id, self._panel.ids[ask.voter], to_json(landing.request.kept))
                came = (reply.outcome.value, reply.reason, was_given_up, reply.content, reply.served_by)
                rows.append((*asked, *came, *(reply.tokens or (None, None)), landing.seconds, clock.now()))
        with transaction.atomic():
            execute_many(
                "INSERT INTO model_exchange (tally_id, unit_id, participant_id, sent, outcome, reason, was_given_up,"
                " content, served_by, prompt_tokens, completion_tokens, seconds, received_at)"
                f" VALUES ({', '.join(['%s'] * 13)})",
                rows,
            )
            if answers := [(e.ask, e.reply.responses, e.seconds) for e, _ in exchanges if e.reply.responses]:
                self._panel.count(answers)
            if not books.is_still_asking(tally):  # it was taken as lost, and its requests have been written off
                self._is_aborted = True
                return 0
            books.charge(tally, known=known, assumed=assumed)
            covered = self._cover.extend(self._flight.worst_cost, [request.worst_cost for _, request in due])
            counters = {name: getattr(tally, name) for name in _COUNTERS}
            update(tally, **counters, alive_until=clock.now() + books.ALIVE_SECONDS)
        return covered

    def _conclude(self) -> Wait | None:
        order, tally, retries = self._order, self._tally, self._retries
        self._commit(self._judge(self._flight.landed(0)), [])
        is_done = not (self._is_aborted or retries.fault) and next(self._panel.unasked(tally), None) is None
        given_up = tally.exchanges.filter(was_given_up=True)
        reached_no_model = not (order.job.answers.exists() or given_up.exclude(outcome__in=OF_THE_SERVER).exists())
        if is_done and reached_no_model and (last := given_up.last()):
            retries.fail(_hopeless(last.reason))
        with transaction.atomic():
            if not books.is_still_asking(tally):
                return Wait(clock.now())
            tally.not_before = max([tally.not_before, *(ask.due for ask in retries.waiting)])
            if retries.fault:  # whoever retries has put something right
                tally.failing_since, tally.not_before = None, 0
                given_up.filter(outcome__in=OF_THE_SERVER).update(was_given_up=False)
            books.end_turn(tally)
            orders.announce(order.job)
        votes = order.votes
        order.refresh_from_db(fields=["is_open", "votes"])
        if not order.is_open:
            return None
        if retries.fault:
            raise retries.fault
        return None if is_done and order.votes == votes else self._wait()

    def _wait(self) -> Wait:
        now, tally, retries = clock.now(), self._tally, self._retries
        if not (self._is_ending or self._is_aborted) and retries.waiting:
            worst_cost = next(ask.request.worst_cost for ask in retries.waiting if ask.request)
            try:
                with transaction.atomic():
                    books.demand(tally, worst_cost)
                    transaction.set_rollback(True)
            except OverBudget as over:
                return over.wait()
        if tally.not_before > now:
            return Wait(tally.not_before, f"The server asked for a pause. {retries.last_trouble}".strip())
        return Wait(now, "Asking the model.")


def _hopeless(reason: str) -> BlockError:
    return BlockError(
        f"No request has brought an answer. The last gave “{reason}”. Change the block or the connection's settings, "
        "and try again."
    )
