"""From files to started runs."""

import datetime as dt
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import typer
from django.db import transaction

from crowdhub.cli.money import agree_on_budget
from runs.engine.clusters import has_workers, server_url
from runs.engine.frozen import load_plan
from runs.flow.subworkflow import SubWorkflow
from runs.models import Run, Source
from runs.money.quotes import RunQuote
from runs.money.sharing import share_out
from runs.quoting import quote_run, workflow_named
from runs.services import RunOptions, check_run, prepare_run, project_items, register_runs, start_checked
from workflows.blocks.base import Columns
from workflows.errors import Refusal, suggest
from workflows.expansion import Batch, Expansion
from workflows.files import WorkflowFile, read_workflow
from workflows.graph import producers_of, reachable
from workflows.models import Declaration, Project
from workflows.spec import WorkflowSpec
from workflows.tables import read_table
from workflows.validation import InvalidWorkflow, validate, validate_in
from workflows.values import Value, as_text
from workflows.versions import refuse_cycles_in, save_checked

MAX_NAME = 200
MAX_REGISTERED = 10_000
WORKFLOW_SUFFIXES = (".yaml", ".yml", ".json")


@dataclass(frozen=True)
class Request:
    """The options that `run` and `register` share, as typed."""

    items: Path | None
    sheet: str | None
    encoding: str | None
    simulate: bool
    replay: Path | None
    seed: int
    parameters: Sequence[str]
    project: str | None
    detach: bool
    budget: str = ""

    def options(self) -> RunOptions:
        return RunOptions(
            parameters=read_parameters(self.parameters),
            items=_read(self.items, sheet=self.sheet, encoding=self.encoding) if self.items else None,
            simulate=self.simulate,
            recording=_read(self.replay, keep_text=True) if self.replay else None,
            seed=self.seed,
            budget=self.budget,
        )


def read_parameters(given: Sequence[str]) -> dict[str, str]:
    if malformed := [each for each in given if "=" not in each]:
        raise Refusal(f"--param takes NAME=VALUE, not “{malformed[0]}”.")
    return dict(each.split("=", 1) for each in given)


class _Checked(NamedTuple):
    options: RunOptions
    graph: WorkflowSpec
    item_columns: Columns


def validate_file(path: Path, *, items: Path | None, sheet: str | None, encoding: str | None) -> None:
    files = _workflow_files([path]) if path.is_dir() else [open_workflow(path)]
    columns = _read(items, sheet=sheet, encoding=encoding).columns if items else None
    for file in files:
        with _naming(file.name) if path.is_dir() else nullcontext(), file.naming_lines():
            validate(file.spec, columns)
        count = len(file.spec.blocks)
        typer.echo(f"{file.name} is valid: “{file.spec.name}”, {count} block{'' if count == 1 else 's'}.")


def start_file(path: Path, request: Request, *, date: str | None) -> Run:
    """Stores nothing until everything has been checked."""
    file = open_workflow(path)
    name = _project_name(request.project or file.spec.name)
    existing = Project.objects.filter(name=name).first()
    options = replace(request.options(), date=_date(date) if date else None)
    options, graph, columns = _check(file, existing, options, request)
    if not request.detach:
        for label, product, remedy in _unproduced([graph], existing):
            raise Refusal(
                f"Block “{label}” requires “{product}”, which no block in the project “{name}” produces. {remedy} "
                "Or save its producer there first, or let the run wait for one with --detach."
            )
    refuse_cycles_in(existing, [file.spec])
    options = replace(options, budget=agree_on_budget(_quote(file, existing, options), options.budget))
    saved = save_checked(project=Project.objects.get_or_create(name=name)[0], spec=file.spec)
    return start_checked(saved=saved, options=options, item_columns=columns)


