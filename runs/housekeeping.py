"""Removing stored data that nothing refers to any more, such as a deleted project's items and answers."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from runs import clock, retention
from runs.models import CacheEntry, Output, Step
from runs.sql import from_json, query, query_in
from workflows import projects
from workflows.values import batches

GRACE_SECONDS = 600  # a run's graph and items are stored a little before the run is
PER_COMMIT = 200

_IN_RUNS = " UNION ".join(f"SELECT {name}_id FROM runs_run WHERE id > %s" for name in ("graph", "items", "recording"))


def tidy() -> None:
    """The supervisor runs this hourly, in a process of its own."""
    projects.tidy()
    if days := retention.kept_days():
        retention.thin(days)
    remove_unused_outputs()


def remove_unused_outputs(*, grace: float = GRACE_SECONDS) -> None:
    """The long reads happen outside any transaction. Each short one looks again at only what is new since then."""
    [(last_entry, last_run)] = query(
        "SELECT (SELECT COALESCE(MAX(id), 0) FROM runs_cacheentry), (SELECT COALESCE(MAX(id), 0) FROM runs_run)"
    )
    began, old = clock.now(), "(saved_at IS NULL OR saved_at <= %s)"
    unused = _column(f"SELECT hash FROM runs_output WHERE {old}", began - grace)
    unused -= _in_entries(0) | _column(_IN_RUNS, 0, 0, 0) | _in_gates()
    for some in map(set, batches(unused, PER_COMMIT)):
        with transaction.atomic():
            some -= _in_entries(last_entry) | _column(_IN_RUNS, *[last_run] * 3)
            list(query_in(f"DELETE FROM runs_output WHERE {old} AND hash IN ({{}})", began - grace, among=some))
    _remove_unused_chunks(last_entry, began)


def _remove_unused_chunks(last_entry: int, began: float) -> None:
    """A chunk whose output is not stored yet may go too: `save_headers` puts back any that it misses."""
    unused = _column("SELECT hash FROM runs_chunk")
    for hashes in Output.objects.filter(inline=None).values_list("chunk_hashes", flat=True).iterator():
        unused.difference_update(hashes)
    for some in map(set, batches(unused, PER_COMMIT)):
        with transaction.atomic():
            # An output is stored either with an entry, or with the time, which may be from a little before its commit.
            saved = _column("SELECT hash FROM runs_output WHERE saved_at > %s", began - GRACE_SECONDS)
            sql = "SELECT chunk_hashes FROM runs_output WHERE inline IS NULL AND hash IN ({})"
            for (hashes,) in query_in(sql, among=_in_entries(last_entry) | saved):
                some.difference_update(from_json(hashes))
            list(query_in("DELETE FROM runs_chunk WHERE hash IN ({})", among=some))


def _in_entries(after: int) -> set[str]:
    entries = CacheEntry.objects.filter(pk__gt=after).values_list("outputs", flat=True)
    return {value_hash for ports in entries.iterator() for _, value_hash in ports if value_hash}


def _in_gates() -> set[str]:
    gates: QuerySet[Step, Any] = Step.objects.filter(bound__isnull=False).values_list("bound", flat=True)
    return {value_hash for bound in gates.iterator() for parts in bound.values() for value_hash in parts.values()}


def _column(sql: str, *parameters: object) -> set[str]:
    return {value for (value,) in query(sql, *parameters)}
