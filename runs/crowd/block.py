"""The `do` block: do-publish opens places in a job, and do-wait gives the answers once they are in."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from runs.crowd import collecting, groups, orders, publishing, rehearsal
from runs.crowd.gold import check_gold_columns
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
from workflows.spec import BlockSpec
from workflows.values import Value


@register("do")
class Do(BlockType):
    """Ask people about each item, and give one row for each answer."""

    title = "Crowd task"
    category = "Crowd"
    phases = ("publish", "wait")
    pure = False
    cache_by_default = True
    counters = ("answers_collected", "answers_reused", "answers_missing", "answers_excluded")
    Params = DoParams  # type: ignore[assignment]
    params: DoParams

    def meet(self, label: str, blocks: Mapping[str, BlockSpec]) -> None:
        with suppress(ValidationError):  # reported on the block that it belongs to
            self.params = groups.with_shared_rules(self.params, groups.members_of(label, blocks))

    def check(self, inputs: Mapping[str, Columns]) -> Columns:
        columns = merge_columns(inputs.values())
        for column in self.params.shown_columns:
            require_column(column, columns, param="task")
        for question in [*self.params.questions, *self.params.study.questions]:
            if question.name in (columns or ()):
                message = f"Its input already has a column “{question.name}”. Rename the question, or that column."
                raise BlockError(message, param="task")
        check_gold_columns(self.params, columns)
        added = self.params.added_columns
        if columns is None or {*columns} & {*added} - {"item"}:
            return None  # an earlier `do` came first, and which of its columns move aside depends on the rows
        # `source_item` is there only if rows share an id, so a block that reads it is checked again when it runs.
        return merge_columns([columns, added, ["source_item"]])

    def check_recording(self, recording: Value) -> None:
        for recorded in read_recording(recording, self.params):
            recorded.reply(self.params, None)

    def run(self, context: Context) -> Any:
        run = Run.objects.select_related("workflow").get(pk=context.run_id)
        blocks, label = load_plan(run.graph_id).spec.blocks, context.label
        self.meet(label, blocks)
        self.check({"rows": context.columns()})
        subjects = Subjects(context.rows, context.columns() or [], self.params)
        conditions = {block.id or "": name for name, block in groups.members_of(label, blocks).items()}
        request = publishing.Request(
            run, label, blocks[label].id or "", self.params, conditions, blocks[label].cache is False
        )
        # In do-wait too: a cancel, a suspension or a timeout closes the order, and going on has to open it again.
        order = publishing.place_order(request, subjects)
        if context.phase == "publish":
            context.log.write(f"Job {order.job_id} has {order.reused:,} of the {order.total:,} answers wanted.\n")
            return {"job": order.job_id}
        if order.is_open and not run.is_rehearsal:
            return Wait(reason="Waits for people to answer through its link.", for_person=True)
        if order.is_open and not rehearsal.play(order, self._turns(run, order, subjects, conditions), most=run.pace):
            return Wait(until=time.time() + 0.5)
        orders.close_order(order, complete=True)
        if not order.is_complete:
            raise BlockError("The block was stopped before its answers were in.")
        answers = collecting.collect(order, self.params, subjects)
        context.log.write(
            f"{order.collected:,} answers collected, {order.reused:,} reused, {order.excluded:,} excluded, "
            f"{order.missing:,} missing.\n"
        )
        return answers

    def _turns(self, run: Run, order: Order, subjects: Subjects, conditions: dict[str, str]) -> Iterator[None]:
        if not run.recording_id:
            return simulated_turns(order, run.seed)
        recording = load_value(run.recording_id)
        return replayed_turns(order, subjects, recording, conditions=list(conditions.values()), seed=run.seed)
