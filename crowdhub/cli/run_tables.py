"""Runs' reports as tables, for people to read."""

from collections.abc import Sequence
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from crowdhub.cli.money import describe
from crowdhub.cli.terminal import plain
from runs import reports
from runs.engine.clusters import server_url
from runs.engine.states import State
from runs.models import Run
from workflows.values import Value, as_text

BLOCKS_LISTED = 40
ROWS_SHOWN = 5
COLUMNS_SHOWN = 8
COLOURS = {"finished": "green", "failed": "red", "running": "blue", "waiting": "yellow"}


def print_registered(rows: Sequence[dict[str, Any]]) -> None:
    table = Table("Run", "Date", "Workflow", "State", "", box=None, pad_edge=False)
    for row in rows:
        remarks = [
            f"{label}: {why}" for label, block in row["blocks"].items() if (why := block["error"] or block["reason"])
        ]
        remark = " ".join([*([] if row["new"] else ["Already registered."]), *remarks[:1]])
        table.add_row(str(row["run"]), str(row["date"]), plain(row["workflow"]), _state(row["state"]), plain(remark))
    Console().print(table)


def _state(state: str) -> Text:
    return Text(state, COLOURS.get(state, ""))


def print_run(report: dict[str, Any]) -> None:
    console, run = Console(markup=False, highlight=False), Run.objects.get(pk=report["run"])
    blocks = report["blocks"]
    if len(blocks) > BLOCKS_LISTED:
        blocks = {label: block for label, block in blocks.items() if block["state"] in ("failed", "running", "waiting")}
    if blocks:
        table = Table("Block", "State", "", box=None, pad_edge=False)
        for label, block in blocks.items():
            table.add_row(plain(label), _state(block["state"]), plain(_remark(block)))
        console.print(table)
    for label, outputs in list(reports.sink_outputs(run).items())[:ROWS_SHOWN]:
        for port, value in outputs.items():
            if value:
                _preview(console, f"{label}.{port}" if len(outputs) > 1 else label, value)
    for step in run.steps.filter(state=State.WAITING, progress__isnull=False).order_by("number"):
        if (path := (step.progress or {}).get("link") or "").startswith("/"):
            link = f"{server_url() or ''}{path}"
            console.print(plain(f"Give participants in “{step.label}” this link: {link}"), soft_wrap=True)
    for line in describe(report["money"]) if "money" in report else ():
        console.print(plain(line), soft_wrap=True)
    took = f" in {report['seconds']:.2f} s" if run.has_ended else ""
    page = f" {url}{run.get_absolute_url()}" if (url := server_url()) else ""
    console.print(f"\nRun {run.pk}: {report['state']}{took}.{page}", soft_wrap=True)


def _remark(block: dict[str, Any]) -> str:
    if block["error"]:
        return str(block["error"])
    if block["reason"] and not block.get("answers_missing"):
        return str(block["reason"])
    counters = {name: count for name, count in block.items() if name.startswith("answers_")}
    return (
        "cached"
        if block["cached"]
        else ", ".join(f"{n:,} {name.removeprefix('answers_')}" for name, n in counters.items())
    )


def _preview(console: Console, name: str, value: Value) -> None:
    if not value.is_table:
        return console.print(plain(f"\n{name}: {value.text()[:200].decode(errors='ignore')}"))
    columns = value.columns[:COLUMNS_SHOWN]
    table = Table(box=None, pad_edge=False)
    for column in columns:
        table.add_column(plain(column), no_wrap=True, max_width=max(console.width // (len(columns) + 1), 10))
    for row in value.rows(0, ROWS_SHOWN):
        table.add_row(*(plain(" ".join(as_text(row.get(column))[:200].split())) for column in columns))
    rows = "1 row" if value.row_count == 1 else f"{value.row_count:,} rows"
    return console.print(plain(f"\n{name}: {rows}"), table)
