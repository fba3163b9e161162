"""Money at the terminal: agreeing on a budget before a run, `budget`, `finish` and `ledger`."""

import json
import sys
from pathlib import Path
from typing import Any

import typer

from crowdhub.cli.terminal import printable
from runs.models import Run
from runs.money import services, standing
from runs.money.amounts import spell
from runs.money.budgets import read_budget
from runs.money.quotes import RunQuote
from workflows import audit
from workflows.errors import Refusal, suggest
from workflows.models import Project
from workflows.tables import write_table

BLOCKS_QUOTED = 20


def say(text: str, *, err: bool = True) -> None:
    typer.echo(printable(text), err=err)


def agree_on_budget(quote: RunQuote, given: str, *, runs: int = 1) -> str:
    """Says what is reused and bought, and gives the budget of all the runs. Without one, it asks at a terminal."""
    quote.require_no_obstacle()
    lines = quote.lines()
    for line in lines[:BLOCKS_QUOTED]:
        say(line)
    if len(lines) > BLOCKS_QUOTED:
        say(f"And {len(lines) - BLOCKS_QUOTED:,} more blocks.")
    if not quote.spending:
        return given
    each = "the run" if runs == 1 else f"the {runs:,} runs together"
    if not given.strip() and sys.stdin.isatty() and sys.stderr.isatty():
        say(quote.summary)
        if not (given := quote.suggested_budget):
            given = _ask(f"The most that {each} may spend (empty to stop): ")
        elif _ask(f"Let {each} spend up to {spell(quote.suggested)}? [y/N] ").lower() not in ("y", "yes"):
            given = ""
        if not given:
            raise Refusal("Nothing was started.")
    budget = quote.budget_from(given, remedy="Give --budget AMOUNT, the most that it may spend, or use --simulate.")
    if amounts := read_budget(budget) if quote.currencies else []:
        shared = " Each gets a share, by its cost." * (runs > 1)
        say(f"{each.capitalize()} may spend up to {spell(amounts)}.{shared}")
        limits = {amount.currency: amount for amount in amounts}
        if any(total > limits[total.currency] for total in quote.totals):
            say("That is less than it is expected to cost. At the limit it will wait for you.")
    return budget


def show_budget(run: Run | None, project_name: str | None, amount: str | None, *, as_json: bool) -> None:
    if (run is None) == (project_name is None):
        raise Refusal("Name a run, or a project with --project, but not both.")
    if run:
        if amount is not None:
            services.set_run_budget(run, amount)
        found = standing.run_standing(run)
    else:
        project = find_project(project_name or "")
        if amount is not None:
            services.set_project_budget(project, "" if amount.strip().lower() == "none" else amount)
        found = standing.project_standing(project.pk)
    if as_json:
        return typer.echo(json.dumps(found))
    unspent = (
        f"The budget is {found['budget']}. Nothing is spent." if found["budget"] else "No budget. Nothing is spent."
    )
    for line in describe(found) or [unspent]:
        say(line, err=False)
    return None


def describe(found: dict[str, Any]) -> list[str]:
    lines = []
    for text in (account["text"] for account in found["accounts"]):
        of = f", of a budget of {text['budget']}" if text["budget"] else ""
        lines.append(f"Spent {text['spent']} and reserved {text['reserved']}{of}.")
    return lines + [remedy(block) for block in found["waiting"]]


def remedy(block: dict[str, Any]) -> str:
    ways = {
        "run": "`crowdhub budget {id} --set '{suggested_budget}'`",
        "project": "`crowdhub budget --project NAME --set '{suggested_budget}'`",
        "schedule": "give schedule {id} a budget of {suggested_budget}",
    }
    raising = " and ".join(ways[lack["scope"]].format(**lack) for lack in block["lacks"])
    return f"“{block['label']}” waits for money. To go on: {raising}. To stop short: `crowdhub finish {block['run']}`."


def export_ledger(project_name: str, run: int | None, out: Path | None) -> None:
    project = find_project(project_name)
    format: Any = out.suffix.lower().removeprefix(".") if out else "csv"
    pieces = write_table(standing.export_rows(standing.entries(project.pk, run=run)), standing.EXPORT_COLUMNS, format)
    audit.record(project.pk, "exported", "Exported the ledger")
    if not out:
        sys.stdout.buffer.writelines(pieces)
        return
    try:
        with out.open("wb") as file:
            file.writelines(pieces)
    except OSError as error:
        raise Refusal(f"{out} cannot be written: {error.strerror}.") from None


def find_project(name: str) -> Project:
    if project := Project.objects.filter(name=name.strip()).first():
        return project
    raise Refusal(f"There is no project “{name}”. {suggest(name, Project.objects.values_list('name', flat=True))}")


def _ask(question: str) -> str:
    """On standard error, since --json keeps standard output to itself."""
    typer.echo(question, nl=False, err=True)
    return sys.stdin.readline().strip()
