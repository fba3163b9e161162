"""The `crowdhub` command. This file only declares options: Django loads once a command needs it, so help is quick."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from crowdhub.startup import open_home
from workflows.errors import Refusal

app = typer.Typer(
    help="Draw crowdsourcing workflows, rehearse them for free, run them with real people and watch them live.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

File = Annotated[Path, typer.Argument(metavar="FILE", help="A workflow file, in YAML or JSON.")]
RunNumber = Annotated[int, typer.Argument(metavar="RUN", min=1, max=2**62, help="The run's number.")]
Items = Annotated[Path | None, typer.Option(metavar="FILE", help="A table of items, in place of the project's.")]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of --items, where that is a workbook.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")]
Json = Annotated[bool, typer.Option("--json", help="Print only the report, as JSON.")]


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
    workers: Annotated[int | None, typer.Option(min=1, max=256, help="How many steps may run at once.")] = None,
) -> None:
    """Start the web server and the workers."""
    open_home()
    from crowdhub.cli import serving

    serving.serve(host=host, port=port, workers=workers)


@app.command()
def validate(file: File, items: Items = None, sheet: Sheet = None) -> None:
    """Check a workflow file, and that the items have the columns that it needs."""
    open_home()
    from crowdhub.cli import running

    running.validate_file(file, items=items, sheet=sheet)


@app.command()
def run(
    file: File,
    items: Items = None,
    sheet: Sheet = None,
    simulate: Annotated[bool, typer.Option("--simulate", help="Rehearse with made-up participants.")] = False,
    replay: Annotated[Path | None, typer.Option(metavar="ANSWERS", help="Rehearse with recorded answers.")] = None,
    seed: Annotated[int, typer.Option(help="One seed gives one rehearsal.")] = 0,
    project: Annotated[str | None, typer.Option(metavar="NAME", help="The workflow's name, by default.")] = None,
    detach: Annotated[bool, typer.Option("--detach", help="Leave the run to the server, and return.")] = False,
    as_json: Json = False,
) -> None:
    """Save a workflow file as a new version, and run it."""
    open_home()
    from crowdhub.cli import following, running

    started = running.start_file(
        file, items=items, sheet=sheet, simulate=simulate, replay=replay, seed=seed, project=project, detach=detach
    )
    raise typer.Exit(following.show(started.pk, wait=not detach, as_json=as_json, owned=True))


@app.command()
def status(
    run: RunNumber,
    wait: Annotated[bool, typer.Option("--wait", help="Wait until the run has ended.")] = False,
    as_json: Json = False,
) -> None:
    """Report on a run."""
    open_home()
    from crowdhub.cli import following, running

    raise typer.Exit(following.show(running.find_run(run).pk, wait=wait, as_json=as_json))


@app.command()
def cancel(run: RunNumber) -> None:
    """Stop a run. Answers that it has collected are kept."""
    open_home()
    from crowdhub.cli import running
    from runs.services import cancel_run

    cancel_run(running.find_run(run))
    typer.echo(f"Run {run} is cancelled.")


def main() -> None:
    try:
        app()
    except Refusal as refusal:
        typer.echo(str(refusal), err=True)
        sys.exit(2)


def manage() -> None:
    """`manage.py`: our commands, and Django's on the same home."""
    ours = {command.callback.__name__ for command in app.registered_commands if command.callback}
    if not ours.isdisjoint(sys.argv[1:2]):
        return main()
    from django.core.management import execute_from_command_line

    open_home(migrate={"makemigrations", "migrate"}.isdisjoint(sys.argv[1:2]))
    return execute_from_command_line()
