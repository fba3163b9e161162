"""The options of `crowdhub schedule`. Its work is in `scheduling`, which is imported only once Django is ready."""

from typing import Annotated

import typer

from crowdhub.startup import open_home


def schedule(
    project: Annotated[str, typer.Argument(metavar="PROJECT", help="The project's name.")],
    workflow: Annotated[str, typer.Argument(metavar="WORKFLOW", help="The name of a saved workflow.")],
    cron: Annotated[str | None, typer.Option(metavar="EXPRESSION", help="Such as '0 9 * * MON-FRI'.")] = None,
    time_zone: Annotated[str | None, typer.Option(metavar="NAME", help="The workflow's, at first.")] = None,
    live: Annotated[bool | None, typer.Option("--live/--simulate", help="A new schedule rehearses.")] = None,
    param: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="These replace the schedule's parameters.")
    ] = None,
    date_offset: Annotated[int | None, typer.Option(metavar="DAYS", help="-1 runs for the day before.")] = None,
    answers: Annotated[int | None, typer.Option(metavar="N", help="The most answers that it may ever take.")] = None,
    budget: Annotated[str | None, typer.Option(metavar="AMOUNT", help="The most that it may ever spend.")] = None,
    is_on: Annotated[bool | None, typer.Option("--on/--off", help="A new schedule is on.")] = None,
    author: Annotated[
        str | None, typer.Option(metavar="USER", help="An editor; the first administrator by default.")
    ] = None,
) -> None:
    """Show a workflow's schedule, or make or change it. What is not given stays as it is."""
    open_home()
    from crowdhub.cli import running, scheduling

    fields = {
        "cron": cron,
        "time_zone": time_zone,
        "source": None if live is None else "live" if live else "simulated",
        "parameters": running.read_parameters(param) if param else None,
        "date_offset": date_offset,
        "budget": answers,
        "money_budget": budget,
        "is_on": is_on,
    }
    changes = {name: value for name, value in fields.items() if value is not None}
    scheduling.schedule(project, workflow, changes, author=author)
