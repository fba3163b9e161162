import json
import subprocess
import sys
from pathlib import Path

import pytest
from django.contrib.auth.models import User
from django.urls import reverse

from runs.engine.frozen import load_plan
from runs.services import retry_run
from tests.lab import code, states
from workflows.checking import describe_block_types
from workflows.errors import Refusal
from workflows.models import Role
from workflows.plugins import catalogue
from workflows.plugins.switches import set_switch
from workflows.validation import parse_spec, validate

EXAMPLE = Path(__file__).parents[3] / "docs" / "example-plugin"
RUN = "def run(self, context): return 1"
MINE = {"it": {"type": "mine"}}


def palette():
    return {entry["name"]: entry for entry in describe_block_types()}


def refusal(blocks, **document):
    with pytest.raises(Refusal) as refused:
        validate(parse_spec({"name": "Study", "blocks": blocks, **document}))
    return str(refused.value)


def test_a_new_file_gets_palette_entry_form_and_validation_with_no_restart(install):
    assert "mine" not in palette()
    fields = "    times: int\n    script: str = Field('', json_schema_extra=CODE)"
    install("mine", f'"""Says one."""\nclass Params(Parameters):\n{fields}\n{RUN}', "from pydantic import Field")
    entry = palette()["mine"]
    assert (entry["title"], entry["category"], entry["description"]) == ("Mine", "Plug-ins", "Says one.")
    assert entry["schema"]["required"] == ["times"]
    assert "`times` is missing" in refusal(MINE)
    pasted = {"it": {"type": "mine", "params": {"times": 1, "script": "{{ params.x }}"}}}
    assert "pasted into code" in refusal(pasted, parameters={"x": "1"})


def test_an_output_is_reused_until_the_plugin_is_edited(lab, install):
    def result():
        report = lab.run({"it": {"type": "mine", "cache": True}})
        return report["outputs"]["it"], report["blocks"]["it"]["cached"]

    install("mine")
    assert [result(), result()] == [(1, False), (1, True)]
    install("mine", RUN.replace("1", "2"))
    assert result() == (2, False)


def test_a_parameter_that_is_hidden_from_dumps_still_retires_the_cache(lab, install):
    body = "class Params(Parameters):\n    key: SecretStr\ndef run(self, context): return len(self.params.key)"
    install("mine", body, "from pydantic import SecretStr")
    reports = [lab.run({"it": {"type": "mine", "cache": True, "params": {"key": key}}}) for key in ("a", "bb")]
    assert [report["outputs"]["it"] for report in reports] == [1, 2]


@pytest.mark.parametrize(
    ("before", "body", "cause"),
    [
        ("def (:", RUN, "SyntaxError: invalid syntax. See mine.py, line 3"),
        ("1 / 0", RUN, "ZeroDivisionError: division by zero. See mine.py, line 3: 1 / 0"),
        ("sys.exit(3)", RUN, "SystemExit: 3"),
        ("import not_installed_here", RUN, "No module named 'not_installed_here'. Install it"),
        ("class Other(BlockType): pass", RUN, "defines 2 subclasses"),
        ("", "pass", "no `run` method"),
        ("", f"Params = dict\n{RUN}", "`Params` must be a subclass"),
        ("", f"class Params(Parameters):\n    x: 'Unknown'\n{RUN}", "not fully defined"),
        ("", f"phases = ('a', 'b')\n{RUN}", "Remove its `phases`"),
        ("", f"default_timeout = 'soon'\n{RUN}", "default_timeout"),
        ("", f"def check(self, inputs): sys.exit()\n{RUN}", "failed in `check`. SystemExit"),
        ("", f"def check(self, inputs): return 5\n{RUN}", "`check` must return"),
        ("", f"def ports(self): raise KeyError('x')\n{RUN}", "failed in `ports`. KeyError: 'x'"),
        ("", f"def ports(self): return 'out'\n{RUN}", "`ports` must return"),
        ("", f"def __init__(self): pass\n{RUN}", "failed in `__init__`. TypeError"),
    ],
)
def test_a_broken_plugin_is_refused_with_its_cause_and_the_palette_carries_on(install, before, body, cause):
    install("mine", body, before)
    install("sound")
    assert cause in refusal(MINE)
    assert {"sound", "lambda"} <= palette().keys()
    json.dumps(palette())


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("return {}['x']", "KeyError: 'x'. See mine.py. (line 7: return {}['x'])"),
        ("sys.exit(0)", "SystemExit: 0"),
        ("return Ports(uot=1)", "port “uot” that its `ports` lacks. Did you mean “out”?"),
        ("return {1}", "cannot be stored as JSON"),
    ],
)
def test_a_fault_in_run_fails_only_its_own_block_and_keeps_what_it_printed(lab, install, statement, cause):
    install("mine", f"def run(self, context):\n    print('hello')\n    {statement}")
    run = lab.start(MINE | {"other": code("return 1")})
    report = lab.finish(run)
    assert states(report) == {"it": "failed", "other": "finished"}
    assert cause in report["blocks"]["it"]["error"]
    assert run.steps.get(label="it").past_attempts.get().log.startswith("hello\n")


