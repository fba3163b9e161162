"""From a request to start a run, to the run."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.shortcuts import get_object_or_404

from runs import services
from runs.models import Run, Source
from runs.money.quotes import RunQuote
from runs.outputs import load_value
from runs.quoting import quote_run
from workflows.access import require_role, within_projects_of
from workflows.errors import Refusal
from workflows.models import Role, Version, Workflow
from workflows.tables import read_table
from workflows.values import Value
from workflows.versions import latest_version, spec_of


def start_requested_run(user: Any, asked: dict[str, Any]) -> Run:
    workflow, version, options = read_request(user, asked)
    if options.source == Source.LIVE:
        options = replace(options, budget=quote_run(workflow, spec_of(version), options).budget_from(options.budget))
    return services.start_run(workflow=workflow, options=options, version=version, started_by=user)


def quote_requested_run(user: Any, asked: dict[str, Any]) -> RunQuote:
    workflow, version, options = read_request(user, asked)
    return quote_run(workflow, spec_of(version), options)


def read_request(user: Any, asked: dict[str, Any]) -> tuple[Workflow, Version, services.RunOptions]:
    workflow = get_object_or_404(within_projects_of(user, Workflow.objects.all()), pk=asked["workflow"])
    require_role(workflow.project_id, user, Role.EDITOR)
    version = numbered_version(workflow, asked.get("version"))
    options = services.RunOptions(
        simulate=asked["source"] == Source.SIMULATED,
        recording=_recording(workflow, asked),
        seed=asked["seed"],
        date=asked.get("date"),
        parameters=asked["parameters"],
        budget=asked["budget"],
    )
    return workflow, version, options


def numbered_version(workflow: Workflow, number: int | None) -> Version:
    if version := workflow.versions.filter(number=number).first() if number else latest_version(workflow):
        return version
    raise Refusal(f"“{workflow.name}” has no version {number}. Leave `version` out to run the latest.")


def _recording(workflow: Workflow, asked: dict[str, Any]) -> Value | None:
    upload, earlier = asked.get("recording"), asked.get("recording_from")
    if asked["source"] != Source.REPLAYED:
        if upload or earlier:
            raise Refusal(f"A {asked['source']} run takes no recording. Choose a replay, or leave the file out.")
        return None
    if upload:
        return _read(upload)
    if not earlier:
        raise Refusal("A replay needs a file of recorded answers. Choose one, or simulate the crowd instead.")
    runs = Run.objects.filter(project_id=workflow.project_id, pk=earlier, source=Source.REPLAYED)
    if recording_hash := runs.values_list("recording_id", flat=True).first():
        return load_value(recording_hash)
    raise Refusal(f"This project has no replayed run {earlier}. Upload the recording.")


def _read(upload: UploadedFile) -> Value:
    with tempfile.NamedTemporaryFile() as copy:
        shutil.copyfileobj(upload, copy)
        copy.flush()
        return Value.of_rows(read_table(Path(copy.name), name=upload.name, keep_text=True).rows())