def register_files(paths: Sequence[Path], request: Request, *, dates: str) -> list[tuple[Run, bool]]:
    """Saves every file or none. Gives each date's runs, and whether each is new."""
    days, files = _date_range(dates), _workflow_files(paths)
    if len(days) * len(files) > MAX_REGISTERED:
        raise Refusal(
            f"That makes {len(days) * len(files):,} runs, and the limit is {MAX_REGISTERED:,}. Shorten the range."
        )
    folder = paths[0].resolve() if paths[0].is_dir() else paths[0].resolve().parent
    name = _project_name(request.project or folder.name)
    existing, shared = Project.objects.filter(name=name).first(), request.options()
    declared = {parameter for file in files for parameter in file.spec.parameters}
    for unknown in shared.parameters.keys() - declared:
        raise Refusal(f"None of the workflows has a parameter “{unknown}”. {suggest(unknown, declared)}")
    uses = _sub_workflows(files)
    inner = {name for names in uses.values() for name in names}
    # A sub-workflow's run produces nothing for others, so one that has products needs a run of its own too.
    queued = [file for file in files if file.spec.name not in inner or producers_of(file.spec.blocks)] or files
    checked = {}
    for file in files:
        own = {key: value for key, value in shared.parameters.items() if key in file.spec.parameters}
        with _naming(file.name):
            if file in queued:
                checked[file.spec.name] = _check(file, existing, replace(shared, date=days[0], parameters=own), request)
            else:
                with file.naming_lines():
                    validate(file.spec)
    refuse_cycles_in(existing, [file.spec for file in files])
    quotes = {}
    for file in queued:
        with _naming(file.name):
            quotes[file.spec.name] = _quote(file, existing, checked[file.spec.name].options, beside=files)
    budgets = _budgets(quotes, days, shared.budget)
    for label, product, remedy in _unproduced([each.graph for each in checked.values()], existing):
        typer.echo(f"“{label}” will wait for “{product}”, which no block produces yet. {remedy}", err=True)
    with transaction.atomic():
        project = Project.objects.get_or_create(name=name)[0]
        # So that no old version makes a cycle with a new one in between.
        Declaration.objects.filter(workflow__project=project, workflow__name__in=[f.spec.name for f in files]).delete()
        versions = {file.spec.name: save_checked(project=project, spec=file.spec).version for file in files}
        for file in files:
            with _naming(file.name), file.naming_lines():
                validate_in(project, Expansion(file.spec, Batch()))
    for name in sorted(versions.keys() - checked.keys()):
        typer.echo(f"“{name}” is saved, and runs only as a sub-workflow.", err=True)
    changed_at = {
        versions[name].workflow_id: max(versions[each].saved_at for each in reachable(uses[name], uses))
        for name in checked
        if uses[name]
    }
    registered = []
    for day in days:
        prepared = [
            prepare_run(
                workflow=versions[name].workflow,
                version=versions[name],
                options=replace(each.options, date=day, budget=budgets[day, name]),
            )
            for name, each in checked.items()
        ]
        batch = register_runs(prepared, changed_at)
        name_replaced([run for run, is_new in batch if is_new])
        _name_outdated(batch)
        registered += batch
    return registered


def find_run(number: int) -> Run:
    if run := Run.objects.filter(pk=number).first():
        return run
    latest = Run.objects.first()
    raise Refusal(f"There is no run {number}. " + (f"The latest is {latest.pk}." if latest else "Nothing has run yet."))


def open_workflow(path: Path) -> WorkflowFile:
    file = read_workflow(path)
    for notice in file.notices:
        typer.echo(f"{path.name}: {notice}", err=True)
    return file


def _check(file: WorkflowFile, project: Project | None, options: RunOptions, request: Request) -> _Checked:
    options = with_own_items(file, project, options)
    items = options.items or (project_items(project)[0] if project else Value.of([]))
    with file.naming_lines():
        graph = check_run(file.spec, items, options).spec
        if options.parameters:  # it is saved with its defaults, which must do as well
            validate(file.spec)
    if request.detach and not has_workers():
        raise Refusal("--detach leaves the run to a server, and none is running. Start `crowdhub serve` first.")
    return _Checked(options, graph, items.columns)


def with_own_items(file: WorkflowFile, project: Project | None, options: RunOptions) -> RunOptions:
    if file.items and not options.items and not (project and project.item_count):
        return replace(options, items=Value.of_rows(file.items))
    return options


def _quote(
    file: WorkflowFile, project: Project | None, options: RunOptions, *, beside: Sequence[WorkflowFile] = ()
) -> RunQuote:
    if options.source != Source.LIVE:
        return RunQuote([])
    unsaved = {each.spec.name: each.spec for each in beside}
    with file.naming_lines():
        quote = quote_run(workflow_named(file.spec.name, project), file.spec, options, unsaved=unsaved, is_checked=True)
    if (asking := [each.label for each in quote.blocks if each.asks_people]) and not server_url():
        raise Refusal(
            f"Block “{asking[0]}” asks people, who need a server for its pages, and none is running. "
            "Start `crowdhub serve` first, or rehearse with --simulate or --replay."
        )
    quote.require_no_obstacle()
    return quote


def _budgets(quotes: dict[str, RunQuote], days: Sequence[dt.date], given: str) -> dict[tuple[dt.date, str], str]:
    """One amount is agreed on for the whole command. Gives each run's share, by date and workflow."""
    blocks = []
    for name, quote in quotes.items():
        for block in quote.blocks:
            block = replace(block, label=f"{name}.{block.label}" if len(quotes) > 1 else block.label)
            if len(days) > 1:  # only the first date was quoted
                block.certainty, block.price = "estimate", block.price and block.price.times(len(days))
                block.assuming = ", ".join(filter(None, [block.assuming, f"if all {len(days):,} dates cost the same"]))
            blocks.append(block)
    runs = [(day, name) for day in days for name in quotes]
    budget = agree_on_budget(RunQuote(blocks), given, runs=len(runs))
    return dict(zip(runs, share_out(budget, [quotes[name] for _, name in runs]), strict=True))


