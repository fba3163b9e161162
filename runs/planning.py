"""What a run would do, before it starts."""

from typing import Any

from runs.engine.states import State
from runs.models import Attempt
from workflows.graph import parents_of
from workflows.levels import critical_path, levels_of
from workflows.models import Workflow
from workflows.spec import WorkflowSpec


def describe_plan(graph: WorkflowSpec, workflow: Workflow | None) -> dict[str, Any]:
    """The critical path goes by the times of the workflow's latest finished run, or else by the number of blocks."""
    seconds: dict[str, float] = {}
    timed = workflow.runs.filter(state=State.FINISHED, version__isnull=False).first() if workflow else None
    attempts = Attempt.objects.filter(step__run=timed, result="finished") if timed else Attempt.objects.none()
    for label, started_at, ended_at in attempts.values_list("step__label", "started_at", "ended_at"):
        seconds[label] = seconds.get(label, 0) + ended_at - started_at
    parents = parents_of(graph.blocks)
    levels = levels_of(parents)
    path = critical_path(parents, levels, seconds)
    return {
        "levels": levels,
        "critical_path": path,
        "timed_by_run": timed and timed.pk,
        "seconds": timed and round(sum(seconds.get(label, 0) for label in path), 3),
    }
