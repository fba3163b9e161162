"""`plan`."""

import json
from pathlib import Path

import typer

from crowdhub.cli.money import say
from crowdhub.cli.running import Request, open_workflow, with_own_items
from runs.planning import describe_plan
from runs.quoting import quote_run, workflow_named
from workflows.models import Project
from workflows.validation import validate


def show_plan(path: Path, request: Request, *, as_json: bool) -> None:
    file = open_workflow(path)
    project = Project.objects.filter(name=request.project or file.spec.name).first()
    workflow, options = workflow_named(file.spec.name, project), with_own_items(file, project, request.options())
    with file.naming_lines():
        graph = validate(file.spec, batch=options.batch).spec
        quote = quote_run(workflow, file.spec, options, without_items=True)
    plan = describe_plan(graph, workflow)
    if as_json:
        return typer.echo(json.dumps(plan | {"cost": quote.as_data()}))
    lines = [f"Level {depth}: {', '.join(level)}" for depth, level in enumerate(plan["levels"])]
    timing = f" ({plan['seconds']:g} s in run {plan['timed_by_run']})" if plan["timed_by_run"] else ""
    typer.echo("\n".join([*lines, f"Critical path{timing}: {' → '.join(plan['critical_path'])}"]))
    for line in [*quote.lines(), quote.summary] if quote.blocks else ():
        say(line, err=False)
    return None
