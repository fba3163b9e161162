"""`crowdhub report`."""

from pathlib import Path
from typing import Annotated

import typer

from crowdhub.startup import open_home
from workflows.errors import Refusal


def report(
    run: Annotated[int, typer.Argument(metavar="RUN", min=1, max=2**62, help="The run's number.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The .html file to write.")],
) -> None:
    """Write a run's design, participant flow, pay, results and methods paragraph as one HTML file."""
    if file.suffix.lower() not in (".html", ".htm"):  # so that a slip overwrites no workflow or data
        raise Refusal(f"A report is an HTML page, so give a name that ends in .html, not “{file.name}”.")
    open_home()
    from crowdhub.cli.running import find_run
    from runs.crowd.report.page import report_html

    page = report_html(find_run(run))
    try:
        file.write_text(page, encoding="utf-8")
    except OSError as error:
        raise Refusal(f"{file} cannot be written: {error.strerror}.") from None
    typer.echo(f"Wrote {file}.", err=True)
