"""Waiting for a run at the terminal, and printing its report."""

import signal
import sys
import time
from contextlib import ExitStack, suppress
from typing import Any

import orjson
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from crowdhub.supervisor import Supervisor, default_workers
from runs import reports
from runs.engine.changes import POLL_SECONDS
from runs.engine.clusters import has_workers, server_url
from runs.engine.states import State
from runs.models import Run
from runs.services import cancel_run
from workflows.errors import Refusal
from workflows.values import Value, as_text

DRAW_SECONDS = 0.2
BLOCKS_LISTED = 40
ROWS_SHOWN = 5
COLUMNS_SHOWN = 8
COLOURS = {"finished": "green", "failed": "red", "running": "blue", "waiting": "yellow"}


def show(run_id: int, *, wait: bool, as_json: bool, owned: bool = False) -> int:
    """Gives the exit code. An `owned` run is cancelled if this command is stopped while it is all that runs it."""
    if wait:
        _wait(run_id, owned)
    report = reports.report(run_id, with_outputs=as_json)
    if as_json:
        sys.stdout.buffer.write(orjson.dumps(report, option=orjson.OPT_APPEND_NEWLINE))
    else:
        _print(report)
    return 1 if report["state"] in (State.FAILED, State.CANCELLED) else 0


def _wait(run_id: int, owned: bool) -> None:
    console, supervisor, drawn_at = Console(stderr=True, markup=False, highlight=False), None, 0.0
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    # No refreshing thread, because the supervisor forks.
    progress = Progress(*columns, console=console, auto_refresh=False, transient=True, disable=not console.is_terminal)
    bar, links = progress.add_task(f"Run {run_id}"), set[str]()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with ExitStack() as stack:
            if console.is_terminal:
                stack.enter_context(progress)
            began = time.monotonic()
            while not (run := Run.objects.get(pk=run_id)).has_ended:
                if time.monotonic() - drawn_at > DRAW_SECONDS:
                    drawn_at = time.monotonic()
                    if not supervisor and not has_workers():
                        supervisor = stack.enter_context(Supervisor(workers=default_workers(), only_run=run_id))
                    progress.update(bar, refresh=True, **_progress(run, console, links))
                if supervisor:
                    supervisor.tick()
                time.sleep(min(POLL_SECONDS + (time.monotonic() - began) / 50, DRAW_SECONDS))
    except KeyboardInterrupt:
        if owned and supervisor:
            with suppress(Refusal):  # it has just ended
                cancel_run(Run.objects.get(pk=run_id))
        else:
            console.print(f"Run {run_id} goes on. `crowdhub cancel {run_id}` stops it.")
            raise


def _progress(run: Run, console: Console, announced: set[str]) -> dict[str, Any]:
    summary = reports.summary(run)
    done, description = summary["steps_done"], f"Run {run.pk}: {summary['steps_done']} of {summary['steps']} steps"
    under_way = run.steps.filter(state__in=[State.RUNNING, State.WAITING], progress__isnull=False)
    for step in under_way:
        label, progress = step.label, step.progress or {}
        done += progress["done"] / max(progress["total"], 1)
        description += f", {label} {progress['done']:,} of {progress['total']:,}"
        if (link := progress.get("link")) and link not in announced:
            announced.add(link)
            console.print(f"Give participants in “{label}” this link: {server_url() or ''}{link}", soft_wrap=True)
    return {"description": description, "completed": done, "total": summary["steps"]}


def _print(report: dict[str, Any]) -> None:
    console, run = Console(markup=False, highlight=False), Run.objects.get(pk=report["run"])
    blocks = report["blocks"]
    if len(blocks) > BLOCKS_LISTED:
        blocks = {label: block for label, block in blocks.items() if block["state"] in ("failed", "running", "waiting")}
    if blocks:
        table = Table("Block", "State", "", box=None, pad_edge=False)
        for label, block in blocks.items():
            table.add_row(_plain(label), Text(block["state"], COLOURS.get(block["state"], "")), _plain(_remark(block)))
        console.print(table)
    for label, outputs in list(reports.sink_outputs(run).items())[:ROWS_SHOWN]:
        for port, value in outputs.items():
            if value:
                _preview(console, f"{label}.{port}" if len(outputs) > 1 else label, value)
    if not run.has_ended:
        _progress(run, console, set())
    took = f" in {report['seconds']:.2f} s" if run.has_ended else ""
    page = f" {url}{run.get_absolute_url()}" if (url := server_url()) else ""
    console.print(f"\nRun {run.pk}: {report['state']}{took}.{page}", soft_wrap=True)


def _remark(block: dict[str, Any]) -> str:
    if block["error"]:
        return str(block["error"])
    counters = {name: count for name, count in block.items() if name.startswith("answers_")}
    return "cached" if block["cached"] else ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in counters.items())


def _preview(console: Console, name: str, value: Value) -> None:
    if not value.is_table:
        return console.print(_plain(f"\n{name}: {value.text()[:200].decode(errors='ignore')}"))
    columns = value.columns[:COLUMNS_SHOWN]
    table = Table(box=None, pad_edge=False)
    for column in columns:
        table.add_column(_plain(column), no_wrap=True, max_width=max(console.width // (len(columns) + 1), 10))
    for row in value.rows(0, ROWS_SHOWN):
        table.add_row(*(_plain(" ".join(as_text(row.get(column))[:200].split())) for column in columns))
    return console.print(_plain(f"\n{name}: {value.row_count:,} rows"), table)


def _plain(text: str) -> Text:
    """Users' text must not steer the terminal."""
    return Text("".join(character if character.isprintable() or character == "\n" else " " for character in text))
