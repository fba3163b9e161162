"""`plan`."""

import json
from pathlib import Path

import typer

from crowdhub.cli.running import open_workflow
from runs.planning import describe_plan
from workflows.models import Workflow
from workflows.validation import validate


def show_plan(path: Path, *, project: str | None, as_json: bool) -> None:
    file = open_workflow(path)
    with file.naming_lines():
        graph = validate(file.spec).spec
    saved = Workflow.objects.filter(project__name=project or graph.name, name=graph.name).first()
    plan = describe_plan(graph, saved)
    if as_json:
        return typer.echo(json.dumps(plan))
    lines = [f"Level {depth}: {', '.join(level)}" for depth, level in enumerate(plan["levels"])]
    timing = f" ({plan['seconds']:g} s in run {plan['timed_by_run']})" if plan["timed_by_run"] else ""
    return typer.echo("\n".join([*lines, f"Critical path{timing}: {' → '.join(plan['critical_path'])}"]))
