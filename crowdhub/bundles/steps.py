"""What both a bundle and a verdict need to know of a run's blocks."""

from runs.engine.frozen import load_plan
from runs.flow.models import Round
from runs.models import Run, Step


def last_steps(run: Run) -> dict[str, Step]:
    """By label, parents first."""
    steps = run.steps.select_related("entry").defer("log").order_by("number")
    return {step.label: step for step in steps}


def rounds_of(run: Run, step: Step) -> list[Run]:
    """A sub-workflow's runs, which belong to an earlier run where a rerun kept the block's output."""
    if not step.entry or load_plan(run.graph_id).spec.blocks[step.label].type != "workflow":
        return []
    rounds = Round.objects.filter(run_id=step.entry.run_id or run.pk, label=step.label).select_related("child")
    return [each.child for each in rounds.order_by("number")]
