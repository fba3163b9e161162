"""Recorded participants, each offered only what they once answered."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import orjson

from runs.crowd.orders import batches, position_of
from runs.crowd.params import DoParams
from runs.crowd.rehearsal import Reply, Turn
from runs.crowd.subjects import Subject
from runs.crowd.task import Question
from workflows.errors import BlockError, Refusal
from workflows.values import Row, Value, as_text


@dataclass(frozen=True, slots=True)
class Recorded:
    item: str
    worker: str
    condition: str
    reply: Reply


def read_recording(recording: Value, params: DoParams) -> Iterator[Recorded]:
    """Rows that answer none of the block's questions are another block's, and are passed over."""
    questions = params.questions
    needed = ["item", "worker", *(question.name for question in questions)]
    columns = {name: _column(name, recording.columns) for name in [*needed, "seconds", "condition"]}
    if lacking := [name for name in needed if not columns[name]]:
        raise BlockError(
            f"The recorded answers have no column “{lacking[0]}”. They need {', '.join(needed)}, "
            f"and have {', '.join(recording.columns) or 'no rows'}."
        )
    for number, row in enumerate(recording.rows(), 1):
        cells = {name: row.get(column) for name, column in columns.items()}
        if not any(as_text(cells[question.name]).strip() for question in questions):
            continue
        item, worker = as_text(cells["item"]), as_text(cells["worker"])
        if not (item and worker):
            raise BlockError(f"Recorded answer {number} has no {'worker' if item else 'item'}. Fill it in.")
        responses = {question.name: _response(question, cells, number) for question in questions}
        yield Recorded(item, worker, as_text(cells["condition"]), Reply(responses, _seconds(cells["seconds"], number)))


def replayed_turns(
    units: Iterable[dict[int, Subject]],
    params: DoParams,
    recording: Value,
    *,
    label: str,
    conditions: Sequence[str],
    seed: int,
) -> Iterator[Turn]:
    """All recorded pages in one shuffled order, so that each item gets a fair sample of its recorded answers."""
    work: dict[str, dict[str, Reply]] = defaultdict(dict)
    for recorded in read_recording(recording, params):
        condition = recorded.condition
        if condition not in conditions:
            condition = conditions[position_of(f"{seed} {recorded.worker}") % len(conditions)]
        if condition == label:
            work[recorded.worker].setdefault(recorded.item, recorded.reply)
    order, pages = Random(str(seed)), []
    for worker in sorted(work):
        items = sorted(work[worker])
        order.shuffle(items)
        pages += [(worker, page) for page in batches(items, params.items_per_page)]
    order.shuffle(pages)
    unit_ids = {subject.item: unit_id for batch in units for unit_id, subject in batch.items()}
    for worker, page in pages:
        if replies := {unit_ids[item]: work[worker][item] for item in page if item in unit_ids}:
            yield Turn(worker, replies)


def _column(name: str, columns: Sequence[str]) -> str:
    return name if name in columns else next((each for each in columns if each.casefold() == name.casefold()), "")


def _response(question: Question, cells: Row, number: int) -> Any:
    cell = cells[question.name]
    try:
        if getattr(question, "multiple", False) and isinstance(cell, str) and cell.startswith("["):
            cell = orjson.loads(cell)  # as a downloaded spreadsheet holds a list
        return question.clean([as_text(part) for part in (cell if isinstance(cell, list) else [cell])])
    except (Refusal, orjson.JSONDecodeError) as error:
        raise BlockError(f"Recorded answer {number}, column “{question.name}”: {error}") from None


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
