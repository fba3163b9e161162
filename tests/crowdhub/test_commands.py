import csv
import json
import signal
import subprocess

import httpx
import pytest

from tests.installation import SHARED, Installation, wait_until
from tests.lab import code, crowd_task, texts

ENTAILMENT = """
name: Entailment
blocks:
  short:
    type: lambda
    params:
      language: python
      code: return [row for row in input["default"] if len(row["text"]) < 2000]
  judge:
    type: do
    after: [short]
    params:
      platform: link
      votes_per_item: 10
      items_per_page: 5
      task:
        - {show: text, column: text}
        - {show: text, column: hypothesis}
        - {ask: choice, name: label, question: "Does the first imply the second?", options: ["0", "1"]}
  labels:
    type: aggregate
    after: [judge]
"""


def workflow(installation, blocks):
    return installation.write("study.json", {"name": "Study", "blocks": blocks})


@pytest.mark.skipif(not (SHARED / "data/rte").is_dir(), reason="the RTE data set is not beside the checkout")
def test_real_answers_give_good_labels_and_are_bought_once(installation):
    data = SHARED / "data/rte"
    arguments = "run", installation.write("rte.yaml", ENTAILMENT), "--items", data / "items.csv"

    first, second = (installation.report(*arguments, "--replay", data / "answers.csv") for _ in range(2))

    truth = {row["item"]: row["label"] for row in csv.DictReader((data / "truth.csv").read_text().splitlines())}
    assert sum(truth[row["item"]] == row["label"] for row in first["outputs"]["labels"]) >= 0.92 * 800
    assert [run["blocks"]["judge"]["answers_collected"] for run in (first, second)] == [8000, 0]
    assert second["outputs"] == first["outputs"]


def test_first_commands_may_start_together_on_a_new_home_and_share_no_state(tmp_path):
    new = Installation(tmp_path)
    file = workflow(new, {"count": code('import time\ntime.sleep(0.5)\nreturn len(input["default"])')})
    runs = [
        new.spawn("run", file, "--items", new.write(f"{size}.json", texts(size)), "--json", stdout=subprocess.PIPE)
        for size in (1, 2, 3)
    ]

    reports = [json.loads(run.communicate()[0]) for run in runs]

    assert [report["outputs"]["count"] for report in reports] == [1, 2, 3]
    assert {report["blocks"]["count"]["attempts"] for report in reports} == {1}
    assert new.report("status", reports[0]["run"]) == reports[0]


def test_a_failed_run_exits_1_and_shows_the_line(installation):
    done = installation.command("run", workflow(installation, {"[red]bad": code("return 1 / 0")}))

    assert done.returncode == 1
    assert "[red]bad" in done.stdout
    assert "line 1" in done.stdout


def test_a_refusal_exits_2_names_its_cause_and_stores_nothing(installation):
    file = workflow(installation, {"ask": crowd_task()})
    items, other = installation.write("items.csv", "text\ncat\n"), installation.write("other.csv", "words\ncat\n")
    refusals = {
        "No such file": ["validate", installation.folder / "absent.yaml"],
        "no column “text”": ["run", file, "--simulate", "--items", other],
        "absent.csv": ["run", file, "--simulate", "--items", installation.folder / "absent.csv"],
        "need a server": ["run", file, "--items", items],
        "--detach": ["run", file, "--simulate", "--items", items, "--detach"],
        "There is no run 9": ["status", 9],
    }

    for message, arguments in refusals.items():
        done = installation.command(*arguments)
        assert (done.returncode, done.stdout) == (2, "")
        assert message in done.stderr
        assert "Traceback" not in done.stderr
    assert installation.sql("SELECT COUNT(*) FROM workflows_project") == [(0,)]
    assert installation.command("validate", file, "--items", items).returncode == 0


def test_ctrl_c_cancels_a_run_that_has_no_server_and_leaves_no_process(installation):
    process = installation.spawn("run", workflow(installation, {"endless": code("while True: pass")}))
    wait_until(lambda: installation.sql("SELECT 1 FROM runs_step WHERE state = 'running'"))
    family = process.children(recursive=True)

    process.send_signal(signal.SIGINT)

    assert process.wait(60) == 1
    assert installation.sql("SELECT state FROM runs_run") == [("cancelled",)]
    wait_until(lambda: installation.have_ended(family))


@pytest.mark.parametrize("point", ["children:start", "sweeper:sweep"])
def test_ctrl_c_cancels_a_run_whose_workers_are_still_starting(installation, point):
    file = workflow(installation, {"endless": code("while True: pass", timeout=1000)})

    process = installation.spawn("run", file, signalled=(signal.SIGINT, point), stderr=subprocess.PIPE)

    process.communicate(timeout=60)  # until its children have let go of the pipe too
    assert (process.returncode, installation.sql("SELECT state FROM runs_run")) == (1, [("cancelled",)])


def test_serve_offers_set_up_runs_roots_together_and_frees_a_cancelled_worker(installation):
    installation.serve("--workers", 2)
    assert "/setup/" in installation.printed_link()
    assert "Choose another --port" in installation.command("serve", "--port", installation.port).stderr

    endless = code("while True: pass", timeout=1000)
    run = installation.detach({"a": endless, "b": endless, "after": code("return 1", "a")})
    wait_until(lambda: len(installation.sql("SELECT DISTINCT worker FROM runs_step WHERE state = 'running'")) == 2)
    assert installation.command("cancel", run).returncode == 0

    assert installation.report("run", workflow(installation, {"next": code("return 1")}))["state"] == "finished"
    assert installation.report("status", run, "--wait")["blocks"]["after"]["attempts"] == 0


def test_the_demo_signs_in_once_and_opens_on_a_crowd_at_work(installation):
    installation.serve(command="demo")
    link = installation.printed_link()

    with httpx.Client(trust_env=False, follow_redirects=True) as visitor:
        page = visitor.get(link)
    assert (page.status_code, page.url.path) == (200, "/runs/1/")
    assert httpx.get(link, trust_env=False).status_code == 410
    wait_until(lambda: installation.sql("SELECT 1 FROM crowd_answer"))
    assert installation.sql("SELECT ended_at FROM runs_run") == [(None,)]
    installation.sql("UPDATE runs_run SET pace = NULL")
    assert installation.report("status", 1, "--wait")["state"] == "finished"


def test_a_terminal_that_lacks_a_letter_does_not_fail_a_finished_run(installation):
    installation.env["PYTHONIOENCODING"] = "ascii"

    done = installation.command("run", workflow(installation, {"a": code("return 'Zoë'")}))

    assert (done.returncode, done.stderr) == (0, "")
    assert r"Zo\xeb" in done.stdout


def test_the_demo_fires_no_live_schedule(installation):
    installation.python(
        "from django.utils import timezone\nfrom runs.schedules.models import Schedule\n"
        "from tests.lab import Lab, code\n"
        "workflow = Lab().save({'one': code('return 1')})\n"
        "for source in ('live', 'simulated'):\n"
        "    Schedule.objects.create(workflow=workflow, cron='* * * * *', source=source, next_at=timezone.now())"
    )
    installation.serve(command="demo")

    fired = "SELECT DISTINCT source FROM schedules_firing JOIN schedules_schedule s ON s.id = schedule_id"
    assert wait_until(lambda: installation.sql(fired)) == [("simulated",)]


def test_one_row_is_counted_in_the_singular(installation):
    done = installation.command("run", workflow(installation, {"total": code('return [{"birds": 3}]')}))

    assert "total: 1 row\n" in done.stdout
