"""Workflows to start from. Each is a YAML file here, with its sample items in a CSV file of the same name."""

import csv
from dataclasses import replace
from functools import cache
from pathlib import Path

from workflows.errors import Refusal, suggest
from workflows.files import WorkflowFile, read_workflow


@cache
def templates() -> dict[str, WorkflowFile]:
    """By key, simplest first."""
    found = {path.stem: _read(path) for path in sorted(Path(__file__).parent.glob("*.yaml"))}
    return dict(sorted(found.items(), key=lambda entry: len(entry[1].spec.blocks)))


def template(key: str) -> WorkflowFile:
    if key not in templates():
        raise Refusal(f"There is no template “{key}”. {suggest(key, templates())}")
    return templates()[key]


def _read(path: Path) -> WorkflowFile:
    with path.with_suffix(".csv").open(encoding="utf-8", newline="") as items:
        return replace(read_workflow(path), items=list(csv.DictReader(items)))
