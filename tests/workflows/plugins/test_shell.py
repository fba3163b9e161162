import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from django.contrib.auth.models import User

from runs.engine import store
from runs.reruns import rerun_from
from runs.services import RunOptions, cancel_run, prepare_run, register_runs, retry_run, start_run, start_trial
from tests.installation import wait_until
from tests.lab import code
from tests.workflows.blocks.harness import build, run
from workflows.blocks.base import Context
from workflows.errors import BlockError, Refusal
from workflows.models import Role
from workflows.plugins.switches import set_switch
from workflows.sandbox import command
from workflows.validation import parse_spec, validate
from workflows.versions import save_version

X = "{{ params.x }}"
FAMILY = ["-c", 'sleep 60 & echo "$$ $!" > "$0.part"; mv "$0.part" "$0"; echo begun >&2; wait']


@pytest.fixture(autouse=True)
def _switched_on(home):
    home.mkdir(exist_ok=True)
    set_switch("shell", on=True)


def shell(program, *arguments, **params):
    return {"type": "shell", "params": {"program": program, "arguments": list(arguments), **params}}


def spec(blocks, x="a"):
    return parse_spec({"name": "Study", "parameters": {"x": x}, "blocks": blocks})


def family(pids):
    wait_until(pids.exists)
    return [psutil.Process(int(pid)) for pid in pids.read_text().split()]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("output", "printed", "expected"),
    [
        ("text", "é\r\n", "é\r\n"),
        ("lines", "a\r\n\nb", [{"line": "a"}, {"line": ""}, {"line": "b"}]),
        ("json", '{"a": [1]}', {"a": [1]}),
        ("csv", "id,n\n007,1\n", [{"id": "007", "n": 1}]),
        ("csv", "id,n\n", []),
        ("csv", "", []),
    ],
)
def test_what_a_command_prints_is_its_output(output, printed, expected):
    assert run("shell", program="printf", arguments=["%s", printed], output=output) == expected


def test_inputs_of_any_size_arrive_as_json_and_need_not_be_read():
    rows = [{"n": n} for n in range(50_000)]
    assert run("shell", rows, program="cat", output="json") == {"p0": rows}
    assert run("shell", rows, program="true") == ""


def test_a_value_stays_one_argument(lab):
    value = "a b; $(echo c) * `d` '"
    workflow = lab.save({"it": shell("sh", "-c", 'printf "[%s]" "$@"', "sh", X)}, parameters={"x": value})
    assert lab.finish(start_run(workflow=workflow, options=RunOptions()))["outputs"] == {"it": f"[{value}]"}


def test_the_environment_holds_nothing_of_ours():
    lines = run("shell", program="env", env={"MINE": 1}, output="lines")
    assert {row["line"].partition("=")[0] for row in lines} - {"HOME"} == {"PATH", "LANG", "MINE"}


@pytest.mark.parametrize(
    ("params", "message"),
    [
        (shell("sh", "-c", "seq 5000 >&2; exit 3"), r"(?s)status 3. Its standard error ends:\n4991\n.*5000$"),
        (shell("sh", "-c", "kill -9 $$"), "signal 9"),
        (shell("no-such-program"), "cannot start. No such file or directory: “no-such-program”"),
        (shell("true", folder="/no/such/folder"), "Check `folder`"),
        (shell("echo", "hello", output="json"), "cannot be read as json"),
        (shell("printf", r"\377"), "cannot be read as text"),
        (shell("yes"), "printed over 1 MB"),
    ],
)
def test_a_failure_names_its_cause(params, message, monkeypatch):
    monkeypatch.setattr(command, "OUTPUT_BYTES", 1_000_000)
    with pytest.raises(BlockError, match=message):
        run("shell", **params["params"])


@pytest.mark.parametrize(
    "block",
    [
        shell(X),
        shell("{{ each }}") | {"for_each": ["true"]},
        {"type": "shell", "params": {"program": "echo", "arguments": "{{ each }}"}, "for_each": [["a"]]},
        shell("true", env={"A": X}),
        shell("true", folder=X),
        shell("sh", "-c", f"echo {X}"),
        shell("/bin/bash", "-eo", "pipefail", "-c", f"echo {X}"),
        shell("python3.12", "-W", "ignore", "-c", f"print('{X}')"),
        shell("python", "-m", X),
        shell("perl", "-e", "1;", "-e", X),
        shell("awk", f"/{X}/"),
        shell("conda", "run", "python", "-c", X),
        shell("sh", "-c", 'exec "$@"', "sh", "python", "-c", X),
        shell("env", X),
        shell("ssh", "host", "ls", X),
    ],
)
def test_a_reference_that_could_choose_what_runs_is_refused(block):
    with pytest.raises(Refusal, match=r"could run \{\{|cannot hold \{\{"):
        validate(spec({"it": block}))


def test_values_may_be_data_but_not_options_and_input_is_never_a_script():
    validate(spec({"it": shell("python", "train.py", "-c", X, f"--rate={X}", folder="/data/{{ date }}")}, x="-1"))
    validate(spec({"it": shell("ls", "--", X)}, x="-R"))
    for block, message in [
        (shell("ls", X), "take for an option"),
        (shell("sh"), "run its input as code"),
        (shell("python", "-", "a"), "run its input as code"),
        (shell("ls -l"), "Move its arguments"),
    ]:
        with pytest.raises(Refusal, match=message):
            validate(spec({"it": block}, x="-R"))


