"""`doctor` and `setup-link`. Each loads Django only once it runs."""

import json
from typing import Annotated

import typer

from crowdhub.startup import open_home
from workflows.errors import Refusal

COLOURS = {"ok": "green", "skipped": None, "warning": "yellow", "error": "red"}


def doctor(
    online: Annotated[bool, typer.Option("--online", help="Also try the public address and the mail server.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 for a warning too.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print only the report, as JSON.")] = False,
) -> None:
    """Check this installation, and change nothing. Exits 1 if it finds an error."""
    from crowdhub.cli.terminal import printable
    from crowdhub.doctor.examination import examine

    found = []
    for check, finding in examine(online=online):
        message = " ".join(finding.message.split())
        found.append({"check": check, "level": finding.level.value, "message": message, "remedy": finding.remedy})
        if not as_json:
            level = typer.style(f"{finding.level:8}", fg=COLOURS[finding.level])
            typer.echo(f"{level} {check:15} {printable(message)}" + f"\n{'':25}{finding.remedy}" * bool(finding.remedy))
    errors, warnings = (sum(each["level"] == level for each in found) for level in ("error", "warning"))
    report = {"errors": errors, "warnings": warnings, "findings": found}
    typer.echo(json.dumps(report) if as_json else f"\nErrors: {errors}. Warnings: {warnings}.")
    raise typer.Exit(1 if errors or (strict and warnings) else 0)


def setup_link() -> None:
    """Print a one-time link that creates the first administrator."""
    open_home()
    from crowdhub.accounts.links import setup_path
    from crowdhub.accounts.recovery import site_url

    if not (path := setup_path()):
        raise Refusal("There is an administrator already. For a lost password, run `crowdhub reset-password USER`.")
    typer.echo(f"Create the administrator with this one-time link:\n  {site_url()}{path}")
