"""The log's lines for what a commit did to a run. Errors are left to the run's page, since they may quote data."""

import logging
from functools import partial

from django.db import transaction

from runs.engine.machine import Machine

logger = logging.getLogger(__name__)


def log_on_commit(machine: Machine, run_id: int) -> None:
    if logger.isEnabledFor(logging.INFO) and (machine.attempts or machine.news):
        transaction.on_commit(partial(_log, machine, run_id))


def _log(machine: Machine, run_id: int) -> None:
    labels = {machine.steps[number].id: machine.plan.nodes[number].label for number in machine.changed}
    for attempt in machine.attempts:
        fields = {"run": run_id, "step": labels.get(attempt.step_id), "attempt": attempt.number}
        outcome = {"result": attempt.result, "seconds": round(attempt.ended_at - attempt.started_at, 4)}
        logger.info("Attempt ended", extra={"fields": fields | outcome})
    for news in machine.news:
        step = {"step": news.label} if news.label else {}
        logger.info("Run event", extra={"fields": {"run": run_id, "event": news.kind, **step}})
