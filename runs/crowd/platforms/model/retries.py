"""What becomes of an ask once its reply is in: it is done, tried again after a pause, or given up."""

import random

from runs import clock
from runs.crowd.platforms.model.asks import Ask
from runs.crowd.platforms.model.models import Tally
from runs.crowd.platforms.model.params import ModelParams
from runs.crowd.platforms.model.replies import Outcome, Reply
from workflows.errors import BlockError

FIRST_PAUSE, LONGEST_PAUSE = 0.25, 10
LONGEST_RETRY_AFTER = 86_400
SERVER_ERRORS = 6  # for one answer
FIRST_CONTACT_SECONDS = 5  # a server that has never been reached is more likely mistyped than down
BREAK_SECONDS = 60  # without a try, after which earlier trouble says nothing about the server
NO_WORK = (None, Outcome.FAILED, Outcome.LOST)


class Retries:
    def __init__(self, tally: Tally, params: ModelParams, server: str) -> None:
        self._tally, self._params, self._server = tally, params, server
        self.waiting: list[Ask] = []  # each keeps its place, so that a busy server gets fewer requests
        self.fault: BlockError | None = None  # nothing more is sent
        self.is_pause_long = False  # too long to hold a worker for
        self.gold_out = self.given_up = 0
        self.last_trouble = ""
        if tally.not_before + BREAK_SECONDS < clock.now():
            tally.failing_since = None

    def add(self, ask: Ask) -> None:
        self.gold_out += bool(ask.gold)
        self.waiting.append(ask)

    def fail(self, error: BlockError) -> None:
        self.fault = self.fault or error

    def gives_up(self, ask: Ask, reply: Reply) -> bool:
        """Puts it among the waiting where it is to be tried again. A busy server uses up no try."""
        if reply.remedy:
            self.fail(BlockError(f"“{self._server}” gave “{reply.reason}”. {reply.remedy}, then retry."))
            return False
        self._watch_server(reply)
        if reply.outcome == Outcome.FAILED:
            ask.errors += 1
        elif reply.outcome:
            ask.unusable, ask.request = ask.unusable + 1, None
            ask.fault = reply.reason if reply.outcome == Outcome.INVALID else ""
        is_spent = reply.outcome and (ask.errors >= SERVER_ERRORS or ask.unusable >= self._params.tries)
        if is_spent or reply.outcome in (Outcome.ANSWERED, Outcome.REJECTED):
            self.gold_out -= bool(ask.gold)
            self.given_up += reply.outcome != Outcome.ANSWERED
            return reply.outcome != Outcome.ANSWERED
        if reply.outcome in NO_WORK:
            self._pause(ask, reply.retry_after)
        self.waiting.append(ask)
        return False

    def _watch_server(self, reply: Reply) -> None:
        tally = self._tally
        if reply.outcome not in NO_WORK:
            tally.failing_since = None
            return
        tally.busy_replies += reply.outcome is None
        tally.failing_since, self.last_trouble = tally.failing_since or clock.now(), reply.reason
        patience = self._params.busy_minutes * 60
        if reply.is_unreachable and not tally.exchanges.exists():
            patience = min(patience, FIRST_CONTACT_SECONDS)
        if (seconds := clock.now() - tally.failing_since) > patience:
            message = f"“{self._server}” did no work for {seconds:,.0f} s. The last try gave “{reply.reason}”."
            self.fail(BlockError(f"{message} Retry when the server is ready: the answers so far are kept."))

    def _pause(self, ask: Ask, asked_for: float | None) -> None:
        backoff = min(FIRST_PAUSE * 2 ** min(ask.pauses, 10), LONGEST_PAUSE) * random.uniform(0.5, 1)
        # A server that keeps asking for no pause at all is not taken at its word for long.
        pause = backoff if asked_for is None else max(min(asked_for, LONGEST_RETRY_AFTER), backoff / 10)
        ask.pauses, ask.due = ask.pauses + 1, clock.now() + pause
        if pause > LONGEST_PAUSE:  # and the server has said when it will work again
            self.is_pause_long, self._tally.failing_since = True, None