def test_only_an_administrator_adds_changes_restores_or_tries_a_command(lab, admin_user):
    editor, workflow = User.objects.create_user("editor"), lab.save({"first": code("return 1")})
    old, new = shell("echo", "old"), shell("echo", X)
    for block in (old, new):
        save_version(workflow=workflow, spec=spec({"it": block}), saved_by=admin_user)
    changes = [{"it": old}, {"it": new, "copy": new}, {"it": new | {"for_each": [1, 2]}}, {"it": new | {"queue": "b"}}]
    for blocks in changes:
        with pytest.raises(Refusal, match="Only an administrator"):
            save_version(workflow=workflow, spec=spec(blocks), saved_by=editor)
        with pytest.raises(Refusal, match="Only an administrator"):
            start_trial(workflow=workflow, spec=spec(blocks), options=RunOptions(simulate=True), started_by=editor)
    around = {"first": code("return 2"), "it": new | {"after": "first", "position": [1, 2]}}
    assert save_version(workflow=workflow, spec=spec(around, x="b"), saved_by=editor).number == 4


def test_an_editor_can_save_around_a_command_through_the_api_but_not_change_it(lab, client):
    workflow, editor = lab.save({"it": shell("echo", "a", 1, env={"A": "b"})}), User.objects.create_user("editor")
    lab.project.memberships.create(user=editor, role=Role.EDITOR)
    client.force_login(editor)
    url = f"/api/workflows/{workflow.pk}"

    def save(change):
        draft = client.get(f"{url}/draft/").json()
        change(draft["drawing"]["blocks"][0])
        draft = client.put(f"{url}/draft/", draft, content_type="application/json").json()
        return client.post(f"{url}/versions/", draft, content_type="application/json")

    assert save(lambda block: block.update(label="renamed")).status_code == 200
    assert "Only an administrator" in save(lambda block: block["params"].update(program="true")).text


def test_a_rehearsal_runs_nothing_and_a_live_run_is_never_cached(lab, tmp_path):
    tally = tmp_path / "tally"
    blocks = {
        "it": shell("sh", "-c", 'echo >> "$0"', str(tally), output="json", rehearsal_output="[3]") | {"cache": True}
    }
    assert lab.run(blocks, simulate=True)["outputs"] == {"it": [3]}
    assert not tally.exists()
    lab.run(blocks), lab.run(blocks)
    assert tally.read_text() == "\n\n"


@pytest.mark.parametrize("safe", [False, True])
def test_a_lost_command_runs_again_only_if_that_is_safe_or_asked_for(lab, safe):
    started = lab.start({"it": shell("echo", safe_to_repeat=safe) | {"retries": 2}})
    with store.changing(started.pk) as (machine, _):
        machine.claim(0, "gone")
        machine.lose(0, blamed=False)
    block = lab.finish(started)["blocks"]["it"]
    if not safe:
        assert "may or may not have had its effect" in block["error"]
        retry_run(started)
    assert lab.finish(started)["outputs"] == {"it": "\n"}


@pytest.mark.parametrize(("timeout", "message"), [(1, "timed out after 1 s"), (None, "was stopped")])
def test_standard_error_streams_and_a_timeout_or_cancel_ends_the_whole_group(tmp_path, timeout, message):
    block, context = build("shell", program="sh", arguments=[*FAMILY, str(tmp_path / "pids")]), Context({})
    context.timeout = timeout
    with ThreadPoolExecutor() as pool:
        result = pool.submit(block.run, context)
        members = family(tmp_path / "pids")
        wait_until(lambda: str(context.log) == "begun\n")
        if not timeout:
            block.interrupt()
        assert message in str(result.exception())
    wait_until(lambda: all(map(has_ended, members)), timeout=10)


def test_killing_the_worker_ends_the_whole_group(tmp_path):
    script = (
        "import json, sys\nfrom workflows.blocks.base import Context\nfrom workflows.blocks.shell import Shell\n"
        "Shell.build(json.loads(sys.argv[1])).run(Context({}))"
    )
    params = json.dumps(shell("sh", *FAMILY, str(tmp_path / "pids"))["params"])
    with subprocess.Popen([sys.executable, "-c", script, params], env={"TMPDIR": str(tmp_path)}) as worker:
        try:
            members = family(tmp_path / "pids")
        finally:
            worker.kill()
    wait_until(lambda: all(map(has_ended, members)), timeout=10)


def test_what_a_command_leaves_in_the_background_ends_with_it():
    pid = int(run("shell", program="sh", arguments=["-c", "sleep 600 & echo $!"]))
    wait_until(lambda: not psutil.pid_exists(pid) or has_ended(psutil.Process(pid)), timeout=10)


def test_a_command_that_an_active_run_has_yet_to_run_is_not_queued_again(lab):
    def prepared(text):
        blocks = {
            "a": code(text),
            "send": {"type": "shell", "params": {"program": "true"}, "start_after": "2900-01-01"},
        }
        return prepare_run(workflow=lab.save(blocks), options=RunOptions())

    [(active, _)] = register_runs([prepared("return 1")])
    lab.work()

    for replace in (lambda: rerun_from(run=active, label="a"), lambda: register_runs([prepared("return 2")])):
        with pytest.raises(Refusal, match="yet to finish “send”"):
            replace()
    cancel_run(active)
    assert len(rerun_from(run=active, label="a")) == 1
