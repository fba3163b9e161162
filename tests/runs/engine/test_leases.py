import os
import time
from datetime import timedelta

import pytest

from runs import services
from runs.engine import clusters, store, sweeper
from runs.engine.states import Claim, Outcome
from runs.models import Attempt, Cluster
from tests.lab import code, states
from workflows.blocks import registry
from workflows.blocks.base import BlockType
from workflows.values import Value

GHOST = "0:4194305"  # above the highest process id


def claim_and_die(run, number=0):
    with store.changing(run.pk) as (machine, _):
        return machine.claim(number, GHOST)


def settle(run, *claims):
    with store.changing(run.pk) as (machine, _):
        for claim in claims:
            machine.settle(Outcome(claim, time.time(), outputs={"out": Value.of("stale")}), GHOST)


def test_a_lost_attempt_is_tried_again_without_using_a_retry(lab):
    run = lab.start({"a": code("return 1")})
    claim_and_die(run)

    assert lab.finish(run)["outputs"] == {"a": 1}
    assert list(Attempt.objects.values_list("result", flat=True)) == ["lost", "finished"]


@pytest.mark.parametrize(("slept", "state"), [(3600, "running"), (1, "ready")])
def test_a_lease_that_ran_out_while_the_whole_machine_slept_is_not_lost(lab, slept, state):
    run = lab.start({"a": code("return 1")})
    cluster = Cluster.objects.create(host="laptop", pid=os.getpid(), workers=1)
    with store.changing(run.pk) as (machine, _):
        machine.claim(0, f"{cluster.pk}:{os.getpid()}")
    run.steps.update(due_at=time.time() - 1)
    cluster.seen_at -= timedelta(seconds=slept)

    clusters.beat(cluster)
    sweeper.requeue_lost_steps()

    assert run.steps.get().state == state


def test_a_step_that_takes_its_process_down_three_times_fails(lab):
    run = lab.start({"a": code("return 1", retries=5)})
    for _ in range(3):
        claim_and_die(run)
        sweeper.sweep()

    assert "took its process down 3 times" in lab.finish(run)["blocks"]["a"]["error"]


def test_stopping_the_server_is_not_held_against_a_step(lab):
    run = lab.start({"a": code("return 1")})
    for _ in range(5):
        claim_and_die(run)
        sweeper.requeue_lost_steps(own_workers_were_stopped=True)

    assert lab.finish(run)["state"] == "finished"


def test_a_late_result_is_rejected_with_all_that_was_built_on_it(lab):
    run = lab.start({"a": code("return 1"), "b": code('return input["a"] + 1', "a")})
    stale = claim_and_die(run)
    sweeper.sweep()
    with store.changing(run.pk) as (machine, _):
        machine.settle(Outcome(machine.claim(0, GHOST), time.time(), outputs={"out": Value.of(1)}), GHOST)

    settle(run, stale, Claim(1, fence=None))

    assert lab.finish(run)["outputs"] == {"b": 2}


def test_a_result_that_comes_after_a_cancel_is_rejected(lab):
    run = lab.start({"a": code("return 1"), "b": code("return 2", "a")})
    claim = claim_and_die(run)
    services.cancel_run(run)

    settle(run, claim)

    assert states(lab.finish(run)) == {"a": "cancelled", "b": "cancelled"}


@pytest.fixture
def sleeper(monkeypatch):
    class Sleeper(BlockType):
        name = title = "sleeper"

        def run(self, context):
            time.sleep(100)

    monkeypatch.setitem(registry.block_types(), "sleeper", Sleeper)


def test_a_timeout_stops_a_block_that_is_not_sandboxed(lab, sleeper):
    report = lab.run({"slow": {"type": "sleeper", "timeout": 0.1}, "next": code("return 1")})

    assert states(report) == {"slow": "failed", "next": "finished"}
    assert "timed out after 0.1 s" in report["blocks"]["slow"]["error"]
