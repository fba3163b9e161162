"""Several machines, each with a home of its own, on one PostgreSQL and one Redis."""

import json
import subprocess
import sys
from contextlib import ExitStack, suppress

import httpx
import psutil
import pytest

from tests import servers
from tests.installation import Installation, wait_until
from tests.lab import code
from tests.runs.live.test_sockets import SESSION, open_socket, receive

SLOW = "import time\ntime.sleep(0.1)\nreturn sum(value for value in input.values() if isinstance(value, int)) + 1"
SWITCH = "from workflows.plugins.switches import share_switch; share_switch('shell', on=True)"
HOLD = """
from crowdhub.startup import open_home
open_home()
from django.db import transaction
from runs.models import Queue
from runs.sql import ConnectionLost
try:
    with transaction.atomic():
        Queue.objects.create(name={name!r})
        print("holding", flush=True)
        input()
except ConnectionLost:
    Queue.objects.create(name={name!r} + " again")
"""


def chain(length):
    return {f"n{n}": code(SLOW, *[f"n{n - 1}"][:n], cache=False) for n in range(length)}


def events_until_the_end(socket):
    events = []
    while not events or events[-1]["run"]["state"] != "finished":
        events += receive(socket)
    return events


def test_machines_carry_on_when_either_server_restarts_and_sockets_get_each_event_once(cluster, postgres, redis):
    other = cluster.another_machine("other")
    cluster.serve("--workers", 1, "--web-processes", 2)
    other.serve("--workers", 1)
    cluster.sql("INSERT INTO runs_queue VALUES ('default', 0)")
    run = other.detach(chain(30))
    session = cluster.python(SESSION.format(name="member", project="Study"))

    def after_more_steps():
        finished = "SELECT COUNT(*) FROM runs_step WHERE state = 'finished'"
        [(before,)] = cluster.sql(finished)
        wait_until(lambda: cluster.sql(finished)[0][0] >= min(before + 2, 30))

    with ExitStack() as stack:
        machines = [cluster, cluster, cluster, other]
        sockets = [stack.enter_context(open_socket(each, f"/ws/runs/{run}/?after=0", session)) for each in machines]
        redis.stop(crash=True)
        cluster.sql("DELETE FROM runs_queue")
        for fault in redis.start, redis.flush, lambda: postgres.restart(crash=True), postgres.restart, redis.restart:
            after_more_steps()
            fault()
        for socket in sockets:
            events = events_until_the_end(socket)
            assert [event["number"] for event in events] == list(range(1, len(events) + 1))

    assert cluster.report("status", run)["outputs"] == {"n29": 30}
    assert cluster.sql("SELECT COUNT(*) FROM runs_attempt WHERE result = 'finished'") == [(30,)]
    assert [httpx.get(f"{each.url}/healthz", trust_env=False).status_code for each in (cluster, other)] == [200, 200]
    assert cluster.sql("SELECT COUNT(*) FROM django_q_ormq") == [(0,)]


def test_one_machines_changes_reach_the_others_once(cluster, redis):
    other = cluster.another_machine("other")
    cluster.serve("--workers", 1)
    other.serve("--workers", 1)
    cluster.sql("INSERT INTO runs_queue VALUES ('default', 0)")
    run = cluster.detach(chain(1))
    session = cluster.python(SESSION.format(name="member", project="Study"))

    with open_socket(cluster, "/ws/runs/", session) as here, open_socket(other, "/ws/runs/", session) as there:
        assert receive(here) == receive(there) == []
        cluster.command("cancel", run)
        cluster.python(SWITCH)
        wait_until((other.home / "switches" / "shell.on").exists)
        for socket in here, there:
            assert [summary["state"] for summary in receive(socket)] == ["cancelled"]
            with pytest.raises(TimeoutError):
                while True:
                    assert json.loads(socket.recv(timeout=0.3)) == []
    assert redis.client().info("commandstats")["cmdstat_publish"]["calls"] >= 2


