from django.db import connection
from django.test.utils import CaptureQueriesContext

from runs.engine import queues, store
from runs.models import Cluster
from runs.services import RunOptions, start_run
from tests.lab import code
from tests.runs.web.test_runs_api import JSON


def claim(run, label, worker):
    with store.changing(run.pk) as (machine, _):
        machine.claim(machine.plan.last_step(label).number, worker)


def codes(client, run):
    return {step["label"]: step["code"] for step in client.get("/api/ready-steps/", {"run": run.pk}).json()["results"]}


def limit(client, most):
    return client.post("/api/queues/", {"name": "default", "max_running": most}, content_type=JSON).status_code


def test_each_ready_step_says_why_it_is_not_running(lab, editor, admin_client):
    blocks = {"a": code("return 1"), "b": code("return 1"), "gpu": code("return 1", queue="gpu", priority=9)}
    run = lab.start(blocks)
    cluster = Cluster.objects.create(host="elsewhere", pid=1, workers=1, queues=["default"], only_runs=[run.pk + 1])
    assert set(codes(editor, run).values()) == {"no_worker"}

    Cluster.objects.update(only_runs=None)
    assert codes(editor, run) == {"gpu": "no_worker", "a": "starting", "b": "starting"}
    assert (limit(editor, 0), limit(admin_client, -1), limit(admin_client, 0)) == (403, 400, 200)
    assert (codes(editor, run)["a"], queues.next_turn()) == ("paused", None)
    limit(admin_client, 1)
    claim(run, "a", f"{cluster.pk}:7")
    assert (codes(editor, run)["b"], queues.next_turn()) == ("queue_limit", None)
    limit(admin_client, None)
    assert codes(editor, run)["b"] == "busy"

    workflow = lab.save({name: code("return 1", priority=5) for name in "cd"}, "Urgent", max_running=1)
    urgent = start_run(workflow=workflow, options=RunOptions())
    assert (codes(editor, run)["b"], queues.next_turn().run_id) == ("priority", urgent.pk)
    claim(urgent, "c", f"{cluster.pk}:8")
    assert (codes(editor, urgent), codes(editor, run)["b"]) == ({"d": "max_running"}, "busy")
    assert queues.next_turn().run_id == run.pk


def test_an_outsider_sees_that_workers_are_busy_and_no_names(lab, member, editor):
    run = lab.start({"secret a": code("return 1"), "secret b": code("return 1", queue="secret queue")}, name="secret")
    cluster = Cluster.objects.create(host="elsewhere", pid=1, workers=2, queues=["default"])
    claim(run, "secret a", f"{cluster.pk}:7")
    outsider = member("otto")

    for url in ("/workers/", "/workers/tables/", "/api/clusters/", "/api/queues/", "/api/ready-steps/"):
        assert ["secret" in client.get(url).text for client in (editor, outsider)] == [True, False], url
    workers = outsider.get("/api/clusters/").json()["results"][0]["workers"]
    assert [worker["busy"] for worker in workers] == [True, False]


def test_the_pages_queries_do_not_grow_with_its_steps(lab, editor):
    def queries(runs):
        for number in range(runs):
            run = lab.start({"a": code("return 1"), "b": code("return 1")}, name=f"Study {number}")
            claim(run, "a", f"1:{run.pk}")
        with CaptureQueriesContext(connection) as captured:
            assert "No worker serves" in editor.get("/workers/").text
        return len(captured)

    assert queries(1) == queries(5)
