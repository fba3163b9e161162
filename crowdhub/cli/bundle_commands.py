"""The options of `bundle` and `reproduce`. Django loads only once one of them runs."""

from pathlib import Path
from typing import Annotated

import typer

from crowdhub.startup import open_home


def bundle(
    run: Annotated[int, typer.Argument(metavar="RUN", min=1, max=2**62, help="A finished run's number.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The zip file to write.")],
    media: Annotated[bool, typer.Option(help="Include the uploaded media that tasks showed.")] = True,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a run as one file that any installation can replay."""
    open_home()
    from crowdhub.cli import bundling

    bundling.write(run, file, with_media=media, force=force)


def reproduce(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file that `crowdhub bundle` made.")],
    project: Annotated[str, typer.Option(metavar="NAME", show_default=False, help="The new project's name.")] = "",
    as_json: Annotated[bool, typer.Option("--json", help="Print only the verdict and the outputs, as JSON.")] = False,
) -> None:
    """Import a bundle, replay it for free, and compare each block with its record."""
    open_home()
    from crowdhub.cli import bundling

    raise typer.Exit(bundling.reproduce(file, project, as_json=as_json))
