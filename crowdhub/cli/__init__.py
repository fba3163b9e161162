"""The `crowdhub` command. This file only declares options: Django loads once a command needs it, so help is quick."""

import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crowdhub.cli import (
    backup_commands,
    bundle_commands,
    connection_commands,
    report_command,
    schedule_command,
    server_commands,
)
from crowdhub.startup import open_home
from workflows.errors import Refusal

if TYPE_CHECKING:
    from runs.models import Run

app = typer.Typer(
    help="Draw crowdsourcing workflows, rehearse them for free, run them with real people and watch them live.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

STOP_SECONDS = 30  # as long as a call to a platform may take

File = Annotated[Path, typer.Argument(metavar="FILE", help="A workflow file, in YAML or JSON.")]
RunNumber = Annotated[int, typer.Argument(metavar="RUN", min=1, max=2**62, help="The run's number.")]
Items = Annotated[Path | None, typer.Option(metavar="FILE", help="A table of items, in place of the project's.")]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of --items, where that is a workbook.")]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="Of --items, where the guess is wrong.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")]
Json = Annotated[bool, typer.Option("--json", help="Print only the report, as JSON.")]
Workers = Annotated[int | None, typer.Option(min=1, max=256, help="How many steps may run at once.")]
StopSeconds = Annotated[int, typer.Option(min=0, max=86400, help="How long work under way may go on after a stop.")]
Simulate = Annotated[bool, typer.Option("--simulate", help="Rehearse with made-up participants.")]
Replay = Annotated[Path | None, typer.Option(metavar="ANSWERS", help="Rehearse with recorded answers.")]
Seed = Annotated[int, typer.Option(help="One seed gives one rehearsal.")]
Params = Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="A value for a declared parameter.")]
ProjectName = Annotated[str | None, typer.Option(metavar="NAME", help="The workflow's name, by default.")]
Budget = Annotated[
    str, typer.Option(metavar="AMOUNT", show_default=False, help="The most to spend in all, such as 12.50.")
]
Detach = Annotated[bool, typer.Option("--detach", help="Leave the work to the server, and return.")]
Wait = Annotated[bool, typer.Option("--wait", help="Wait until the run has ended, with workers if none are running.")]
Block = Annotated[str, typer.Argument(metavar="BLOCK", help="The block's label.")]
OneBlock = Annotated[str | None, typer.Argument(metavar="[BLOCK]", help="Only the block with this label.")]


@app.command()
def demo(port: Port = 8000) -> None:
    """Serve an example project with a simulated crowd at work."""
    open_home()
    from crowdhub.cli import serving

    serving.demo(port=port)


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Port = 8000,
    workers: Workers = None,
    web_processes: Annotated[int, typer.Option(min=1, max=64, help="How many processes serve pages.")] = 1,
    stop_seconds: StopSeconds = STOP_SECONDS,
) -> None:
    """Start the web server and the workers."""
    open_home()
    from crowdhub.cli import serving

    serving.serve(host=host, port=port, workers=workers, web_processes=web_processes, stop_seconds=stop_seconds)


@app.command()
def worker(
    queue: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A queue to serve; `default` if none.")
    ] = None,
    workers: Workers = None,
    stop_seconds: StopSeconds = STOP_SECONDS,
) -> None:
    """Start workers only."""
    open_home()
    from crowdhub.cli import serving

    serving.work(queues=queue, workers=workers, stop_seconds=stop_seconds)


