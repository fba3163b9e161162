"""Waiting out a database that is away or full."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from runs.sql import Outage

logger = logging.getLogger(__name__)

T = TypeVar("T")

PAUSE_SECONDS = 0.5


def patiently(action: Callable[[], T]) -> T:
    """Tries until the database takes it. Call this outside a transaction, with an action that is safe to repeat."""
    has_warned = False
    while True:
        try:
            return action()
        except Outage as outage:
            if not has_warned:
                logger.warning("%s Work waits.", outage.explanation)
            has_warned = True
            time.sleep(PAUSE_SECONDS)
