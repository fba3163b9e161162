"""The `do` block: do-publish opens places in a job, and do-wait gives the answers once they are in."""

import time
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

from runs.crowd import orders, rehearsal
from runs.crowd.models import Order
from runs.crowd.params import DoParams
from runs.crowd.platforms.replayed import read_recording, replayed_turns
from runs.crowd.platforms.simulated import simulated_turns
from runs.crowd.subjects import Subjects
from runs.engine.frozen import load_plan
from runs.models import Run
from runs.outputs import load_value
from workflows.blocks.base import BlockType, Columns, Context, Wait, merge_columns, require_column
from workflows.blocks.registry import register
from workflows.errors import BlockError
from workflows.values import Value


@register("do")
class Do(BlockType):
    """Ask people about each item, and give one row for each answer."""

    title = "Crowd task"
    category = "Crowd"
    phases = ("publish", "wait")
    pure = False
    cache_by_default = True
    counters = ("answers_collected", "answers_reused", "answers_missing")
    Params = DoParams  # type: ignore[assignment]
    params: DoParams

    def check(self, inputs: Mapping[str, Columns]) -> Columns:
        columns = merge_columns(inputs.values())
        for column in self.params.shown_columns:
            require_column(column, columns, param="task")
        for question in self.params.questions:
            if question.name in (columns or ()):
                message = f"Its input already has a column “{question.name}”. Rename the question, or that column."
                raise BlockError(message, param="task")
        added = self.params.added_columns
        if columns is None or {*columns} & {*added} - {"item"}:
            return None  # an earlier `do` came first, and which of its columns move aside depends on the rows
        # `source_item` is there only if rows share an id, so a block that reads it is checked again when it runs.
        return merge_columns([columns, added, ["source_item"]])

    def check_recording(self, recording: Value) -> None:
        deque(read_recording(recording, self.params), maxlen=0)

    def run(self, context: Context) -> Any:
        self.check({"rows": context.columns()})
        run = Run.objects.select_related("workflow").get(pk=context.run_id)
        block = load_plan(run.graph_id).spec.blocks[context.label]
        subjects = Subjects(context.rows, context.columns() or [], self.params)
        # In do-wait too: a cancel or a timeout closes the order, and a retry has to open it again.
        order = orders.place_order(
            run=run,
            label=context.label,
            block_uid=block.id or "",
            params=self.params,
            subjects=subjects,
            afresh=block.cache is False,
        )
        if context.phase == "publish":
            context.log.write(f"Job {order.job_id} has {order.reused:,} of the {order.total:,} answers wanted.\n")
            return {"job": order.job_id}
        if order.missing and not run.is_rehearsal:
            return Wait(reason="Waits for people to answer through its link.", for_person=True)
        if order.missing and not rehearsal.play(order, self._turns(run, order, subjects), most=run.pace):
            return Wait(until=time.time() + 0.5, reason="The rehearsal is playing slowly, to be watched.")
        orders.announce(order.job)
        orders.close_order(order)
        context.log.write(
            f"{order.collected:,} answers collected, {order.reused:,} reused, {order.missing:,} missing.\n"
        )
        return Value.of_rows(orders.answer_rows(order, self.params, subjects))

    def _turns(self, run: Run, order: Order, subjects: Subjects) -> Iterator[rehearsal.Turn]:
        units = orders.with_unit_ids(order.job_id, subjects)
        if not run.recording_id:
            return simulated_turns(units, self.params, label=order.label, seed=run.seed)
        conditions = [
            label
            for label, block in load_plan(run.graph_id).spec.blocks.items()
            if label == order.label
            or (self.params.group and block.type == self.name and str(block.params.get("group")) == self.params.group)
        ]
        recording = load_value(run.recording_id)
        return replayed_turns(units, self.params, recording, label=order.label, conditions=conditions, seed=run.seed)
