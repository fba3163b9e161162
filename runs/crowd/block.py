"""The `do` block: do-publish opens places in a job, and do-wait gives the answers once they are in."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, Self

from pydantic import ValidationError

from runs import clock
from runs.crowd.jobs import collecting, for_aggregate, groups, orders, publishing
from runs.crowd.jobs.gold import check_gold_columns
from runs.crowd.jobs.subjects import Subjects
from runs.crowd.models import Order
from runs.crowd.params import DoParams, check_platform_params
from runs.crowd.platforms.registry import platform_of
from runs.crowd.platforms.replayed import read_recording, replayed_rounds
from runs.crowd.platforms.simulated import simulated_turns
from runs.crowd.recruiting import hiring
from runs.crowd.rehearsals import recorded, rehearsal
from runs.engine.frozen import load_plan
from runs.models import Run
from runs.outputs import load_value
from workflows.aggregation.upstream import GOLD_PORT
from workflows.blocks.base import BlockType, Columns, Context, Ports, Wait, merge_columns, require_column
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
    side_ports = (GOLD_PORT,)
    pure = False
    waits_for_hold = False  # only its dealings with a platform do, so that people can go on answering
    cache_by_default = True
    counters = ("answers_collected", "answers_reused", "answers_missing", "answers_excluded")
    Params = DoParams  # type: ignore[assignment]
    params: DoParams

    @classmethod
    def build(cls, params: Mapping[str, Any]) -> Self:
        block = super().build(params)
        check_platform_params(block.params)
        block.params.limit_votes(platform_of(block.params).votes(block.params.vote_range.max))
        return block

    @classmethod
    def question_about(cls, params: Mapping[str, Any], column: str) -> dict[str, Any]:
        return for_aggregate.question_about(params, column)

    @classmethod
    def reproduce(cls, params: Mapping[str, Any], context: Context, outputs: Mapping[str, Value]) -> Any:
        return recorded.rebuild(context, outputs)

    def meet(self, label: str, blocks: Mapping[str, BlockSpec]) -> None:
        with suppress(ValidationError):  # reported on the block that it belongs to
            self.params = groups.with_shared_rules(self.params, groups.members_of(label, blocks))

    def check(self, inputs: Mapping[str, Columns]) -> Columns:
        columns = merge_columns(inputs.values())
        for index, part in enumerate(self.params.task):
            for column in part.columns():
                within = (index, "column") if getattr(part, "column", None) == column else (index,)
                require_column(column, columns, param="task", within=within)
        for question in [*self.params.questions, *self.params.study.questions]:
            if question.name in (columns or ()):
                message = f"Its input already has a column “{question.name}”. Rename the question, or that column."
                raise BlockError(message, param="task")
        check_gold_columns(self.params, columns)
        platform_of(self.params).check(columns)
        added = self.params.added_columns
        if columns is None or {*columns} & {*added} - {"item"}:
            return None  # an earlier `do` came first, and which of its columns move aside depends on the rows
        # `source_item` is there only if rows share an id, so a block that reads it is checked again when it runs.
        return merge_columns([columns, added, ["source_item"]])

    def check_recording(self, recording: Value) -> None:
        for answer in read_recording(recording, self.params):
            answer.reply(self.params, None)

    def quote(self, prospect: Any) -> Any:
        from runs.crowd.jobs.forecast import quote_block  # which reads earlier runs' inputs through this class

        self.meet(prospect.label, prospect.plan.spec.blocks)
        return quote_block(prospect, self.params)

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
        platform = platform_of(self.params)
        if context.phase == "publish" and not run.is_rehearsal:
            platform.check_live(run.project_id)
        # In do-wait too: a cancel, a suspension or a timeout closes the order, and going on has to open it again.
        order = publishing.place_order(request, subjects)
        if not run.is_rehearsal:
            self._look(order)
            if order.is_open and (wait := hiring.take_turn(platform, order, context, subjects)):
                return wait
        if context.phase == "publish":
            context.log.write(f"Job {order.job_id} has {order.reused:,} of the {order.total:,} answers wanted.\n")
            return {"job": order.job_id}
        if order.is_open and run.is_rehearsal and not self._rehearse(run, order, subjects, conditions):
            return Wait(until=clock.now() + 0.5)
        if self._look(order, is_stalled=True):  # its platform has given all that was asked so far
            return Wait(until=clock.now())
        orders.close_order(order, complete=True)
        if not order.is_complete:
            raise BlockError("The block was stopped before its answers were in.")
        answers = collecting.collect(order, self.params, subjects)
        context.log.write(
            f"{order.collected:,} answers collected, {order.reused:,} reused, {order.excluded:,} excluded, "
            f"{order.missing:,} missing.\n"
        )
        gold = Value.of_rows(for_aggregate.gold_rows(order, self.params, subjects))
        return Ports({"out": answers} | ({GOLD_PORT: gold} if gold.row_count else {}))

    def _look(self, order: Order, *, is_stalled: bool = False) -> bool:
        """Says whether adaptive votes have more to ask."""
        order.refresh_from_db()
        if not order.least_votes:
            return False
        from runs.crowd.jobs import adaptive  # it needs NumPy

        return adaptive.look(order, self.params, is_stalled=is_stalled)

    def _rehearse(self, run: Run, order: Order, subjects: Subjects, conditions: dict[str, str]) -> bool:
        """Says whether it is over."""
        next_round: Callable[[], Iterator[None]] = partial(simulated_turns, order, run.seed)
        if run.recording_id:
            recording, labels = load_value(run.recording_id), list(conditions.values())
            next_round = replayed_rounds(order, subjects, recording, conditions=labels, seed=run.seed)
        while rehearsal.play(order, next_round(), most=run.pace):
            if not self._look(order, is_stalled=True):
                return True
        return False