def test_without_redis_another_machine_takes_over_from_a_frozen_one(cluster):
    cluster.env["REDIS_URL"] = ""
    other = cluster.another_machine("other")
    cluster.serve("--workers", 1)
    other.serve("--workers", 1)
    run = cluster.detach(chain(20))
    running = "SELECT pid FROM runs_step JOIN runs_cluster c ON worker LIKE c.id || ':%' WHERE state = 'running'"
    [(pid,)] = wait_until(lambda: cluster.sql(running), interval=0.01)
    [server] = [each.server for each in (cluster, other) if each.server.pid == pid]
    frozen = [server, *server.children(recursive=True)]

    for process in frozen:
        with suppress(psutil.NoSuchProcess):
            process.suspend()
    wait_until(lambda: cluster.sql("SELECT state FROM runs_run") == [("finished",)])
    for process in frozen:
        with suppress(psutil.NoSuchProcess):
            process.resume()
    wait_until(lambda: cluster.sql("SELECT 1 FROM runs_cluster WHERE seen_at > (SELECT ended_at FROM runs_run)")[1:])

    assert cluster.report("status", run)["outputs"] == {"n19": 20}
    assert cluster.sql("SELECT COUNT(*) FROM runs_attempt WHERE result = 'finished'") == [(20,)]


def test_a_paused_writer_loses_the_lock_and_a_busy_one_keeps_it(cluster, postgres):
    elsewhere = cluster.another_machine("elsewhere")
    elsewhere.env["DATABASE_URL"] = servers.create_database(postgres.url)

    def hold(installation, name):
        command = [sys.executable, "-c", HOLD.format(name=name)]
        options = {"env": installation.env, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        holder = stack.enter_context(psutil.Popen(command, **options))
        stack.callback(installation.kill_one, holder)
        assert holder.stdout.readline() == "holding\n"
        return holder

    with ExitStack() as stack:
        busy, paused = hold(elsewhere, "busy"), hold(cluster, "paused")
        paused.suspend()
        cluster.python("from runs.models import Queue; Queue.objects.create(name='next')")
        paused.resume()
        for holder in paused, busy:  # which has by now been idle for longer than the other was paused
            holder.communicate("\n", timeout=60)

    assert cluster.sql("SELECT name FROM runs_queue ORDER BY name") == [("next",), ("paused again",)]
    assert elsewhere.sql("SELECT name FROM runs_queue") == [("busy",)]


def test_machines_that_start_together_migrate_once_and_must_share_a_key(tmp_path, postgres):
    machines = [Installation(tmp_path / name, postgres.url, "") for name in "ab"]
    for machine in machines:
        machine.env["CROWDHUB_SECRET_KEY"] = "k" * 50
    starts = [machine.spawn("status", 1, stderr=subprocess.PIPE) for machine in machines]

    assert ["no run" in start.communicate(timeout=150)[1] for start in starts] == [True, True]
    assert machines[0].sql("SELECT 1 FROM django_migrations GROUP BY app, name HAVING COUNT(*) > 1") == []

    del machines[1].env["CROWDHUB_SECRET_KEY"]
    assert "secret key is not the one" in machines[1].command("status", 1).stderr
    assert machines[1].command("adopt-key").returncode == 0
    assert ("Adopted another secret key",) in machines[1].sql("SELECT what FROM workflows_auditentry")
    assert "secret key is not the one" in machines[0].command("status", 1).stderr


@pytest.mark.parametrize(
    ("variable", "url", "message"),
    [
        ("DATABASE_URL", "mysql://me:hunter2@127.0.0.1/db", "DATABASE_URL must have the form"),
        ("DATABASE_URL", "postgresql://me:hunter2/x@127.0.0.1/db", "percent-encoded"),
        ("DATABASE_URL", "postgresql://me:hunter2@127.0.0.1:{port}/db", "Check the database that DATABASE_URL names"),
        ("REDIS_URL", "127.0.0.1:{port}", "REDIS_URL must have the form"),
    ],
)
def test_a_wrong_address_is_refused_without_its_password(tmp_path, variable, url, message):
    installation = Installation(tmp_path, "", "")
    installation.env[variable] = url.format(port=installation.port)  # where nothing listens

    done = installation.command("status", 1)

    assert (done.returncode, message in done.stderr, "hunter2" in done.stderr) == (2, True, False), done.stderr


def test_a_database_that_cannot_hold_every_character_is_refused(tmp_path, postgres):
    with servers.connect(postgres.url) as server:
        server.execute("CREATE DATABASE latin ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")

    done = Installation(tmp_path, postgres.url.removesuffix("postgres") + "latin", "").command("status", 1)

    assert "must be in UTF-8" in done.stderr
