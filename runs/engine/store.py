"""The engine's SQL: load what a transition needs, and save all that it changed in the same transaction."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from datetime import UTC, datetime
from functools import lru_cache
from operator import attrgetter

from django.db import connection, transaction
from django.dispatch import Signal

from runs.engine.appearance import block_view, run_view
from runs.engine.machine import Machine
from runs.engine.plan import Plan
from runs.engine.states import ENDED, Outputs, RunState, State, StepState
from runs.outputs import load_outputs, load_value, save_headers
from runs.sql import execute_many, from_json, query, query_in, to_json
from workflows.spec import WorkflowSpec

# Sent with `run_id` and `labels` inside the transaction that fails or cancels blocks with an outside effect.
blocks_stopped = Signal()

_COLUMNS = [field.name for field in fields(StepState)]
_SELECT_STEPS = f"SELECT {', '.join(_COLUMNS)} FROM runs_step WHERE run_id = %s"
_PLAIN = [name for name in _COLUMNS if name not in ("id", "number", "error", "progress")]
_UPDATE_STEP = f"UPDATE runs_step SET {' = %s, '.join(_PLAIN)} = %s, error = %s, progress = %s WHERE id = %s"
_plain_values = attrgetter(*_PLAIN)


class RunIsGone(Exception):
    """The run was deleted."""


@lru_cache(maxsize=16)
def load_plan(graph_hash: str) -> Plan:
    return Plan(WorkflowSpec.model_validate(load_value(graph_hash).data()))


class Steps(dict[int, StepState]):
    """A run's steps by number, each read when it is first needed."""

    def __init__(self, run_id: int) -> None:
        self.run_id = run_id

    def __missing__(self, number: int) -> StepState:
        self.load([number])
        return self[number]

    def load(self, numbers: Iterable[int]) -> None:
        wanted = {number for number in numbers if number not in self}
        self._keep(query_in(_SELECT_STEPS + " AND number IN ({})", self.run_id, among=wanted))

    def load_all(self) -> None:
        self._keep(query(_SELECT_STEPS, self.run_id))

    def ready(self, limit: int) -> list[int]:
        """Up to `limit` ready steps, counting changes that are not saved yet."""
        if limit:
            sql = " AND state = 'ready' ORDER BY number LIMIT %s"
            self._keep(
                query(_SELECT_STEPS.replace("runs_step", "runs_step INDEXED BY ready_steps") + sql, self.run_id, limit)
            )
        return sorted(number for number, step in self.items() if step.state == State.READY)[:limit]

    def _keep(self, rows: Iterable[tuple]) -> None:
        for row in rows:
            step = StepState(*row)
            step.error, step.progress = from_json(row[-3]), from_json(row[-2])
            self.setdefault(step.number, step)


@contextmanager
def changing(run_id: int) -> Iterator[tuple[Machine, Steps]]:
    """One transition of a run. Writers take turns, so the machine sees the latest state."""
    with transaction.atomic(savepoint=False):
        sql = "SELECT workflow_id, graph_id, state, counts, ready_since, last_event FROM runs_run WHERE id = %s"
        if not (found := query(sql, run_id)):
            raise RunIsGone
        workflow_id, graph_hash, state, counts, ready_since, last_event = found[0]
        steps = Steps(run_id)
        run = RunState(state, Counter(from_json(counts)), ready_since)
        machine = Machine(load_plan(graph_hash), run, steps, time.time())
        yield machine, steps
        if machine.changed:
            machine.conclude()
            _save_entries(machine, run_id, workflow_id)
            _save_steps(machine)
            _save_run(machine, run_id, last_event)
            nodes = [machine.plan.nodes[number] for number in machine.stopped]
            if labels := {node.label for node in nodes if not node.pure}:
                blocks_stopped.send(None, run_id=run_id, labels=labels)


def create_steps(run_id: int, plan: Plan) -> None:
    rows = [
        (
            run_id,
            node.number,
            node.label,
            node.phase,
            State.NOT_STARTED if node.parents else State.READY,
            len(node.parents),
        )
        for node in plan.nodes
    ]
    execute_many(
        "INSERT INTO runs_step (run_id, number, label, phase, state, pending) VALUES (%s, %s, %s, %s, %s, %s)", rows
    )
    counts = to_json(Counter(row[4].value for row in rows))
    query("UPDATE runs_run SET counts = %s, ready_since = %s WHERE id = %s", counts, time.time(), run_id)


