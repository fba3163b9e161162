from typing import Any

from django.db import transaction
from pydantic import Field

from runs import services
from runs.engine.frozen import load_plan
from runs.engine.states import State
from runs.flow.models import Decision
from runs.flow.passing import Gate
from runs.models import Run
from workflows import audit
from workflows.blocks.base import LONG_TEXT, Context, Parameters, Wait
from workflows.blocks.registry import register
from workflows.errors import BlockError, Conflict, Refusal

MAX_COMMENT = 2000


@register("approval")
class Approval(Gate):
    """Show the input to a member of the project, who lets the run go on or stops it."""

    title = "Approval"

    class Params(Parameters):
        question: str = Field("", max_length=2000, description="What to check.", json_schema_extra=LONG_TEXT)

    params: Params

    def run(self, context: Context) -> Any:
        incoming = self.incoming(context)
        if context.rehearsal_seed is not None:
            context.log.write("A live run would wait here for a person. A rehearsal goes on.\n")
            return incoming
        decisions = Decision.objects.filter(run_id=context.run_id, label=context.label)
        # A refusal stands until a person retries the block, which clears its failures: `retries` does not ask again.
        retried_by_itself = (
            Run.objects.get(pk=context.run_id).steps.filter(label=context.label, failures__gt=0).exists()
        )
        decision = decisions.filter(asked_at=context.started_at).first()
        decision = decision or (decisions.filter(approved=False).last() if retried_by_itself else None)
        if decision is None:
            return Wait(reason=f"Waits for approval. {self.params.question}".strip(), for_person=True)
        if not decision.approved:
            raise BlockError(str(decision))
        context.log.write(f"{decision}\n")
        return incoming


@transaction.atomic
def decide(*, run: Run, label: str, approved: bool, comment: str = "", decided_by: Any = None) -> Decision:
    services.require_block(run, label)
    node = load_plan(run.graph_id).last_step(label)
    if node.block.type != Approval.name:
        raise Refusal(f"“{label}” is not an approval block.")
    if len(comment) > MAX_COMMENT:
        raise Refusal(f"Keep the comment under {MAX_COMMENT:,} characters.")
    step = run.steps.get(number=node.number)
    if earlier := run.decisions.filter(label=label, asked_at=step.started_at or 0).first():
        raise Conflict(f"“{label}” has been decided already. {earlier}")
    if step.state != State.WAITING or step.started_at is None or step.ended_at is not None:
        raise Conflict(f"“{label}” in run {run.pk} is not waiting for approval.")
    services.wake_block(run_id=run.pk, label=label)
    what = f"{'Approved' if approved else 'Stopped'} “{label}” in run {run.pk}"
    audit.record(run.project_id, "changed", what, by=decided_by)
    return run.decisions.create(
        label=label, asked_at=step.started_at, approved=approved, comment=comment.strip(), decided_by=decided_by
    )
