"""Waiting for runs at the terminal, with workers of the command's own for any queue that nobody serves."""

import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from django.db.models import Q, QuerySet

from crowdhub.cli.money import remedy
from crowdhub.cli.terminal import printable
from runs import clock, reports
from runs.engine.clusters import served_queues, server_url
from runs.engine.frozen import load_plan
from runs.engine.queues import queue_limits
from runs.engine.states import State
from runs.models import Run, Step
from runs.money.models import Shortfall
from runs.money.standing import describe_waiting
from runs.services import cancel_run
from runs.sql import POLL_SECONDS
from workflows.errors import Refusal

if TYPE_CHECKING:
    from crowdhub.supervisor import Supervisor

DRAW_SECONDS = 0.2
QUIET_SECONDS = 1  # before waits are explained, so that a short run says nothing of them
REASONS_SHOWN = 20
SOON_SECONDS = 60


@contextmanager
def _progress_bar() -> Iterator[Callable[..., None]]:
    """Gives the function that draws it. Only a terminal shows one."""
    if not sys.stderr.isatty():
        yield lambda **_: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    # No refreshing thread, because the supervisor forks.
    with Progress(*columns, console=console, auto_refresh=False, transient=True) as progress:
        yield partial(progress.update, progress.add_task(""), refresh=True)


def _tell(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)  # a bar stands in for sys.stderr, and keeps below the text


class Waiter:
    def __init__(self, runs: Sequence[Run]) -> None:
        self._runs = Run.objects.filter(pk__in=[run.pk for run in runs])
        self._roots = {run.root_id or run.pk for run in runs}
        self._family = Run.objects.filter(Q(pk__in=self._roots) | Q(root__in=self._roots), ended_at=None)
        self._workers = ExitStack()
        self._supervisor: Supervisor | None = None
        self._own_queues: set[str] = set()
        self._said: set[str] = set()

    def wait(self, *, owned: bool, until_stuck: bool = False) -> None:
        """`owned` runs are cancelled if the command is stopped while it is what runs them.

        With `until_stuck`, it also returns once only people, other runs or a distant time could move the runs on.
        """
        began, drawn_at = time.monotonic(), 0.0
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            with _progress_bar() as draw, self._workers:
                while self._runs.filter(ended_at=None).exists():
                    if time.monotonic() - drawn_at > DRAW_SECONDS:
                        drawn_at = time.monotonic()
                        if until_stuck and self._is_stuck():
                            return
                        self._provide_workers()
                        draw(**self._progress())
                        if drawn_at - began > QUIET_SECONDS:
                            self._explain_queues()
                            if not until_stuck:  # or else the report tells of those that last
                                self._explain_waits()
                    if self._supervisor:
                        self._supervisor.tick()
                    time.sleep(min(POLL_SECONDS + (time.monotonic() - began) / 50, DRAW_SECONDS))
        except KeyboardInterrupt:
            if not (owned and self._own_queues):
                _tell("Stopped waiting. Nothing was cancelled: `crowdhub cancel RUN` does that.")
                raise
            for run in self._runs:
                with suppress(Refusal):  # it has ended
                    cancel_run(run)

    def _steps(self, *states: State) -> QuerySet[Step]:
        return Step.objects.filter(run__in=self._family, state__in=states)

    def _is_stuck(self) -> bool:
        # One query, so that work handed from one run to another is seen in one of them.
        soon = Q(state=State.WAITING, due_at__lt=clock.now() + SOON_SECONDS)
        return not Step.objects.filter(Q(state__in=[State.READY, State.RUNNING]) | soon, run__in=self._family).exists()

    def _provide_workers(self) -> None:
        served = served_queues()
        if served and not self._supervisor:
            return  # a queue that has no worker beside a server is waiting for its machine
        graphs = set(self._family.values_list("graph_id", flat=True))
        queues = {node.block.queue for graph in graphs for node in load_plan(graph).nodes}
        if not queues <= self._own_queues:
            from crowdhub.supervisor import Supervisor, default_workers

            self._workers.close()
            self._own_queues |= queues
            own = Supervisor(workers=default_workers(), queues=self._own_queues, only_runs=self._roots)
            self._supervisor = self._workers.enter_context(own)

    def _progress(self) -> dict[str, Any]:
        runs = list(self._runs)
        summaries = [reports.summary(run) for run in runs]
        done, total = (sum(summary[key] for summary in summaries) for key in ("steps_done", "steps"))
        description = f"{runs[0] if len(runs) == 1 else f'{len(runs)} runs'}: {done} of {total} steps"
        for step in self._steps(State.RUNNING, State.WAITING).filter(progress__isnull=False)[:REASONS_SHOWN]:
            progress = step.progress or {}
            done += progress["done"] / max(progress["total"], 1)
            description += f", {printable(step.label)} {progress['done']:,} of {progress['total']:,}"
            if link := progress.get("link"):
                self._say(f"Give participants in “{step.label}” this link: {server_url() or ''}{link}")
        return {"description": description, "completed": done, "total": total}

    def _explain_waits(self) -> None:
        for label, reason in self._steps(State.WAITING).values_list("label", "reason")[:REASONS_SHOWN]:
            self._say(f"“{label}”: {reason}")
        for block in describe_waiting(Shortfall.objects.filter(run__in=self._family)):
            self._say(remedy(block))
        for run_id in (
            self._steps(State.SUSPENDED).order_by().values_list("run_id", flat=True).distinct()[:REASONS_SHOWN]
        ):
            self._say(f"Run {run_id} has suspended blocks. To go on: crowdhub resume {run_id}")
        if self._supervisor and self._steps(State.WAITING).filter(gated=True).exists() and self._is_stuck():
            self._say("This command runs no other workflow. Run or retry the producers from another terminal.")

    def _explain_queues(self) -> None:
        ready = set(self._steps(State.READY).values_list("queue", flat=True).distinct())
        for queue in ready - served_queues() - self._own_queues:
            self._say(f"No worker serves the queue “{queue}”. Start one: crowdhub worker --queue {queue}")
        for queue, limit in queue_limits().items():
            if queue in ready and not limit:
                self._say(f"The queue “{queue}” is paused. An administrator can raise its limit on the Workers page.")

    def _say(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            _tell(text)
