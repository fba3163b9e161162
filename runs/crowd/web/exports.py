"""A study's participants, and its every answer whatever the status, as rows to download."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime

from runs.crowd.jobs.collecting import with_unit_ids
from runs.crowd.jobs.subjects import free_name
from runs.crowd.models import Job, Study
from runs.crowd.params import DoParams
from runs.crowd.platforms.base import Platform
from runs.crowd.platforms.registry import platforms
from runs.crowd.web.inputs import params_of, stored_input, subjects_of
from runs.crowd.web.people import reason_for
from runs.engine.frozen import load_plan
from runs.sql import from_json, query
from workflows.values import Row

BATCH = 2000
OWN_COLUMNS = (
    *("answer_id", "item", "worker", "condition", "job", "answer_status", "answer_reason", "answer_is_right"),
    *("seconds", "submitted_at", "answered_by"),
)
_ANSWERS = (
    "SELECT answer.id, unit_id, person.name, status, excluded_for, is_right, seconds, submitted_at, shown, responses"
    " FROM crowd_answer answer JOIN crowd_unit unit ON unit.id = unit_id"
    " JOIN crowd_participant person ON person.id = answer.participant_id"
    " LEFT JOIN crowd_enrolment enrolment ON enrolment.participant_id = person.id AND enrolment.job_id = answer.job_id"
    " WHERE answer.job_id = %s AND answer.id > %s ORDER BY answer.id LIMIT %s"
)


def answer_table(study: Study) -> tuple[Iterator[Row], list[str]]:
    jobs = list(study.jobs.order_by("pk"))
    designs = [DoParams.model_validate(job.params) for job in jobs]
    theirs = [name for each in designs for name in (*each.shown_columns, *(q.name for q in each.questions))]
    names = _column_names(theirs, OWN_COLUMNS)
    return (row for job in jobs for row in _rows(job, names)), [*OWN_COLUMNS, *names.values()]


def participant_table(listed: list[Row], fields: Iterable[str]) -> tuple[Iterator[Row], list[str]]:
    """From the API's form, with a column for each of the study's questions."""
    own = [name for name in fields if name != "attributes"]
    names = _column_names(list(dict.fromkeys(name for row in listed for name in row["attributes"])), own)
    rows = (
        row
        | {"conditions": " → ".join(row["conditions"])}
        | {names[name]: response for name, response in row["attributes"].items()}
        for row in listed
    )
    return rows, [*own, *names.values()]


def _column_names(theirs: list[str], own: Sequence[str]) -> dict[str, str]:
    """A researcher's column moves aside where it has the name of one of ours."""
    return {name: free_name(name, theirs) if name in own else name for name in theirs}


def _rows(job: Job, names: dict[str, str]) -> Iterator[Row]:
    """In batches, since a read left open for a slow download would keep SQLite from emptying its log."""
    items, last = _item_ids(job), 0
    by = platforms().get(job.study.platform, Platform).answered_by()
    while batch := query(_ANSWERS, job.pk, last, BATCH):
        for pk, unit_id, worker, status, excluded_for, is_right, seconds, at, shown, responses in batch:
            reason, sent = reason_for(status, excluded_for), datetime.fromtimestamp(at, UTC).isoformat()
            own = (pk, items.get(unit_id), worker, job.label, job.pk, status, reason, is_right, seconds, sent, by)
            cells = from_json(shown) | from_json(responses)
            yield dict(zip(OWN_COLUMNS, own, strict=True)) | {
                names[name]: cells[name] for name in cells if name in names
            }
        last = batch[-1][0]


def _item_ids(job: Job) -> dict[int, str]:
    """By unit, from the inputs of the runs that remain: a unit keeps only what is shown."""
    ids: dict[int, str] = {}
    read = set()
    for order in job.orders.select_related("run").order_by("pk"):
        if inputs := stored_input(order.run, order.label):
            params = params_of(order.label, load_plan(order.run.graph_id).spec.blocks)
            if (key := (params.quality.gold_column, *(value.hash for value in inputs.values()))) not in read:
                read.add(key)
                for units in with_unit_ids(job.pk, subjects_of(inputs, params)):
                    ids |= {unit_id: subject.item for unit_id, subject in units.items()}
    return ids
