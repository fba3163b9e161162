"""When the first block of level N ends, prepare level N+2: load its plug-ins and warm its sandboxes."""

import logging
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from weakref import WeakKeyDictionary

from cachetools import cached

from runs.engine.plan import Plan
from workflows.levels import levels_of
from workflows.validation import build_block

logger = logging.getLogger(__name__)

AHEAD = 2


_known_levels: WeakKeyDictionary[Plan, tuple[list[list[str]], dict[str, int]]] = WeakKeyDictionary()


@cached(_known_levels, key=lambda plan: plan)
def _levels(plan: Plan) -> tuple[list[list[str]], dict[str, int]]:
    levels = levels_of(plan.parents)
    return levels, {label: depth for depth, level in enumerate(levels) for label in level}


class LookAhead:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="look-ahead")
        self._reached = -1

    def after(self, finished: Iterable[int]) -> None:
        if labels := [self._plan.nodes[number].label for number in finished]:
            self._thread.submit(self._prepare, labels)

    def stop(self) -> None:
        self._thread.shutdown(wait=False)

    def _prepare(self, finished: list[str]) -> None:
        levels, level_of = _levels(self._plan)
        reached = max(level_of[label] for label in finished)
        if reached <= self._reached or reached + AHEAD >= len(levels):
            return
        self._reached = reached
        for label in levels[reached + AHEAD]:
            try:
                build_block(self._plan.spec.blocks[label]).prepare()
            except Exception:  # the step will meet the same fault, and report it
                logger.debug("Could not prepare “%s”", label, exc_info=True)
