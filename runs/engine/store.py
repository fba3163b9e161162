"""The engine's SQL: load what a transition needs, and save all that it changed in the same transaction."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from operator import attrgetter

from django.db import connection, transaction
from django.db.models import QuerySet
from django.dispatch import Signal

from runs import clock
from runs.engine.appearance import block_view, run_view
from runs.engine.calls import call_workers
from runs.engine.frozen import load_plan
from runs.engine.logbook import log_on_commit
from runs.engine.machine import Machine
from runs.engine.plan import Plan
from runs.engine.products import Supply
from runs.engine.states import ENDED, Outputs, RunState, State, StepState
from runs.models import Run, Step
from runs.outputs import load_outputs, save_headers
from runs.sql import execute_many, from_json, insert_many, query, query_in, to_json

# Sent with `run_id` and `labels` inside the transaction that fails, cancels, skips or suspends blocks with an
# outside effect.
blocks_stopped = Signal()
# Sent with `run_id` and `news`, a list of `states.News`, inside the transaction that made it.
run_news = Signal()

_COLUMNS = [field.name for field in fields(StepState)]
_SELECT_STEPS = f"SELECT {', '.join(_COLUMNS)} FROM runs_step WHERE run_id = %s"
_PLAIN = [name for name in _COLUMNS if name not in ("id", "number", "bound", "error", "progress")]
_UPDATE_STEP = (
    f"UPDATE runs_step SET {' = %s, '.join(_PLAIN)} = %s, bound = %s, error = %s, progress = %s WHERE id = %s"
)
_plain_values = attrgetter(*_PLAIN)


class RunIsGone(Exception):
    """The run was deleted."""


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

    def ready(self, plan: Plan, queue: str, limit: int) -> list[int]:
        """Up to `limit` of a queue's ready steps, most urgent first, counting changes that are not saved yet."""
        if limit <= 0:
            return []
        sql = _SELECT_STEPS + " AND state = 'ready' AND queue = %s ORDER BY priority DESC, number LIMIT %s"
        self._keep(query(sql, self.run_id, queue, limit))
        ready = [plan.nodes[number] for number, step in self.items() if step.state == State.READY]
        ranked = sorted((-node.block.priority, node.number) for node in ready if node.block.queue == queue)
        return [number for _, number in ranked[:limit]]

    def _keep(self, rows: Iterable[tuple]) -> None:
        for row in rows:
            step = StepState(*row)
            step.bound, step.error, step.progress = map(from_json, row[-3:])
            self.setdefault(step.number, step)


@contextmanager
def changing(run_id: int, *, serving: str | None = None) -> Iterator[tuple[Machine, Steps]]:
    """One transition of a run. Writers take turns, so the machine sees the latest state.

    Workers are called for the steps that become ready, except in the queue that the caller is `serving` itself.
    """
    with transaction.atomic(savepoint=False):
        sql = "SELECT workflow_id, graph_id, state, counts, ready_since, last_event FROM runs_run WHERE id = %s"
        if not (found := query(sql, run_id)):
            raise RunIsGone
        workflow_id, graph_hash, state, counts, ready_since, last_event = found[0]
        steps = Steps(run_id)
        run = RunState(state, Counter(from_json(counts)), ready_since)
        machine = Machine(load_plan(graph_hash), run, steps, clock.now())
        yield machine, steps
        if machine.at_gate:
            supply = Supply(Run.objects.get(pk=run_id))
            for number in [number for number in machine.at_gate if steps[number].gated]:
                machine.pass_gate(number, supply.resolve(machine.plan.nodes[number], workflow_id))
        if machine.changed:
            machine.conclude()
            _save_entries(machine, run_id, workflow_id)
            _save_steps(machine)
            _save_run(machine, run_id, last_event)
            log_on_commit(machine, run_id)
            _tell_others(machine, run_id, serving, had_failed=state == State.FAILED)


def look_at_gates(runs: QuerySet[Run]) -> None:
    """Products that these runs wait for may have become available."""
    gated: dict[int, list[int]] = defaultdict(list)
    for run_id, number in Step.objects.filter(gated=True, run__in=runs).values_list("run_id", "number"):
        gated[run_id].append(number)
    for run_id, numbers in gated.items():
        with changing(run_id) as (machine, steps):
            steps.load(numbers)
            machine.at_gate.update(numbers)


def create_steps(run_id: int, plan: Plan) -> None:
    """None is ready until the machine's `begin`."""
    insert_many(
        "runs_step (run_id, number, label, phase, queue, priority, pending, state)",
        [
            (run_id, n.number, n.label, n.phase, n.block.queue, n.block.priority, len(n.parents), "not_started")
            for n in plan.nodes
        ],
    )
    query("UPDATE runs_run SET counts = %s WHERE id = %s", to_json({"not_started": len(plan.nodes)}), run_id)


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


def _tell_others(machine: Machine, run_id: int, serving: str | None, *, had_failed: bool) -> None:
    nodes = machine.plan.nodes
    if labels := {nodes[number].label for number in machine.stopped if not nodes[number].pure}:
        blocks_stopped.send(None, run_id=run_id, labels=labels)
    if machine.news:
        run_news.send(None, run_id=run_id, news=machine.news)
    ready = {nodes[number].block.queue for number in machine.readied if machine.steps[number].state == State.READY}
    for queue in ready - {serving}:
        call_workers(queue)
    concerns_all = had_failed or any(news.kind in ("started", State.FAILED) for news in machine.news)
    if machine.plan.has_producers and (concerns_all or any(nodes[n].block.produces for n in machine.visibly_changed)):
        run = Run.objects.get(pk=run_id)
        # Not `same_batch`, since trials and sub-workflows wait for products too.
        others = Run.objects.filter(project_id=run.project_id, date=run.date, source=run.source).exclude(pk=run_id)
        look_at_gates(others)


def _save_entries(machine: Machine, run_id: int, workflow_id: int) -> None:
    fresh = [outcome for outcome in machine.finished.values() if outcome.reused_entry is None]
    save_headers({value.hash: value for outcome in fresh for value in outcome.outputs.values() if value}.values())
    rows = []
    for outcome in fresh:
        node = machine.plan.nodes[outcome.claim.number]
        ports = to_json([(port, value and value.hash) for port, value in outcome.outputs.items()])
        rows.append((workflow_id, run_id, node.block.id, node.label, outcome.key, ports))
    ids = insert_many("runs_cacheentry (workflow_id, run_id, block_uid, label, key, outputs)", rows, "RETURNING id")
    for outcome, (entry_id,) in zip(fresh, sorted(ids), strict=True):  # ids rise in the order of the rows
        machine.steps[outcome.claim.number].entry_id = entry_id


def _save_steps(machine: Machine) -> None:
    steps = [machine.steps[number] for number in machine.changed]
    execute_many(
        _UPDATE_STEP,
        [(*_plain_values(s), to_json(s.bound), to_json(s.error), to_json(s.progress), s.id) for s in steps],
    )
    insert_many(
        "runs_attempt (step_id, number, result, worker, started_at, ended_at, error, log)",
        [
            (a.step_id, a.number, a.result, a.worker, a.started_at, a.ended_at, to_json(a.error), a.log)
            for a in machine.attempts
        ],
    )


def _save_run(machine: Machine, run_id: int, last_event: int) -> None:
    run = machine.run
    ended = clock.moment() if run.state in ENDED else None
    if machine.visibly_changed:
        last_event += 1
        labels = dict.fromkeys(machine.plan.nodes[number].label for number in sorted(machine.visibly_changed))
        event = {
            "number": last_event,
            "at": clock.now(),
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
