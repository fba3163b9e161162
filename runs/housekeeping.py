"""Removing stored data that nothing refers to any more, such as a deleted project's items and answers."""

import time

from django.db import transaction

from runs.sql import query, query_in
from workflows import projects
from workflows.values import batches

GRACE_SECONDS = 600  # a run's graph and items are stored a little before the run is
PER_COMMIT = 200

_IN_ENTRIES = (
    "SELECT json_extract(port.value, '$[1]') FROM runs_cacheentry entry, json_each(entry.outputs) port"
    " WHERE entry.id > %s"
)
_IN_RUNS = " UNION ".join(f"SELECT {name}_id FROM runs_run WHERE id > %s" for name in ("graph", "items", "recording"))
_IN_GATES = "SELECT part.atom FROM runs_step step, json_tree(step.bound) part WHERE step.bound IS NOT NULL"
_IN_OUTPUTS = "SELECT part.value FROM runs_output output, json_each(output.chunk_hashes) part WHERE inline IS NULL"


def tidy() -> None:
    """The supervisor runs this hourly, in a process of its own."""
    projects.tidy()
    remove_unused_outputs()


def remove_unused_outputs(*, grace: float = GRACE_SECONDS) -> None:
    """The long reads happen outside any transaction. Each short one looks again at only what is new since then."""
    [(last_entry, last_run)] = query(
        "SELECT (SELECT COALESCE(MAX(id), 0) FROM runs_cacheentry), (SELECT COALESCE(MAX(id), 0) FROM runs_run)"
    )
    old = "(saved_at IS NULL OR saved_at <= %s)"
    unused = _column(f"SELECT hash FROM runs_output WHERE {old}", time.time() - grace)
    unused -= _column(_IN_ENTRIES, 0) | _column(_IN_RUNS, 0, 0, 0) | _column(_IN_GATES)
    for some in map(set, batches(unused, PER_COMMIT)):
        with transaction.atomic():
            some -= _column(_IN_ENTRIES, last_entry) | _column(_IN_RUNS, *[last_run] * 3)
            list(query_in(f"DELETE FROM runs_output WHERE {old} AND hash IN ({{}})", time.time() - grace, among=some))
    _remove_unused_chunks()


def _remove_unused_chunks() -> None:
    """A chunk whose output is not stored yet may go too: `save_headers` puts back any that it misses."""
    [(last_output,)] = query("SELECT COALESCE(MAX(rowid), 0) FROM runs_output")
    for some in map(set, batches(_column("SELECT hash FROM runs_chunk") - _column(_IN_OUTPUTS), PER_COMMIT)):
        with transaction.atomic():
            # A little before the last, since SQLite gives a deleted last row's number to the next.
            some -= _column(_IN_OUTPUTS + " AND output.rowid > %s", last_output - 1000)
            list(query_in("DELETE FROM runs_chunk WHERE hash IN ({})", among=some))


def _column(sql: str, *parameters: object) -> set[str]:
    return {value for (value,) in query(sql, *parameters)}