def test_a_run_outlives_its_plugin_and_goes_on_when_it_is_back(lab, install, admin_client):
    path = install("mine", f"pure = False\ndefault_timeout = 9\n{RUN}")
    run = lab.start(MINE | {"next": code("return input['it'] + 1", "it")})
    nodes = load_plan(run.graph_id).nodes
    assert (nodes[0].pure, nodes[0].timeout) == (False, 9)
    path.unlink()
    load_plan.cache_clear()
    assert load_plan(run.graph_id).nodes == nodes
    assert not load_plan(run.graph_id).may_repeat(nodes[0])
    assert "no block type “mine”" in lab.finish(run)["blocks"]["it"]["error"]
    lab.project.memberships.create(user=User.objects.get(), role=Role.OWNER)
    assert admin_client.get(run.get_absolute_url()).status_code == 200
    install("mine")
    retry_run(run)
    assert lab.finish(run)["outputs"] == {"next": 2}


def test_a_rehearsal_does_not_run_a_plugin_with_outside_effects(lab, install):
    install("mine", f"pure = False\n{RUN}")
    assert lab.run(MINE, items=[{"a": 1}], simulate=True)["outputs"] == {"it": [{"a": 1}]}


def test_only_a_superuser_switches_types_and_a_started_run_obeys(lab, install, admin_client, client):
    page = reverse("admin:block-types")
    install("lambda")
    install("broken", before="1 / 0")
    run = lab.start({"it": code("return 5")})
    client.force_login(User.objects.create_user("staff", is_staff=True))
    assert {client.get(page).status_code, client.post(page, {"name": "shell", "to": "on"}).status_code} == {403}
    assert "no block type" in admin_client.post(page, {"name": "../x", "to": "off"}, follow=True).text
    listed = admin_client.post(page, {"name": "lambda", "to": "off"}, follow=True).text
    assert all(text in listed for text in ("plugins/broken.py", "ZeroDivisionError", "built-in type has the same name"))
    assert admin_client.get(reverse("admin:index")).status_code == 200
    assert not {"lambda", "shell", "broken"} & palette().keys()
    assert "“lambda” is switched off" in lab.finish(run)["blocks"]["it"]["error"]
    admin_client.post(page, {"name": "lambda", "to": "on"})
    retry_run(run)
    assert lab.finish(run)["outputs"] == {"it": 5}


def test_a_plugin_that_is_unused_or_switched_off_is_never_imported(lab, install, tmp_path):
    install("mine", before=f"open({str(tmp_path / 'imported')!r}, 'w').close()")
    lab.run({"it": code("return 1")})
    set_switch("mine", on=False)
    assert "switched off" in refusal(MINE)
    assert "mine" not in palette()
    assert not (tmp_path / "imported").exists()


def test_the_palette_does_not_wait_for_an_import_that_hangs(install, tmp_path, monkeypatch):
    monkeypatch.setattr(catalogue, "PATIENCE_SECONDS", 0.05)
    gate = tmp_path / "gate"
    install("slow", before=f"import time\nwhile not os.path.exists({str(gate)!r}): time.sleep(0.01)")
    assert "lambda" in palette() and "slow" not in palette()
    gate.touch()
    catalogue._slots["slow"].loader.join()
    assert "slow" in palette()


def test_the_look_ahead_imports_a_plugin_before_its_parent_has_ended(lab, install, tmp_path):
    noted = str(tmp_path / "imported by")
    install("waiter", f"def run(self, context):\n    while not os.path.exists({noted!r}): pass")
    install("first", f"pure = False\n{RUN}")
    install("mine")
    run = lab.start(
        {"a": {"type": "first"}, "b": {"type": "waiter", "after": "a", "timeout": 20}, "c": MINE["it"] | {"after": "b"}}
    )
    install("mine", before=f"open({noted!r}, 'w').close()")  # new to this process, as it would be to a worker
    assert lab.finish(run)["outputs"] == {"c": 1}


def test_an_upgraded_package_asks_for_a_restart_rather_than_run_old_code(tmp_path, monkeypatch):
    site = tmp_path / "site"
    (info := site / "upgraded-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: upgraded\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[crowdhub.blocks]\nmine = upgraded_plugin:Mine\n")
    source = f"from crowdhub.plugins import BlockType\nclass Mine(BlockType):\n    {RUN}\n"
    (site / "upgraded_plugin.py").write_text(source)
    monkeypatch.syspath_prepend(site)
    assert "mine" in palette()
    (site / "upgraded_plugin.py").write_text(source + "# mended\n")
    assert "(upgraded 1.0) cannot be loaded. Its package has changed since it was loaded. Restart" in refusal(MINE)


def test_the_example_runs_from_its_wheel_and_no_print_spoils_the_report(installation, install, tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check", "--no-cache-dir"]
    offline = ["--no-index", "--no-deps"]
    subprocess.run([*pip, "wheel", *offline, "--no-build-isolation", "-w", tmp_path, EXAMPLE], check=True)
    subprocess.run([*pip, "install", *offline, "--target", tmp_path / "site", *tmp_path.glob("*.whl")], check=True)
    installation.env["PYTHONPATH"] = str(tmp_path / "site")
    noise = "print('noise'); os.write(1, b'noise'); sys.__stdout__.write('noise')"
    install("noisy", f"def run(self, context):\n    {noise}\n    return list(context.rows())", noise)
    texts = ["The app is easy to use", "Too slow for my old phone", "the APP is easy to use, really", "ok", "ok"]
    blocks = {
        "compare": {"type": "near_duplicates", "params": {"column": "text"}},
        "copies": {"type": "noisy", "after": "compare.repeats"},
    }
    file = installation.write("flow.json", {"name": "Copies", "blocks": blocks})
    items = installation.write("items.json", [{"text": text} for text in texts])
    report = installation.report("run", file, "--items", items)
    assert report["outputs"] == {"copies": [{"text": texts[2], "similar_to": texts[0], "similarity": 0.8}]}
