import json
import re
import shlex
import subprocess

from tests.installation import wait_until
from tests.lab import code


def write(installation, name, blocks):
    return installation.write(f"nightly/{name}.yaml", {"name": name, "blocks": blocks})


def test_a_folder_is_registered_once_for_each_date_and_runs_with_no_server(installation):
    write(installation, "process", {"all": code('return input["data"]', requires="data", queue="slow")})
    folder = write(installation, "import", {"load": code('return "{{ date }}"', produces="data")}).parent

    first = installation.report("register", folder, "--date", "2027-02-28,2027-03-01")["runs"]
    second = installation.report("register", folder, "--date", "2027-02-28,2027-03-02")["runs"]

    assert [run["outputs"] for run in first if run["workflow"] == "process"] == [
        {"all": {"import.load": "2027-02-28"}},
        {"all": {"import.load": "2027-03-01"}},
    ]
    assert [run["new"] for run in second] == [False] * 4 + [True] * 2
    assert installation.sql("SELECT name FROM workflows_project") == [("nightly",)]


def test_a_run_that_read_a_replaced_product_is_named_with_the_command_that_renews_it(installation):
    def register(value):
        write(installation, "import", {"load": code(f"return {value}", produces="data")})
        return installation.command("register", folder, "--date", "2027-03-01").stderr

    write(installation, "unrelated", {"alone": code("return 0")})
    folder = write(installation, "process", {"the sum": code('return input["data"]', requires="data")}).parent
    assert "earlier" not in register(1)

    [command] = re.findall(r"read the earlier “data”. `crowdhub (.*)`", register(2))

    assert installation.report(*shlex.split(command), "--wait")["outputs"] == {"the sum": {"import.load": 2}}
    assert "earlier" not in register(2)


def test_validate_names_the_faulty_file_of_a_folder(installation):
    write(installation, "a", {"fine": code("return 1")})
    folder = write(installation, "b", {"lost": code("return 1", "nowhere")}).parent
    done = installation.command("validate", folder)
    assert (done.returncode, "a.yaml is valid" in done.stdout, "b.yaml" in done.stderr) == (2, True, True)


def test_one_bad_file_or_date_saves_none_of_the_others(installation):
    folder = write(installation, "good", {"a": code("return 1", produces="x", requires="y")}).parent
    write(installation, "other", {"a": code("return 1", produces="y", requires="x")})
    refusals = {"make a cycle": "2027-03-01", "is not a date": "01/03/2027", "Swap them": "2027-03-02,2027-03-01"}

    for message, dates in refusals.items():
        done = installation.command("register", folder, "--date", dates)
        assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert "which no block" in installation.command("run", folder / "good.yaml").stderr
    assert installation.sql("SELECT COUNT(*) FROM workflows_project") == [(0,)]


def test_a_run_is_mended_from_the_command_line(installation):
    file = write(
        installation, "study", {"a": code("return 1"), "b": code("return 1 / 0", "a"), "c": code("return 3", "b")}
    )
    assert json.loads(installation.command("plan", file, "--json").stdout)["levels"] == [["a"], ["b"], ["c"]]
    run = installation.report("run", file)["run"]

    assert installation.report("retry", run, "--wait")["blocks"]["b"]["attempts"] == 2
    assert installation.report("skip", run, "b")["blocks"]["b"]["state"] == "skipped"
    assert installation.report("suspend", run)["state"] == "suspended"
    assert installation.report("resume", run, "--wait")["outputs"] == {"c": 3}
    rerun = installation.report("rerun", run, "c", "--wait")
    assert [(block["state"], block["cached"]) for block in rerun["blocks"].values()] == [
        ("finished", True),
        ("skipped", False),
        ("finished", False),
    ]


def test_a_queues_steps_wait_for_its_worker_and_keep_to_its_limit(site):
    site.sql("INSERT INTO runs_queue VALUES ('gpu', 2)")
    slow = code("import time\ntime.sleep(0.3)\nreturn 1", "first", queue="gpu", for_each=list(range(8)))
    run = site.detach({"first": code("return 1"), "slow": slow, "last": code("return sum(input.values())", "slow")})
    wait_until(lambda: site.sql("SELECT COUNT(*) FROM runs_step WHERE state = 'ready' AND queue = 'gpu'") == [(8,)])

    site.spawn("worker", "--queue", "gpu", "--workers", 4)

    assert site.report("status", run, "--wait")["outputs"] == {"last": 8}
    spans = site.sql(
        "SELECT a.started_at, a.ended_at FROM runs_attempt a JOIN runs_step s ON s.id = step_id WHERE queue = 'gpu'"
    )
    assert max(sum(start <= moment < end for start, end in spans) for moment, _ in spans) == 2


def test_a_sub_workflow_is_saved_but_not_queued_and_a_change_to_it_queues_its_user(installation):
    def register(inner):
        write(installation, "inner", {"answer": code(f"return [{{'n': {inner}}}]")})
        runs = installation.report("register", folder, "--date", "2027-03-01")["runs"]
        return [(run["workflow"], run["new"], run["outputs"]) for run in runs]

    folder = write(installation, "outer", {"sub": {"type": "workflow", "params": {"workflow": "inner"}}}).parent
    assert "has no workflow “inner”" in installation.command("register", folder, "--date", "2027-03-01").stderr
    assert installation.sql("SELECT COUNT(*) FROM workflows_workflow") == [(0,)]

    assert register(1) == [("outer", True, {"sub": [{"n": 1}]})]
    assert register(1) == [("outer", False, {"sub": [{"n": 1}]})]
    assert register(2) == [("outer", True, {"sub": [{"n": 2}]})]


def test_no_command_waits_without_saying_why(installation):
    def register(text):
        file = write(installation, "late", {"a": code(text, start_after="09:00")})
        return installation.command("register", file, "--date", "2999-01-01")

    def first_words(*arguments):
        process = installation.spawn(*arguments, stderr=subprocess.PIPE)
        with process.stderr:
            line = process.stderr.readline()
        installation.kill(process)
        return line

    done = register("return 1")
    assert "Starts after 2999" in done.stdout and "No workers are running" in done.stderr
    assert "Run 1 of “late” for 2999-01-01 goes on beside" in register("return 2").stderr

    installation.command("suspend", 1)
    assert "crowdhub resume 1" in first_words("status", 1, "--wait")

    installation.sql("INSERT INTO runs_queue VALUES ('default', 0)")
    assert "is paused" in first_words("register", installation.folder / "nightly", "--date", "2020-01-01")