@app.command()
def validate(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A workflow file, or a folder of them.")],
    items: Items = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Check a workflow file, and that the items have the columns that it needs."""
    open_home()
    from crowdhub.cli import running

    running.validate_file(path, items=items, sheet=sheet, encoding=encoding)


@app.command()
def plan(
    file: File,
    items: Items = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    param: Params = None,
    project: ProjectName = None,
    as_json: Json = False,
) -> None:
    """Show a workflow's levels of execution, its critical path, and what a live run would cost."""
    open_home()
    from crowdhub.cli import planning, running

    request = running.Request(items, sheet, encoding, False, None, 0, param or [], project, False)
    planning.show_plan(file, request, as_json=as_json)


@app.command()
def run(
    file: File,
    items: Items = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    simulate: Simulate = False,
    replay: Replay = None,
    seed: Seed = 0,
    date: Annotated[
        str | None, typer.Option(metavar="D", help="The day that the run is for; today by default.")
    ] = None,
    param: Params = None,
    project: ProjectName = None,
    budget: Budget = "",
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Save a workflow file as a new version, and run it."""
    open_home()
    from crowdhub.cli import reporting, running, waiting

    request = running.Request(items, sheet, encoding, simulate, replay, seed, param or [], project, detach, budget)
    started = running.start_file(file, request, date=date)
    if not detach:
        waiting.Waiter([started]).wait(owned=True)
    raise typer.Exit(reporting.show_run(started, as_json=as_json))


@app.command()
def register(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Workflow files, or folders of them.")],
    date: Annotated[str, typer.Option(metavar="D[,D2]", help="A day, or the first and last of a range.")],
    items: Items = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    simulate: Simulate = False,
    replay: Replay = None,
    seed: Seed = 0,
    param: Params = None,
    project: Annotated[str | None, typer.Option(metavar="NAME", help="The folder's name, by default.")] = None,
    budget: Budget = "",
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Save workflow files, and queue a run of each for each date."""
    open_home()
    from crowdhub.cli import reporting, running, waiting

    request = running.Request(items, sheet, encoding, simulate, replay, seed, param or [], project, detach, budget)
    registered = running.register_files(paths, request, dates=date)
    if not detach:
        waiting.Waiter([run for run, _ in registered]).wait(owned=False, until_stuck=True)
    raise typer.Exit(reporting.show_registered(registered, as_json=as_json))


@app.command()
def status(run: RunNumber, wait: Wait = False, as_json: Json = False) -> None:
    """Report on a run."""
    _report(_find(run), wait, as_json)


@app.command()
def cancel(run: RunNumber, as_json: Json = False) -> None:
    """Stop a run. Answers that it has collected are kept."""
    found = _find(run)
    from crowdhub.cli import reporting
    from runs import services

    services.cancel_run(found)
    reporting.show_run(found, as_json=as_json)


@app.command()
def retry(run: RunNumber, block: OneBlock = None, wait: Wait = False, as_json: Json = False) -> None:
    """Try a run's failed blocks again."""
    _act("retry_run", run, block, wait, as_json)


@app.command()
def skip(run: RunNumber, block: Block, wait: Wait = False, as_json: Json = False) -> None:
    """Go on without a block. Its children read it as an empty table."""
    _act("skip_block", run, block, wait, as_json)


@app.command()
def suspend(run: RunNumber, block: OneBlock = None, as_json: Json = False) -> None:
    """Hold a run, or one block, until it is resumed."""
    _act("suspend_run", run, block, False, as_json)


@app.command()
def resume(run: RunNumber, block: OneBlock = None, wait: Wait = False, as_json: Json = False) -> None:
    """Let a suspended run or block go on."""
    _act("resume_run", run, block, wait, as_json)


@app.command()
def rerun(
    run: RunNumber,
    block: Block,
    dependants: Annotated[bool, typer.Option("--dependants", help="Also rerun what used its products.")] = False,
    budget: Budget = "",
    wait: Wait = False,
    as_json: Json = False,
) -> None:
    """Run again from a block, as a new run that keeps the other outputs."""
    found = _find(run)
    from crowdhub.cli.money import agree_on_budget
    from crowdhub.cli.running import name_replaced
    from runs.reruns import quote_rerun, rerun_from

    if not found.is_rehearsal:
        budget = agree_on_budget(quote_rerun(run=found, label=block, with_dependants=dependants), budget)
    first, *others = rerun_from(run=found, label=block, with_dependants=dependants, budget=budget)
    for other in others:
        typer.echo(f"Run {other.pk} reruns “{other.workflow.name}” too.", err=True)
    name_replaced([first, *others])
    _report(first, wait, as_json, also=others)


@app.command()
def approve(
    run: RunNumber,
    block: Block,
    stop: Annotated[bool, typer.Option("--stop", help="Refuse, so that the block fails.")] = False,
    comment: Annotated[str, typer.Option(help="Kept with the decision.")] = "",
    wait: Wait = False,
    as_json: Json = False,
) -> None:
    """Let a run go on past an approval block."""
    found = _find(run)
    from runs.flow.approval import decide

    decide(run=found, label=block, approved=not stop, comment=comment)
    _report(found, wait, as_json)


@app.command()
def budget(
    run: Annotated[int | None, typer.Argument(metavar="[RUN]", min=1, max=2**62, help="The run's number.")] = None,
    project: Annotated[str | None, typer.Option(metavar="NAME", help="A project, in place of a run.")] = None,
    amount: Annotated[
        str | None, typer.Option("--set", metavar="AMOUNT", help="The new budget, in all. `none` removes a project's.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show what a run or a project has spent, or set its budget."""
    open_home()
    from crowdhub.cli import money

    money.show_budget(_find(run) if run else None, project, amount, as_json=as_json)


@app.command()
def finish(run: RunNumber, block: OneBlock = None, wait: Wait = False, as_json: Json = False) -> None:
    """Let a run that is out of budget go on with the answers that it has."""
    found = _find(run)
    from runs.money.services import finish_with_what_there_is

    finish_with_what_there_is(found, block)
    _report(found, wait, as_json)


@app.command()
def ledger(
    project: Annotated[str, typer.Argument(metavar="PROJECT", help="The project's name.")],
    run: Annotated[int | None, typer.Option(min=1, max=2**62, help="Only this run and its sub-workflows.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A .csv, .xlsx or .json file to write.")] = None,
) -> None:
    """Export a project's ledger, as CSV on standard output by default."""
    open_home()
    from crowdhub.cli import money

    money.export_ledger(project, run, out)


@app.command()
def move_to_postgres() -> None:
    """Move this home's SQLite database to DATABASE_URL."""
    open_home(check_key=False)
    from crowdhub.cli import moving

    moving.move_to_postgres()


@app.command()
def adopt_key() -> None:
    """Make this machine's secret key the installation's, if the old one is lost."""
    open_home(check_key=False)
    from crowdhub import agreement
    from workflows import audit

    agreement.adopt_key()
    audit.record(None, "changed", "Adopted another secret key")
    typer.echo("Done. Give the key to the other machines. Everybody must sign in, and enter stored secrets, again.")


@app.command()
def reset_password(username: Annotated[str, typer.Argument(metavar="USER")]) -> None:
    """Print a one-time link with which a user chooses a new password."""
    open_home()
    from crowdhub.cli.accounts import print_reset_link

    print_reset_link(username)


for command in (connection_commands.connect, connection_commands.connections, connection_commands.hold):
    app.command()(command)
for keeping in (backup_commands.backup, backup_commands.restore, backup_commands.upgrade, backup_commands.retention):
    app.command()(keeping)

app.command()(bundle_commands.bundle)
app.command()(bundle_commands.reproduce)
app.command()(report_command.report)
app.command()(schedule_command.schedule)
app.command()(server_commands.doctor)
app.command()(server_commands.setup_link)


def _find(number: int) -> "Run":
    open_home()
    from crowdhub.cli.running import find_run

    return find_run(number)


def _act(service: str, number: int, block: str | None, wait: bool, as_json: bool) -> None:
    found = _find(number)
    from runs import services

    getattr(services, service)(found, block)
    _report(found, wait, as_json)


def _report(run: "Run", wait: bool, as_json: bool, also: Sequence["Run"] = ()) -> None:
    from crowdhub.cli import reporting, waiting

    if wait:
        waiting.Waiter([run, *also]).wait(owned=False)
    raise typer.Exit(reporting.show_run(run, as_json=as_json))


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal may lack some of the data's letters
    try:
        app()
    except Refusal as refusal:
        typer.echo(str(refusal), err=True)
        sys.exit(2)
    except Exception as error:
        from runs.sql import Outage

        if not isinstance(error, Outage):
            raise
        typer.echo(f"{error.explanation} Put that right, and try again.", err=True)
        sys.exit(2)


def manage() -> None:
    """`manage.py`: our commands, and Django's on the same home."""
    ours = {command.callback.__name__.replace("_", "-") for command in app.registered_commands if command.callback}
    if not ours.isdisjoint(sys.argv[1:2]):
        return main()
    from django.core.management import execute_from_command_line

    open_home(migrate=sys.argv[1:2] != ["makemigrations"])
    return execute_from_command_line()
