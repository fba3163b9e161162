"""From files to a started run."""

from pathlib import Path

import typer

from runs.crowd.block import Do
from runs.engine.clusters import has_workers, server_url
from runs.models import Run, Source
from runs.services import RunOptions, check_run, project_items, start_run
from workflows.errors import Refusal
from workflows.files import WorkflowFile, read_workflow
from workflows.models import Project
from workflows.tables import read_table
from workflows.validation import validate
from workflows.values import Value
from workflows.versions import save_workflow

MAX_NAME = 200


def validate_file(path: Path, *, items: Path | None, sheet: str | None) -> None:
    file = _open(path)
    columns = _read(items, sheet=sheet).columns if items else None
    with file.naming_lines():
        validate(file.spec, columns)
    count = len(file.spec.blocks)
    typer.echo(f"{path.name} is valid: “{file.spec.name}”, {count} block{'' if count == 1 else 's'}.")


def start_file(
    path: Path,
    *,
    items: Path | None,
    sheet: str | None,
    simulate: bool,
    replay: Path | None,
    seed: int,
    project: str | None,
    detach: bool,
) -> Run:
    """Stores nothing until everything has been checked."""
    file = _open(path)
    name = (project or file.spec.name).strip()
    if not 0 < len(name) <= MAX_NAME:
        raise Refusal(f"A project's name needs 1 to {MAX_NAME} characters.")
    existing = Project.objects.filter(name=name).first()
    own_items = Value.of_rows(file.items) if file.items and not (existing and existing.item_count) else None
    options = RunOptions(
        items=_read(items, sheet=sheet) if items else own_items,
        simulate=simulate,
        recording=_read(replay, keep_text=True) if replay else None,
        seed=seed,
    )
    with file.naming_lines():
        check_run(file.spec, options.items or (project_items(existing)[0] if existing else Value.of([])), options)
    if detach and not has_workers():
        raise Refusal("--detach leaves the run to a server, and none is running. Start `crowdhub serve` first.")
    asking = [label for label, block in file.spec.blocks.items() if block.type == Do.name]
    if asking and options.source == Source.LIVE and not server_url():
        raise Refusal(
            f"Block “{asking[0]}” asks people, who need a server for its pages, and none is running. "
            "Start `crowdhub serve` first, or rehearse with --simulate or --replay."
        )
    version = save_workflow(project=Project.objects.get_or_create(name=name)[0], spec=file.spec)
    return start_run(workflow=version.workflow, version=version, options=options)


def find_run(number: int) -> Run:
    if run := Run.objects.filter(pk=number).first():
        return run
    latest = Run.objects.first()
    raise Refusal(f"There is no run {number}. " + (f"The latest is {latest.pk}." if latest else "Nothing has run yet."))


def _open(path: Path) -> WorkflowFile:
    file = read_workflow(path)
    for notice in file.notices:
        typer.echo(f"{path.name}: {notice}", err=True)
    return file


def _read(path: Path, *, sheet: str | None = None, keep_text: bool = False) -> Value:
    table = read_table(path, sheet=sheet, keep_text=keep_text)
    if not table.row_count:
        raise Refusal(f"{path.name} has no rows. Add some below its header.")
    for note in table.notes:
        typer.echo(f"{path.name}: {note}", err=True)
    return Value.of_rows(table.rows())
