"""What the rest of the code assumes of a database, on whichever the tests run on."""

import threading
import time
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.db.models import F, Sum
from django.utils import timezone

from runs.engine import clusters, store, sweeper
from runs.models import Cluster, Queue
from runs.sql import backend, execute_many, insert_many, query
from tests.lab import code
from workflows.models import Project

pytestmark = pytest.mark.django_db(transaction=True)


def together(*jobs):
    def run(job):
        try:
            job()
        finally:
            connection.close()

    threads = [threading.Thread(target=run, args=[job]) for job in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def test_no_write_comes_between_a_transactions_reading_and_its_writing():
    Queue.objects.create(name="count", max_running=0)

    def read_then_write():
        for _ in range(40):
            with transaction.atomic():
                Queue.objects.update(max_running=Queue.objects.get().max_running + 1)

    def write_alone():
        for _ in range(40):
            Queue.objects.update(max_running=F("max_running") + 1)

    def write_many():
        for _ in range(20):
            execute_many("UPDATE runs_queue SET max_running = max_running + %s", [(1,), (1,)])

    together(read_then_write, read_then_write, write_alone, write_many)

    assert Queue.objects.get().max_running == 160


def test_text_comes_back_as_it_went_in_and_sorts_by_code_point():
    names = ["a\0b", "a", "B", "É", "é", "\ufdd0\ufdd1", "%s; '\\", "x" * 1000]
    insert_many("runs_queue (name, max_running)", [(name, 2**40) for name in names[:4]])
    Queue.objects.bulk_create([Queue(name=name, max_running=1) for name in names[4:]])

    assert sorted(name for (name,) in query("SELECT name FROM runs_queue")) == sorted(names)
    assert [Queue.objects.get(name=name).name for name in names] == names
    plain = Queue.objects.filter(name__in=["a", "B", "É", "é"])
    assert list(plain.order_by("name").values_list("name", flat=True)) == ["B", "a", "É", "é"]
    assert [plain.get(name__icontains=letter).name for letter in "bé"] == ["B", "é"]
    assert Queue.objects.aggregate(all=Sum("max_running")) == {"all": 4 * 2**40 + 4}
    assert type(query("SELECT SUM(max_running) FROM runs_queue")[0][0]) is int


def test_json_keeps_its_order_its_numbers_and_every_character():
    data = [{"zebra": 1e22, "a": 1.0, "nul": "\0", "long": 2**70}]
    Project.objects.create(name="P", item_tally=data)

    assert repr(Project.objects.get().item_tally) == repr(data)


def test_another_connections_commit_is_noticed():
    while backend.wait_for_commit(0.05):
        pass

    together(lambda: Queue.objects.create(name="new"))

    assert any(backend.wait_for_commit(0.1) for _ in range(100))
    connection.close()


@pytest.mark.skipif(connection.vendor == "sqlite", reason="one machine has one clock")
def test_a_machine_whose_clock_is_ahead_takes_no_others_step(lab, monkeypatch):
    run = lab.start({"a": code("return 1")})
    other = Cluster(host="elsewhere", pid=1, workers=1)
    clusters.beat(other)
    with store.changing(run.pk) as (machine, _):
        machine.claim(0, f"{other.pk}:1")
    ahead = timezone.now() + timedelta(hours=1)
    monkeypatch.setattr(time, "time", ahead.timestamp)
    monkeypatch.setattr(timezone, "now", lambda: ahead)

    sweeper.requeue_lost_steps()

    assert (run.steps.get().state, clusters.live_clusters()) == ("running", [other])