def _sub_workflows(files: Sequence[WorkflowFile]) -> dict[str, list[str]]:
    """For each file's workflow, the other files' that it runs."""
    names, uses = {file.spec.name for file in files}, {}
    for file in files:
        blocks = Expansion(file.spec, Batch()).spec.blocks.values()
        used = {as_text(block.params.get("workflow")) for block in blocks if block.type == SubWorkflow.name}
        uses[file.spec.name] = sorted(used & names - {file.spec.name})
    return uses


def name_replaced(new: Sequence[Run]) -> None:
    """An earlier run may hold people's work, so it is for the user to stop it."""
    if new:
        active = (
            new[0].same_batch().filter(ended_at=None, workflow__in=[run.workflow_id for run in new], pk__lt=new[0].pk)
        )
        for run in active.select_related("workflow"):
            typer.echo(
                f"Run {run.pk} of “{run.workflow.name}” for {run.date} goes on beside the new one. "
                f"`crowdhub cancel {run.pk}` stops it.",
                err=True,
            )


def _name_outdated(batch: Sequence[tuple[Run, bool]]) -> None:
    """Running a consumer again may spend money or repeat a command, so that is for the user to ask."""
    specs = {run: load_plan(run.graph_id).spec for run, _ in batch}
    renewed = {product for run, is_new in batch if is_new for product in producers_of(specs[run].blocks)}
    for run in [run for run, is_new in batch if renewed and not is_new]:
        for label in dict.fromkeys(run.steps.filter(bound__isnull=False).values_list("label", flat=True)):
            if read := renewed.intersection(specs[run].blocks[label].requires):
                typer.echo(
                    f"Run {run.pk} of “{run.workflow.name}” for {run.date} read the earlier “{min(read)}”. "
                    f"`crowdhub rerun {run.pk} {shlex.quote(label)} --dependants` reads the new one.",
                    err=True,
                )


def _unproduced(graphs: Sequence[WorkflowSpec], project: Project | None) -> Iterator[tuple[str, str, str]]:
    saved = Declaration.objects.filter(workflow__project=project, produces=True)
    if saved.filter(template__contains="{{").exists():
        return  # such names are known only once their producers run
    produced = set(saved.exclude(workflow__name__in=[graph.name for graph in graphs]).values_list("product", flat=True))
    produced |= {product for graph in graphs for block in graph.blocks.values() for product in block.produces}
    for graph in graphs:
        for label, block in graph.blocks.items():
            for product in block.requires:
                if product not in produced:
                    yield label, product, suggest(product, sorted(produced)) if produced else "Check the name."


def _workflow_files(paths: Sequence[Path]) -> list[WorkflowFile]:
    found: list[Path] = []
    for path in paths:
        found += sorted(filter(_is_workflow_file, path.iterdir())) if path.is_dir() else [path]
    files: dict[str, WorkflowFile] = {}
    for path in dict.fromkeys(found):
        with _naming(path.name):
            file = open_workflow(path)
        if twin := files.get(file.spec.name):
            raise Refusal(f"{twin.name} and {file.name} both hold a workflow called “{file.spec.name}”. Rename one.")
        files[file.spec.name] = file
    if not files:
        raise Refusal(f"{paths[0]} holds no workflow file ({', '.join(WORKFLOW_SUFFIXES)}).")
    return list(files.values())


def _is_workflow_file(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() in WORKFLOW_SUFFIXES and not path.name.startswith(".")


@contextmanager
def _naming(file_name: str) -> Iterator[None]:
    try:
        yield
    except InvalidWorkflow as invalid:
        raise Refusal(f"{file_name}:\n{invalid}") from None


def _project_name(name: str) -> str:
    if not 0 < len(name.strip()) <= MAX_NAME:
        raise Refusal(f"A project's name needs 1 to {MAX_NAME} characters.")
    return name.strip()


def _date(text: str) -> dt.date:
    try:
        return dt.datetime.strptime(text.strip(), "%Y-%m-%d").date()
    except ValueError:
        raise Refusal(f"“{text}” is not a date. Give year, month and day, such as 2027-03-01.") from None


def _date_range(text: str) -> list[dt.date]:
    first, _, last = text.partition(",")
    start, end = _date(first), _date(last or first)
    if end < start:
        raise Refusal(f"The range of dates ends ({end}) before it starts ({start}). Swap them.")
    return [start + dt.timedelta(days) for days in range((end - start).days + 1)]


def _read(path: Path, **how: Any) -> Value:
    table = read_table(path, **how)
    if not table.row_count:
        raise Refusal(f"{path.name} has no rows. Add some below its header.")
    for note in table.notes:
        typer.echo(f"{path.name}: {note}", err=True)
    return Value.of_rows(table.rows())
