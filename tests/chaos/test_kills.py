"""kill -9 of real processes, in the middle of real runs."""

from contextlib import suppress

import psutil
import pytest

from tests.installation import wait_until
from tests.lab import code, crowd_task, texts

SLOWLY_ADD_ONE = "import time\ntime.sleep(0.15)\nreturn sum(input.values()) + 1"
CHAIN = {"n0": code("return 1")} | {f"n{n}": code(SLOWLY_ADD_ONE, f"n{n - 1}") for n in range(1, 20)}


def finished_steps(site):
    return site.sql("SELECT label, attempts, entry_id FROM runs_step WHERE state = 'finished'")


def start_chain(site):
    run = site.detach(CHAIN)
    wait_until(lambda: len(finished_steps(site)) >= 3)
    return run


def assert_ends_right(site, run, finished_before):
    assert len(finished_before) < len(CHAIN)
    assert site.report("status", run, "--wait")["outputs"] == {"n19": 20}
    assert set(finished_before) <= set(finished_steps(site))
    assert site.sql("SELECT COUNT(*) FROM runs_attempt WHERE result = 'finished'") == [(len(CHAIN),)]


def web_and_cluster(site):
    """The server may also have a short-lived child that sends notifications."""
    children = {}
    for child in site.server.children():
        with suppress(psutil.NoSuchProcess):
            listens = any(connection.status == psutil.CONN_LISTEN for connection in child.net_connections())
            children["cluster" if len(child.children()) > 2 else "web" if listens else "errand"] = child
    return (children["web"], children["cluster"]) if children.keys() >= {"web", "cluster"} else None


def test_a_run_ends_right_after_the_whole_server_is_killed(site):
    run = start_chain(site)

    site.kill()
    before = finished_steps(site)
    site.serve()

    assert_ends_right(site, run, before)


def test_killing_only_the_supervisor_leaves_no_orphans_and_status_finishes_the_run(site):
    run = start_chain(site)
    family = site.server.children(recursive=True)

    site.server.kill()

    wait_until(lambda: site.have_ended(family))
    assert_ends_right(site, run, finished_steps(site))


@pytest.mark.parametrize("victim", ["busy worker", "rest of the cluster", "sentinel", "web server"])
def test_a_run_goes_on_by_itself_after_one_part_is_killed(site, victim):
    web, sentinel = wait_until(lambda: web_and_cluster(site))
    run = start_chain(site)
    [(worker,)] = wait_until(lambda: site.sql("SELECT worker FROM runs_step WHERE state = 'running'"))
    busy = psutil.Process(int(worker.split(":")[1]))
    others = [process for process in sentinel.children() if process != busy]
    before = finished_steps(site)

    victims = {"busy worker": [busy], "rest of the cluster": others, "sentinel": [sentinel], "web server": [web]}
    for process in victims[victim]:
        site.kill_one(process)

    assert_ends_right(site, run, before)
    wait_until(site.is_ready)


def test_a_killed_rehearsal_ends_with_the_answers_of_an_unbroken_one(site):
    options = "--simulate", "--items", site.write("items.json", texts(1500))
    run = site.detach({"ask": crowd_task(votes=5)}, *options)
    wait_until(lambda: site.sql("SELECT 1 FROM crowd_answer LIMIT 1"), interval=0.01)

    site.kill()
    assert site.sql("SELECT COUNT(*) < 7500 FROM crowd_answer") == [(True,)]
    site.serve()

    report = site.report("status", run, "--wait")
    unbroken = site.report("status", site.detach({"ask": crowd_task(votes=5)}, *options, name="Other"), "--wait")
    assert report["blocks"]["ask"]["answers_collected"] == 7500
    assert report["outputs"] == unbroken["outputs"]