def longest_waiting_run(*, only: int | None = None, other_than: int = 0) -> tuple[int, float] | None:
    """The run whose ready steps have waited longest for a worker, and since when."""
    sql = "SELECT id, ready_since FROM runs_run WHERE ready_since IS NOT NULL AND id <> %s AND id = COALESCE(%s, id)"
    return next(iter(query(sql + " ORDER BY ready_since LIMIT 1", other_than, only)), None)


def holds(run_id: int, number: int, fence: int | None) -> bool:
    sql = "SELECT 1 FROM runs_step WHERE run_id = %s AND number = %s AND fence = %s AND state = 'running'"
    return bool(query(sql, run_id, number, fence))


def running_steps() -> list[tuple[int, int, int, str, float]]:
    """(run, step, fence, worker, end of lease) for every run."""
    return query("SELECT run_id, number, fence, worker, due_at FROM runs_step WHERE state = 'running'")


def due_steps(now: float) -> list[tuple[int, int]]:
    return query("SELECT run_id, number FROM runs_step WHERE state = 'waiting' AND due_at <= %s", now)


def outputs_of(run_id: int, numbers: Iterable[int]) -> dict[int, Outputs]:
    """Leaves out the steps that have no output."""
    sql = (
        "SELECT step.number, entry.outputs FROM runs_step step JOIN runs_cacheentry entry ON entry.id = step.entry_id"
        " WHERE step.run_id = %s AND step.number IN ({})"
    )
    return load_outputs(query_in(sql, run_id, among=numbers))


def find_entry(workflow_id: int, block_uid: str | None, key: str) -> tuple[int, Outputs] | None:
    sql = "SELECT id, outputs FROM runs_cacheentry WHERE workflow_id = %s AND block_uid = %s AND key = %s"
    found = query(sql + " ORDER BY id DESC LIMIT 1", workflow_id, block_uid, key)
    return load_outputs(found).popitem() if found else None


def view_of(plan: Plan, steps: Mapping[int, StepState], label: str) -> dict:
    numbers = plan.steps_of[label]
    return block_view(plan.nodes[numbers.start : numbers.stop], [steps[number] for number in numbers])


def _save_entries(machine: Machine, run_id: int, workflow_id: int) -> None:
    fresh = [outcome for outcome in machine.finished.values() if outcome.reused_entry is None]
    save_headers({value.hash: value for outcome in fresh for value in outcome.outputs.values() if value}.values())
    sql = (
        "INSERT INTO runs_cacheentry (workflow_id, run_id, block_uid, label, key, outputs)"
        " VALUES (%s, %s, %s, %s, %s, %s) RETURNING id"
    )
    with connection.cursor() as cursor:
        for outcome in fresh:
            node = machine.plan.nodes[outcome.claim.number]
            ports = to_json([(port, value and value.hash) for port, value in outcome.outputs.items()])
            cursor.execute(sql, (workflow_id, run_id, node.block.id, node.label, outcome.key, ports))
            machine.steps[node.number].entry_id = cursor.fetchone()[0]


def _save_steps(machine: Machine) -> None:
    steps = [machine.steps[number] for number in machine.changed]
    execute_many(_UPDATE_STEP, [(*_plain_values(s), to_json(s.error), to_json(s.progress), s.id) for s in steps])
    execute_many(
        "INSERT INTO runs_attempt (step_id, number, result, worker, started_at, ended_at, error, log)"
        " VALUES (%s, %s, %s, %s, %s, %s, %s, %s)",
        [
            (a.step_id, a.number, a.result, a.worker, a.started_at, a.ended_at, to_json(a.error), a.log)
            for a in machine.attempts
        ],
    )


def _save_run(machine: Machine, run_id: int, last_event: int) -> None:
    run = machine.run
    ended = datetime.now(UTC) if run.state in ENDED else None
    if machine.visibly_changed:
        last_event += 1
        labels = dict.fromkeys(machine.plan.nodes[number].label for number in sorted(machine.visibly_changed))
        event = {
            "number": last_event,
            "at": time.time(),
            "run": run_view(run, ended),
            "blocks": {label: view_of(machine.plan, machine.steps, label) for label in labels},
        }
        query("INSERT INTO runs_event (run_id, number, data) VALUES (%s, %s, %s)", run_id, last_event, to_json(event))
    query(
        "UPDATE runs_run SET state = %s, counts = %s, ready_since = %s, last_event = %s, ended_at = %s WHERE id = %s",
        str(run.state),
        to_json({str(state): count for state, count in run.counts.items() if count}),
        run.ready_since,
        last_event,
        connection.ops.adapt_datetimefield_value(ended),
        run_id,
    )
