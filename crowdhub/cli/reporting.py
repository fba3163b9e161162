"""Printing runs' reports."""

import sys
from collections.abc import Sequence
from typing import Any

import orjson

from runs import reports
from runs.engine.clusters import live_clusters
from runs.engine.states import State
from runs.models import Run


def show_run(run: Run, *, as_json: bool) -> int:
    """Gives the exit code."""
    report = reports.report(run.pk, with_outputs=as_json)
    if as_json:
        print_json(report)
    else:
        from crowdhub.cli.run_tables import print_run  # JSON needs no rich

        print_run(report)
        _warn_if_unattended([report])
    return _exit_code([report])


def show_registered(registered: Sequence[tuple[Run, bool]], *, as_json: bool) -> int:
    rows = [
        {"workflow": run.workflow.name, "date": run.date, "new": is_new, **reports.report(run.pk, with_outputs=as_json)}
        for run, is_new in registered
    ]
    if as_json:
        print_json({"runs": rows})
        return _exit_code(rows)
    from crowdhub.cli.run_tables import print_registered

    print_registered(rows)
    _warn_if_unattended(rows)
    return _exit_code(rows)


def _warn_if_unattended(run_reports: Sequence[dict[str, Any]]) -> None:
    active = {report["run"] for report in run_reports if report["state"] in (State.RUNNING, State.WAITING)}
    if active and not any(each.only_runs is None or active & set(each.only_runs) for each in live_clusters()):
        print(
            "No workers are running for this. To go on: `crowdhub serve`, or `crowdhub status RUN --wait`.",
            file=sys.stderr,
        )


def _exit_code(run_reports: Sequence[dict[str, Any]]) -> int:
    return int(any(report["state"] in (State.FAILED, State.CANCELLED) for report in run_reports))


def print_json(data: Any) -> None:
    sys.stdout.buffer.write(orjson.dumps(data, option=orjson.OPT_APPEND_NEWLINE))
