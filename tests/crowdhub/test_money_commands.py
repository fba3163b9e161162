"""Budgets at the terminal, with a model that charges $0.01 for each answer."""

import json
import os
import pty
import subprocess
from contextlib import suppress

import pytest

from tests.installation import wait_until
from tests.lab import texts
from tests.runs.crowd.model.jobs import model_task
from tests.runs.crowd.model.stand_in import ModelServer, connect


@pytest.fixture
def study(installation):
    with ModelServer() as server:
        connect(installation, server.url, prices="tiny 0 1000")
        file = installation.write("study.json", {"name": "Study", "blocks": model_task(max_tokens=10)})
        yield file, "--items", installation.write("items.json", texts(30))


def test_a_paid_run_needs_a_budget_waits_at_it_and_goes_on_once_it_is_raised(installation, study):
    cost = installation.report("plan", *study)["cost"]
    assert (cost["needs_budget"], cost["certainty"], cost["blocks"][0]["buys"]) == (True, "estimate", 30)
    refused = installation.command("register", *study, "--date", "2027-01-01")
    assert (refused.returncode, "--budget" in refused.stderr) == (2, True)
    assert installation.sql("SELECT * FROM workflows_project") == []

    running = installation.spawn("run", *study, "--budget", "0.20", "--json", stdout=subprocess.PIPE)
    wait_until(lambda: installation.sql("SELECT 1 FROM money_shortfall"))
    assert 0 < installation.sql("SELECT SUM(amount) FROM money_entry")[0][0] <= 20
    assert "of a budget of $1.00" in installation.command("budget", 1, "--set", "1").stdout
    report = json.loads(running.communicate(timeout=100)[0])
    assert (report["state"], report["blocks"]["ask"]["spent"]) == ("finished", {"USD": 30})
    _, *entries = installation.command("ledger", "Study").stdout.splitlines()
    assert sum(int(entry.split(",")[10]) for entry in entries) == 30


@pytest.mark.parametrize(("typed", "runs"), [("y", 1), ("", 0)])
def test_at_a_terminal_the_cost_is_confirmed_and_becomes_the_budget(installation, study, typed, runs):
    ours, theirs = pty.openpty()
    process = installation.spawn(
        "register", *study, "--date", "2027-01-01", stdin=theirs, stderr=theirs, stdout=subprocess.DEVNULL
    )
    os.close(theirs)
    said = b""
    while b"[y/N]" not in said:
        said += os.read(ours, 4096)
    os.write(ours, f"{typed}\n".encode())
    with suppress(OSError):  # which is how a terminal ends on Linux
        while os.read(ours, 4096):
            pass
    os.close(ours)
    assert process.wait() == (0 if runs else 2)
    budgets = installation.sql("SELECT budget FROM money_account WHERE scope = 'run'")
    assert [f"up to ${cents / 100:.2f}?".encode() in said for (cents,) in budgets] == [True] * runs


def test_the_runs_of_several_dates_share_one_budget(installation, study):
    said = installation.command("register", *study, "--date", "2027-01-01,2027-01-03", "--budget", "3").stderr
    assert "The 3 runs together may spend up to $3.00." in said
    assert installation.sql("SELECT budget FROM money_account WHERE scope = 'run'") == [(100,)] * 3
