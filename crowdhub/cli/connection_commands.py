"""The options of the commands in `connecting`, which is imported only once Django is ready."""

from typing import Annotated

import typer

from crowdhub.startup import open_home
from workflows.errors import Refusal

Scope = Annotated[str | None, typer.Option(metavar="NAME", help="One project, in place of the whole site.")]


def connect(
    name: Annotated[str, typer.Argument(metavar="NAME", help="What blocks will call it.")],
    kind: Annotated[str | None, typer.Option("--kind", metavar="KIND", help="prolific, openai, sona or http.")] = None,
    url: Annotated[str | None, typer.Option("--url", metavar="URL", help="It may be a private address.")] = None,
    secret_stdin: Annotated[bool, typer.Option("--secret-stdin", help="Read the secret from standard input.")] = False,
    project: Scope = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A setting of its kind.")
    ] = None,
    open_to_all: Annotated[
        bool | None,
        typer.Option("--open-to-all/--approved-only", help="Whether projects that any user makes may use it."),
    ] = None,
    test: Annotated[bool, typer.Option("--test", help="Try it. Nothing else here contacts the service.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Remove it.")] = False,
) -> None:
    """Store a connection to an outside service, or change, test or remove one."""
    is_changed = bool(kind or url or secret_stdin or settings or open_to_all is not None)
    if remove and (is_changed or test):
        raise Refusal("--remove takes only the name, and --project.")
    open_home()
    from crowdhub.cli import connecting

    if remove:
        connecting.remove(name, project=project)
    elif is_changed or not test:
        connecting.store(
            name,
            kind=kind,
            url=url,
            secret_stdin=secret_stdin,
            project=project,
            settings=settings or [],
            open_to_all=open_to_all,
        )
    if test and not connecting.test(name, project=project):
        raise typer.Exit(1)


def connections(
    project: Annotated[str | None, typer.Option(metavar="NAME", help="Only this project's own.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print them as JSON.")] = False,
) -> None:
    """List the connections, without their secrets."""
    open_home()
    from crowdhub.cli import connecting

    connecting.show(project=project, as_json=as_json)


def hold(
    release: Annotated[bool, typer.Option("--release", help="Compare our records with theirs, and go on.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Only compare, and keep the hold.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Release even if a platform is out of reach.")] = False,
) -> None:
    """Stop everything that acts outside CrowdHub: platforms, models, commands, schedules and messages."""
    if (force and not release) or (check and release):
        raise Refusal("Give --check, or --release, or --release with --force.")
    open_home()
    from crowdhub.cli import connecting

    connecting.hold(release=release, check=check, force=force)
