import datetime as dt
import time
from threading import Event

import pytest

from runs import services
from runs.engine import calls, queues, store
from runs.models import Attempt, Queue, Step
from runs.sql import from_json
from tests.lab import code, states
from workflows.blocks import registry
from workflows.blocks.base import BlockType
from workflows.errors import Refusal

CHAIN = {"a": code("return 1"), "b": code("return 1 / 0", "a"), "c": code("return input", "b")}


def hold(run, number):
    with store.changing(run.pk) as (machine, _):
        machine.claim(number, "0:1")


def test_skipping_a_failed_block_lets_its_children_run_on_an_empty_table(lab):
    run = lab.start(CHAIN)
    lab.work()

    services.skip_block(run, "b")

    assert (lab.finish(run)["outputs"], run.state) == ({"c": {"b": []}}, "finished")
    with pytest.raises(Refusal, match="already finished"):
        services.skip_block(run, "a")


def test_a_suspended_block_holds_its_branch_until_it_is_resumed(lab):
    run = lab.start(CHAIN | {"b": code("return 2", "a"), "other": code("return 3")})
    services.suspend_run(run, "b")

    assert states(lab.finish(run)) == {"a": "finished", "b": "suspended", "c": "not_started", "other": "finished"}
    assert run.state == "suspended"
    services.resume_run(run)
    assert lab.finish(run)["outputs"] == {"c": {"b": 2}, "other": 3}


def test_retry_delays_double_and_hold_no_process(lab):
    run = lab.start({"doomed": code("return 1 / 0", retries=3, retry_delay=100)})
    pauses = []
    while lab.finish(run)["state"] == "waiting":
        step = Step.objects.get()
        pauses.append(round(step.due_at - step.ended_at))
        Step.objects.update(due_at=1)

    assert (pauses, Attempt.objects.count()) == ([100, 200, 400], 4)


def test_start_after_is_a_time_on_the_runs_date_in_the_workflows_zone(lab):
    workflow = lab.save({"late": code("return 1", start_after="9:30")}, time_zone="Europe/Rome")

    past, future = (
        lab.finish(services.start_run(workflow=workflow, options=services.RunOptions(date=dt.date(year, 7, 1))))
        for year in (2020, 2900)
    )

    assert past["state"] == "finished"
    assert future["blocks"]["late"]["reason"] == "Starts after 2900-07-01 07:30:00 UTC."


def test_higher_priorities_start_first_within_and_across_runs(lab):
    lab.start({"low": code("return 1", priority=-1)}, name="Low")
    lab.start({"middle": code("return 1"), "high": code("return 1", priority=5)})

    lab.work()

    assert list(Attempt.objects.order_by("started_at").values_list("step__label", flat=True)) == [
        "high",
        "middle",
        "low",
    ]


def test_a_step_runs_only_on_a_worker_of_its_queue(lab, monkeypatch):
    run = lab.start({"a": code("return 1"), "b": code("return 2", "a", queue="gpu"), "c": code("return 3", "b")})
    assert states(lab.finish(run)) == {"a": "finished", "b": "not_started", "c": "not_started"}

    monkeypatch.setattr(calls.post, "queues", ("gpu",))

    assert states(lab.finish(run)) == {"a": "finished", "b": "finished", "c": "not_started"}


def test_limits_hold_over_all_runs_of_a_workflow_and_of_a_queue(lab):
    workflow = lab.save({"a": code("return 1"), "b": code("return 1")}, max_running=2)
    first, second = (services.start_run(workflow=workflow, options=services.RunOptions()) for _ in range(2))
    hold(first, 0)
    assert queues.next_turn()
    hold(second, 0)
    assert not queues.next_turn()

    other = lab.start({"a": code("return 1")}, name="Other")
    assert queues.next_turn().run_id == other.pk
    Queue.objects.create(name="default", max_running=2)
    assert not queues.next_turn()


def test_a_running_steps_log_is_shown_before_it_ends(lab, monkeypatch):
    class Chatty(BlockType):
        def run(self, context):
            context.log.write("half way\n")
            while not Step.objects.filter(log="half way\n").exists():
                time.sleep(0.02)

    monkeypatch.setitem(registry.block_types(), "chatty", Chatty)
    run = lab.start({"a": {"type": "chatty", "timeout": 30}})

    assert lab.finish(run)["state"] == "finished"
    assert 9 in [from_json(event.data)["blocks"]["a"]["log_length"] for event in run.events.all()]


def test_a_block_is_prepared_when_one_two_levels_above_has_ended(lab, monkeypatch):
    prepared = {name: Event() for name in "abcd"}

    class Probe(BlockType):
        class Params(BlockType.Params):
            name: str

        def prepare(self):
            prepared[self.params.name].set()

        def run(self, context):
            return [prepared["c"].wait(30), prepared["d"].is_set()] if self.params.name == "b" else input_of(context)

    def input_of(context):
        return context.inputs[next(iter(context.inputs))].data()

    monkeypatch.setitem(registry.block_types(), "probe", Probe)
    arcs = {"a": [], "b": ["a"], "c": ["b"], "d": ["c"]}

    report = lab.run(
        {name: {"type": "probe", "after": after, "params": {"name": name}} for name, after in arcs.items()}
    )

    assert report["outputs"] == {"d": [True, False]}
