"""One project's work, however much of it, leaves room for participants and for other projects."""

import pytest
from django.db import connection

from runs import services
from runs.crowd import control
from runs.crowd.jobs import wanted
from runs.crowd.models import Answer, Order, Unit
from runs.crowd.recruiting import tending
from runs.engine import queues, relief, store
from runs.flow import subworkflow
from runs.models import Run
from runs.quoting import quote_run
from tests.lab import code, crowd_task, texts
from tests.runs.crowd.people import Person, publish
from tests.servers import wait_until
from workflows.errors import Refusal
from workflows.models import Project
from workflows.versions import latest_version, spec_of


def occupy_a_worker(run):
    with store.changing(run.pk) as (machine, steps):
        machine.claim(steps.ready(machine.plan, "default", 1)[0], "0:1")


def in_another_project(lab, blocks):
    lab.project = Project.objects.create(name="Other")
    return lab.start(blocks)


def test_a_freed_worker_goes_to_the_project_with_the_fewest_steps_running(lab):
    first, second = (lab.start({"a": code("return 1"), "b": code("return 2")}) for _ in range(2))
    small = in_another_project(lab, {"a": code("return 1")})
    assert queues.next_turn().run_id == first.pk
    occupy_a_worker(first)
    assert second.ready_since < small.ready_since
    assert queues.next_turn().run_id == small.pk


def test_the_spare_worker_serves_only_a_project_that_others_have_left_out(lab, monkeypatch):
    greedy = lab.start({f"b{number}": code("return 1", priority=9) for number in range(3)})
    small = in_another_project(lab, {"a": code("return 1"), "b": code("return 2", "a")})
    monkeypatch.setattr(relief, "PATIENCE_SECONDS", 0)
    assert not relief.is_needed()
    occupy_a_worker(greedy)
    assert relief.is_needed()
    relief.work()
    assert Run.objects.get(pk=small.pk).state == "finished"
    assert sorted(greedy.steps.values_list("state", flat=True)) == ["ready", "ready", "running"]
    assert not relief.is_needed()


def test_a_small_run_finishes_while_endless_lambdas_hold_every_worker(installation):
    def run_states():
        return [state for (state,) in installation.sql("SELECT state FROM runs_run ORDER BY id")]

    installation.serve("--workers", "2")
    installation.detach({f"b{number}": code("while True: pass", timeout=3600) for number in range(4)}, name="Endless")
    wait_until(lambda: installation.sql("SELECT COUNT(*) FROM runs_step WHERE state = 'running'") == [(2,)])
    installation.detach({"slow": code("import time; time.sleep(3600)", timeout=3600)}, name="On a spare")
    wait_until(lambda: installation.sql("SELECT COUNT(*) FROM runs_step WHERE state = 'running'") == [(3,)])
    installation.detach({"a": code("return 1"), "b": code("return 2", "a")}, name="Small")
    wait_until(lambda: run_states() == ["running", "running", "finished"])
    steps = installation.sql("SELECT state FROM runs_step WHERE label LIKE 'b_' ORDER BY state")
    assert steps == [("ready",), ("ready",), ("running",), ("running",)]
    assert "Traceback" not in installation.log


@pytest.fixture
def slices(monkeypatch):
    monkeypatch.setattr(wanted, "UNITS_PER_SLICE", 3)


def open_places():
    return sum(unit.wanted - unit.taken for unit in Unit.objects.all())


def test_answers_come_in_while_a_large_job_is_still_opening(lab, slices, monkeypatch):
    go_on, open_then = wanted._continue, []

    def after_a_visit(order):
        assert not connection.in_atomic_block
        open_then.append(Unit.objects.filter(wanted__gt=0).count())
        Person().start().send()
        go_on(order)

    monkeypatch.setattr(wanted, "_continue", after_a_visit)
    publish(lab, items=10, votes=3, per_page=1)
    assert open_then == [3, 6, 9]
    assert Order.objects.get().collected == Answer.objects.count() == 3
    assert set(Unit.objects.values_list("wanted", flat=True)) == {3}


def test_the_errand_finishes_extending_and_closing_a_large_job(lab, slices):
    run = publish(lab, items=10, votes=1)
    control.extend(Order.objects.get(), votes=2)
    assert (open_places(), tending.has_work()) == (13, True)
    tending.work()
    assert (open_places(), tending.has_work()) == (20, False)
    services.cancel_run(run)
    assert Person().form() == {}
    tending.work()
    assert open_places() == 0


@pytest.mark.parametrize("cancels_first", [True, False])
def test_nobody_is_handed_a_place_that_only_a_closed_order_wanted(lab, slices, cancels_first):
    large = publish(lab, items=10, votes=2)
    if cancels_first:
        services.cancel_run(large)
    publish(lab, items=2, votes=1)
    if not cancels_first:
        services.cancel_run(large)
    assert open_places() == 2


def nest(lab, innermost):
    lab.save(innermost, "Level 0")
    for level in 1, 2:
        inner = {"type": "workflow", "params": {"workflow": f"Level {level - 1}"}}
        blocks = {"a": inner, "b": inner, "c": inner, "all": code("return []", "a", "b", "c")}
        workflow = lab.save(blocks, f"Level {level}")
    return workflow, blocks


@pytest.mark.parametrize(("limit", "words"), [("MAX_RUNS", "5 sub-workflow runs"), ("MAX_STEPS", "5 steps")])
def test_sub_workflows_cannot_multiply_without_end(lab, monkeypatch, limit, words):
    monkeypatch.setattr(subworkflow, limit, 5)
    _, blocks = nest(lab, {"a": code("return []")})
    report = lab.run(blocks, name="Level 2", items=texts(1))
    assert report["state"] == "failed"
    assert words in str(report["blocks"])
    assert Run.objects.count() <= 6


def test_nor_can_the_pricing_of_them(lab, monkeypatch):
    workflow, _ = nest(lab, {"ask": crowd_task()})
    asked = workflow, spec_of(latest_version(workflow)), services.RunOptions()
    monkeypatch.setattr(subworkflow, "MAX_QUOTED", 12)
    quote_run(*asked)
    monkeypatch.setattr(subworkflow, "MAX_QUOTED", 11)
    with pytest.raises(Refusal, match="Over 11 sub-workflows"):
        quote_run(*asked)
