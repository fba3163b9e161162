"""Recorded participants, each offered only what they once answered. A recording holds no consent or screening."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from runs.crowd.jobs import orders
from runs.crowd.jobs.collecting import with_unit_ids
from runs.crowd.jobs.subjects import Subjects
from runs.crowd.models import Enrolment, Order
from runs.crowd.params import DoParams
from runs.crowd.participation import assignment, submission
from runs.crowd.participation.studies import current_setup
from runs.crowd.participation.submission import Reply
from runs.crowd.rehearsals.responses import read_cell
from workflows.errors import BlockError, Refusal
from workflows.values import Row, Value, as_text, batches


@dataclass(frozen=True, slots=True)
class Recorded:
    number: int
    item: str
    worker: str
    cells: Row

    def reply(self, params: DoParams, shown: dict[str, str] | None) -> Reply:
        responses = {}
        for question in params.questions:
            try:
                responses[question.name] = read_cell(question, self.cells[question.name], shown)
            except Refusal as refusal:
                raise BlockError(f"Recorded answer {self.number}, column “{question.name}”: {refusal}") from None
        return Reply(responses, _seconds(self.cells["seconds"], self.number))


def read_recording(recording: Value, params: DoParams) -> Iterator[Recorded]:
    """Rows that answer none of the block's questions are another block's, and are passed over."""
    needed = ["item", "worker", *(question.name for question in params.questions)]
    columns = {name: _column(name, recording.columns) for name in [*needed, "seconds", "condition"]}
    if lacking := [name for name in needed if not columns[name]]:
        raise BlockError(
            f"The recorded answers have no column “{lacking[0]}”. They need {', '.join(needed)}, "
            f"and have {', '.join(recording.columns) or 'no rows'}."
        )
    for number, row in enumerate(recording.rows(), 1):
        cells = {name: row.get(column) for name, column in columns.items()}
        if any(as_text(cells[question.name]).strip() for question in params.questions):
            item, worker = as_text(cells["item"]), as_text(cells["worker"])
            if not (item and worker):
                raise BlockError(f"Recorded answer {number} has no {'worker' if item else 'item'}. Fill it in.")
            yield Recorded(number, item, worker, cells)


def replayed_rounds(
    order: Order, subjects: Subjects, recording: Value, *, conditions: Sequence[str], seed: int
) -> Callable[[], Iterator[None]]:
    """Reads the recording now, so that no transaction waits for that.

    With adaptive votes everybody comes back for each round, so no item goes short because its workers came too early.
    """
    setup = current_setup(order.job.study_id)
    condition = setup.condition(order.job_id)
    units = {
        s.item: (unit_id, s.shown) for batch in with_unit_ids(order.job_id, subjects) for unit_id, s in batch.items()
    }
    pages = shuffled_pages(recording, condition.params, order.label, conditions, seed)

    def turns() -> Iterator[None]:
        offered = units
        if order.rounds:  # most pages have nothing left to give
            has_room = set(assignment.units_with_room(condition.job))
            offered = {item: unit for item, unit in units.items() if unit[0] in has_room}
        for worker, page in pages[order.turns_played - order.rounds * len(pages) :]:
            replies = {
                offered[r.item][0]: r.reply(condition.params, offered[r.item][1]) for r in page if r.item in offered
            }
            if replies:
                participant = assignment.participant_named(setup.project_id, condition.job.source, worker)
                enrolment = assignment.find_enrolment(order.job_id, participant.pk) or assignment.enrol(
                    condition.job, participant, run_id=order.run_id, stage=Enrolment.Stage.WORK
                )
                is_welcome = not (enrolment.excluded_for or participant.is_blocked)
                if is_welcome and (handout := assignment.next_page(condition, enrolment, among=list(replies))):
                    submission.submit_page(condition, enrolment, handout, replies)
                    orders.announce(condition.job, only_if_full=True)
            order.turns_played += 1
            yield

    return turns


def shuffled_pages(
    recording: Value, params: DoParams, label: str, conditions: Sequence[str], seed: int
) -> list[tuple[str, list[Recorded]]]:
    """All recorded pages in one shuffled order, so that each item gets a fair sample of its recorded answers."""
    work: dict[str, dict[str, Recorded]] = defaultdict(dict)
    for recorded in read_recording(recording, params):
        condition = as_text(recorded.cells["condition"])
        if condition not in conditions:
            drawn = conditions[orders.position_of(f"{seed} {recorded.worker}") % len(conditions)]
            condition = label if params.is_within else drawn
        if condition == label:
            work[recorded.worker].setdefault(recorded.item, recorded)
    draws, pages = Random(str(seed)), []
    for worker in sorted(work):
        answers = [recorded for _, recorded in sorted(work[worker].items())]
        draws.shuffle(answers)
        pages += [(worker, page) for page in batches(answers, params.items_per_page)]
    draws.shuffle(pages)
    return pages


def _column(name: str, columns: Sequence[str]) -> str:
    return name if name in columns else next((each for each in columns if each.casefold() == name.casefold()), "")


def _seconds(cell: Any, number: int) -> float | None:
    if not (text := as_text(cell).strip()):
        return None
    try:
        if math.isfinite(seconds := float(text.replace(",", "."))):
            return seconds
    except ValueError:
        pass
    raise BlockError(
        f"Recorded answer {number}, column “seconds”: “{text[:100]}” is not a number. Correct or clear it."
    )
