"""A database that refuses writes for a while, and a clock that is put back."""

import itertools
import resource
import signal
import subprocess
from contextlib import contextmanager
from functools import partial

import psutil
import pytest
from django.db import connection, transaction

from runs import clock, outages
from runs.crowd.models import Answer, Page
from runs.engine import execution, setbacks, store, sweeper, tasks
from runs.engine.calls import post
from runs.engine.clusters import beat
from runs.models import Attempt, Cluster, Queue, Step
from runs.sql import StoreFull
from tests.installation import wait_until
from tests.lab import code, crowd_task, texts
from tests.runs.crowd.people import Person, publish

ROWS = "return [{'n': n} for n in range(1200)]"


@contextmanager
def refusing(numbers):
    """The writes with these numbers, from 0. Gives a list of all that were tried."""
    writes = []

    def refuse(execute, sql, *arguments):
        if sql.startswith(("INSERT", "UPDATE", "DELETE")):
            writes.append(sql)
            if len(writes) - 1 in numbers:
                raise StoreFull("No space left on device")
        return execute(sql, *arguments)

    with connection.execute_wrapper(refuse):
        yield writes


@pytest.fixture
def no_pauses(monkeypatch):
    for module in (outages, execution):
        monkeypatch.setattr(module, "PAUSE_SECONDS", 0)


def test_an_outage_at_any_write_loses_no_step_and_repeats_none(lab, no_pauses):
    blocks = {"a": code(ROWS), "b": code("return len(input['a'])", "a"), "c": code("return input['b'] + 1", "b")}
    for first in itertools.count():
        run = lab.start(blocks)
        with refusing(range(first, first + 3)) as writes:
            tasks.work()
        assert list(Attempt.objects.filter(step__run=run).values_list("result", flat=True)) == ["finished"] * 3
        assert lab.finish(run)["outputs"] == {"c": 1201}
        if len(writes) <= first:
            break
    assert first > 5


def test_an_outage_inside_a_block_uses_up_no_retry_and_waits_for_no_lease(lab, no_pauses):
    run, refused = lab.start({"ask": crowd_task()}, items=texts(2)), []

    def refuse(execute, sql, *arguments):
        if sql.startswith("INSERT") and "crowd_order" in sql and len(refused) < 4:
            refused.append(sql)
            raise StoreFull("No space left on device")
        return execute(sql, *arguments)

    with connection.execute_wrapper(refuse):
        tasks.work()
    results = Attempt.objects.order_by("pk").values_list("result", flat=True)
    assert (list(results), lab.finish(run)["state"]) == (["lost"] * 4 + ["finished"], "waiting")


def test_a_lease_that_ran_out_while_the_store_was_full_is_kept(lab, skip):
    run, cluster = lab.start({"a": code("return 1")}), Cluster(host="here", pid=1, workers=1)
    beat(cluster)
    with store.changing(run.pk) as (machine, _):
        machine.claim(0, "99:1")
    for _ in range(4):
        skip(3)
        with refusing(range(9)), pytest.raises(StoreFull):
            beat(cluster)
    beat(cluster)
    sweeper.requeue_lost_steps()
    assert Step.objects.get().state == "running"


def test_a_clock_that_jumps_ahead_between_a_beat_and_its_sweep_takes_no_lease(lab, skip, monkeypatch):
    run, cluster = lab.start({"a": code("return 1")}), Cluster(host="here", pid=1, workers=1)
    beat(cluster)
    monkeypatch.setattr(post, "cluster_id", cluster.pk)
    with store.changing(run.pk) as (machine, _):
        machine.claim(0, "99:1")
    skip(3600)

    for state in ("running", "running", "running", "running", "ready"):  # its worker stays silent
        sweeper.requeue_lost_steps()
        assert Step.objects.get().state == state
        skip(4)
        beat(cluster)


def test_a_page_that_meets_a_full_store_is_told_to_come_again_and_then_counts(lab):
    publish(lab)
    person = Person().start()
    form = person.form()
    with refusing(range(99)):
        person.send(form)
    assert (person.status, Answer.objects.count()) == (503, 0) and "disk is full" in person.html
    assert (person.send(form).status, Answer.objects.count()) == (200, 2)


def test_sqlites_own_error_counts_as_a_full_store(lab):
    if connection.vendor != "sqlite":
        pytest.skip("The chaos test covers PostgreSQL's.")
    connection.cursor().execute("PRAGMA max_page_count = 1")  # no further than it has grown
    try:
        with pytest.raises(StoreFull), transaction.atomic():
            Queue.objects.create(name="x" * 50_000_000)
    finally:
        connection.close()


def test_a_frozen_worker_is_ended_before_its_step_is_given_to_another(lab, skip):
    run = lab.start({"a": code("return 1")})
    with subprocess.Popen(["sleep", "60"]) as worker:
        try:
            with store.changing(run.pk) as (machine, _):
                machine.claim(0, f"{post.cluster_id}:{worker.pid}")
            worker.send_signal(signal.SIGSTOP)
            wait_until(lambda: psutil.Process(worker.pid).status() == psutil.STATUS_STOPPED)
            skip(11)
            assert lab.finish(run)["outputs"] == {"a": 1}
            assert worker.wait(20) == -signal.SIGKILL
        finally:
            worker.kill()


@pytest.fixture
def skip(monkeypatch):
    now, skipped = clock.now, []
    monkeypatch.setattr(clock, "now", lambda: now() + sum(skipped))
    return skipped.append


def test_waits_set_by_a_clock_that_was_a_day_ahead_last_no_longer_than_was_asked(lab, skip):
    skip(86400)
    delay = {"type": "delay", "params": {"seconds": 60}}
    lab.run({"delay": delay, "retry": code("return 1 / 0", retries=1, retry_delay=60)})
    skip(-86400)
    setbacks.ClockWatch().look()  # as in a server that starts only now

    for seconds, states in ((50, ["waiting", "waiting"]), (11, ["finished", "failed"])):
        skip(seconds)
        lab.work()
        assert list(Step.objects.order_by("label").values_list("state", flat=True)) == states


def test_a_page_that_was_open_when_the_clock_went_back_has_no_time_and_expires_when_due(lab, skip):
    publish(lab, minutes_per_page=10, quality={"min_seconds": 1, "fast_pages_allowed": 0})
    person, watch = Person().start(), setbacks.ClockWatch()
    watch.look()
    skip(-3600)
    watch.look()

    assert Page.objects.get().expires_at == pytest.approx(clock.now() + 600, abs=120)
    person.send()
    assert list(Answer.objects.values_list("seconds", "status")) == [(None, "counted")] * 2


def test_a_command_that_meets_a_full_store_says_so(sqlite_installation):
    site = sqlite_installation
    file = site.write("study.json", {"name": "Study", "blocks": {"a": code("return 1")}})
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (40_000, 40_000))
    command = site.spawn("run", file, stderr=subprocess.PIPE, preexec_fn=limit)
    said = command.communicate(timeout=150)[1]
    assert command.returncode == 2 and "disk is full" in said and "Traceback" not in said
