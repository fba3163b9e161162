"""SIGTERM and Ctrl-C, sent to real servers in the middle of their work."""

import signal
import socket
import threading
from urllib.parse import urlencode

import httpx

from tests.installation import wait_until
from tests.lab import code, crowd_task, texts
from tests.participants import Browser
from tests.runs.crowd.model.jobs import model_task
from tests.runs.crowd.model.stand_in import ModelServer, completion, connect

SHELL_ON = "from workflows.plugins.switches import set_switch; set_switch('shell', on=True)"


def until_there_is(file, **params):
    arguments = ["-c", f"until [ -e {file} ]; do sleep 0.05; done"]
    return {"type": "shell", "params": {"program": "sh", "arguments": arguments, **params}}


def steps(site):
    return {label: tuple(rest) for label, *rest in site.sql("SELECT label, state, failures, losses FROM runs_step")}


def half_an_answer(site):
    """Gives the open connection, and the bytes that are still to send."""
    wait_until(lambda: site.sql("SELECT 1 FROM crowd_order WHERE is_open"))
    [(link,)] = site.sql("SELECT '/tasks/' || token || '/' FROM crowd_study")
    browser = Browser(site.port, link).get()
    assert browser.post(browser.form()).form()["action"] == "answers"
    body = urlencode(browser.form())
    head = (
        f"POST {link} HTTP/1.1\r\nHost: localhost\r\nCookie: {browser._cookie}\r\nX-Requested-With: fetch\r\n"
        f"Content-Type: application/x-www-form-urlencoded\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    line = socket.create_connection(("127.0.0.1", site.port), timeout=60)
    line.sendall((head + body[:5]).encode())
    return line, body[5:].encode()


def test_a_stop_finishes_steps_paid_requests_and_answers_and_begins_nothing(installation):
    site, gate, may_reply = installation, installation.folder / "gate", threading.Event()
    site.python(SHELL_ON)
    with ModelServer() as model:
        model.answer = lambda request: (may_reply.wait(100), completion({"label": "yes"}))[1]
        connect(site, model.url)
        site.serve("--workers", 3, "--stop-seconds", 100)
        items = site.write("items.json", texts(10))
        site.detach({"people": crowd_task()}, "--items", items, name="People")
        line, rest = half_an_answer(site)
        site.detach(
            {"slow": until_there_is(gate), "next": code("return 1", "slow")} | model_task(concurrency=4),
            *("--items", items),
        )
        wait_until(lambda: model.in_flight == 4 and steps(site)["slow"][0] == "running")
        family = site.server.children(recursive=True)

        site.server.terminate()

        wait_until(lambda: httpx.get(f"{site.url}/healthz", trust_env=False).text == "stopping")
        assert not site.is_ready()
        wait_until(lambda: site.sql("SELECT queues FROM runs_cluster") == [("[]",)])
        may_reply.set()
        gate.touch()
        wait_until(site._port_is_free)
        with line:
            line.sendall(rest)
            assert line.recv(12) == b"HTTP/1.1 200"
        assert site.server.wait(60) == 0

    assert (steps(site)["slow"], steps(site)["next"]) == (("finished", 0, 0), ("ready", 0, 0))
    assert len(model.requests) == 4
    assert site.sql("SELECT COUNT(*) FROM crowd_answer") == [(4 + 2,)]
    assert site.sql("SELECT result FROM runs_attempt WHERE result <> 'finished'") == []
    assert site.sql("SELECT * FROM runs_cluster") == []
    assert "Traceback" not in site.log
    assert "cut short" not in site.log
    wait_until(lambda: site.have_ended(family))


def test_what_outlasts_the_time_or_a_second_signal_is_given_back_without_blame(installation):
    site, gate = installation, installation.folder / "gate"
    site.python(SHELL_ON)
    site.serve("--workers", 2, "--stop-seconds", 1)
    run = site.detach({"safe": until_there_is(gate, safe_to_repeat=True), "once": until_there_is(gate)})
    wait_until(lambda: {state for state, *_ in steps(site).values()} == {"running"})

    site.server.terminate()

    assert site.server.wait(60) == 0
    assert steps(site) == {"safe": ("ready", 0, 0), "once": ("failed", 0, 0)}
    assert "cut short" in site.log

    with (site.folder / "worker.log").open("w") as log:
        worker = site.spawn("worker", "--workers", 1, "--stop-seconds", 3600, stdout=log, stderr=log)
    wait_until(lambda: steps(site)["safe"][0] == "running")
    worker.send_signal(signal.SIGINT)
    wait_until(lambda: "Stopping" in (site.folder / "worker.log").read_text())
    assert steps(site)["safe"][0] == "running"

    worker.send_signal(signal.SIGINT)

    assert worker.wait(60) == 0
    assert steps(site)["safe"] == ("ready", 0, 0)
    gate.touch()
    assert site.report("skip", run, "once", "--wait")["blocks"]["safe"]["state"] == "finished"
