import pytest

from runs import reports, services
from runs.engine import store
from runs.models import Attempt, CacheEntry, Chunk, Event
from runs.reruns import rerun_from
from runs.sql import from_json
from tests.lab import code, crowd_task, states, texts
from workflows.errors import Refusal
from workflows.items import add_items

DIAMOND = {
    "top": code('return len(input["default"])'),
    "left": code('return input["top"] + 1', "top"),
    "right": code('return input["top"] * 10', "top"),
    "bottom": code("return input", "left", "right"),
}
ROUTE = {
    "type": "route",
    "params": {
        "rules": [{"port": "big", "conditions": [{"column": "id", "operator": "greater_than", "value": 100}]}],
        "otherwise": "small",
    },
}


def test_roots_get_the_items_and_children_get_their_parents_outputs_by_label(lab):
    report = lab.run(DIAMOND | {"other": code("return input")}, items=texts(3))

    assert report["state"] == "finished"
    assert report["outputs"] == {"bottom": {"left": 4, "right": 30}, "other": {"default": texts(3)}}


def test_every_block_runs_once_and_has_a_cache_entry(lab):
    report = lab.run(DIAMOND, items=texts(3))

    assert sorted(Attempt.objects.values_list("step__label", flat=True)) == sorted(DIAMOND)
    entries = dict(CacheEntry.objects.values_list("label", "pk"))
    assert {label: block["cache_entry"] for label, block in report["blocks"].items()} == entries


def test_a_run_keeps_the_graph_and_items_that_it_started_with(lab):
    add_items(project=lab.project, rows=texts(2))
    first = lab.start({"count": code('return len(input["default"])')})
    add_items(project=lab.project, rows=texts(5))
    second = lab.start({"count": code('return -len(input["default"])')})

    assert lab.finish(first)["outputs"] == {"count": 2}
    assert lab.finish(second)["outputs"] == {"count": -7}


def test_no_block_can_alter_the_input_of_another(lab):
    blocks = {
        "source": code('return input["default"]'),
        "vandal": code('input["source"][0]["text"] = "changed"\nreturn input["source"].pop()', "source"),
        "reader": code('return input["source"]', "source", "vandal"),
    }

    assert lab.run(blocks, items=texts(2))["outputs"] == {"reader": texts(2)}


def test_a_failure_names_its_line_holds_descendants_and_spares_other_branches(lab):
    report = lab.run(DIAMOND | {"left": code('print("so far")\nreturn 1 / 0', "top")}, items=texts(1))

    assert report["state"] == "failed"
    assert states(report) == {"top": "finished", "left": "failed", "right": "finished", "bottom": "not_started"}
    assert report["blocks"]["left"]["error"] == "ZeroDivisionError: division by zero (line 2: return 1 / 0)"
    assert Attempt.objects.get(step__label="left").log == "so far\n"


@pytest.mark.parametrize("value", ["float('nan')", "2 ** 64"])
def test_an_output_that_json_cannot_hold_fails_its_block(lab, value):
    report = lab.run({"odd": code(f'return [{{"x": {value}}}]')})

    assert states(report) == {"odd": "failed"}


def test_an_endless_block_times_out_and_the_worker_goes_on(lab):
    report = lab.run({"endless": code("while True: pass", timeout=0.2), "fine": code("return 1")})

    assert states(report) == {"endless": "failed", "fine": "finished"}
    assert "timed out after 0.2 s" in report["blocks"]["endless"]["error"]


def test_retries_are_used_up_and_each_attempt_is_kept(lab):
    report = lab.run({"doomed": code('print("trying")\nreturn 1 / 0', retries=2)})

    assert (report["state"], report["blocks"]["doomed"]["attempts"]) == ("failed", 3)
    assert list(Attempt.objects.values_list("number", "log")) == [(n, "trying\n") for n in (1, 2, 3)]


def test_no_step_starts_after_a_cancel_and_a_retry_goes_on(lab):
    run = lab.start(DIAMOND, items=texts(3))
    services.cancel_run(run)

    assert set(states(lab.finish(run)).values()) == {"cancelled"}
    assert (run.state, Attempt.objects.count()) == ("cancelled", 0)
    with pytest.raises(Refusal, match="already ended"):
        services.cancel_run(run)

    services.retry_run(run)
    assert lab.finish(run)["outputs"] == {"bottom": {"left": 4, "right": 30}}


def test_a_branch_that_gets_nothing_is_skipped_and_the_join_still_runs(lab):
    blocks = {
        "route": ROUTE,
        "big": code('return input["route"]', "route"),
        "bigger": code('return input["big"]', "big"),
        "small": code('return input["route.small"]', "route.small"),
        "join": code("return {name: len(rows) for name, rows in input.items()}", "bigger", "small"),
    }

    report = lab.run(blocks, items=texts(3))

    assert [label for label, state in states(report).items() if state == "skipped"] == ["big", "bigger"]
    assert (report["state"], report["outputs"]) == ("finished", {"join": {"bigger": 0, "small": 3}})


def test_a_long_chain_and_a_wide_fan_give_the_right_outputs(lab):
    add_one = "return sum(input.values()) + 1"
    chain = {"c0": code("return 1")} | {f"c{n}": code(add_one, f"c{n - 1}") for n in range(1, 1200)}
    fan = {f"f{n}": code(add_one, "c0") for n in range(1200)}

    report = lab.run(chain | fan | {"sink": code(add_one, *fan)})

    assert report["outputs"] == {"c1199": 1200, "sink": 2401}
    assert {block["attempts"] for block in report["blocks"].values()} == {1}


def test_a_slow_step_in_a_chain_is_shown_as_running_with_its_parent_finished(lab):
    slow = "import time\ntime.sleep(0.3)\nreturn 2"
    lab.run({"quick": code("return 1"), "slow": code(slow, "quick")})

    seen = [{label: view["state"] for label, view in from_json(e.data)["blocks"].items()} for e in Event.objects.all()]
    assert {"quick": "finished", "slow": "running"} in seen


def test_a_snapshot_with_the_later_events_equals_a_fresh_snapshot(lab):
    blocks = DIAMOND | {"route": ROUTE, "ask": crowd_task("route.small"), "never": code("return 1", "route")}
    run = lab.start(blocks | {"bad": code("return 1 / 0", retries=1)}, items=texts(3), simulate=True)
    state = reports.snapshot(run.pk)

    lab.work()
    for event in run.events.order_by("number"):
        data = from_json(event.data)
        assert data["number"] == state["number"] + 1
        state = {"number": data["number"], "run": data["run"], "blocks": state["blocks"] | data["blocks"]}

    assert state == reports.snapshot(run.pk)


def test_unchanged_chunks_of_a_table_are_stored_once(lab):
    change_one = 'rows = input["default"]\nrows[0]["text"] = "changed"\nreturn rows'
    run = lab.start({"change": code(change_one)}, items=texts(5000))

    assert lab.finish(run)["outputs"]["change"][1:] == texts(5000)[1:]
    assert Chunk.objects.count() == 6
    assert list(store.outputs_of(run.pk, [0])[0]["out"].rows(999, 1001)) == texts(1001)[999:]


def test_a_rerun_keeps_what_does_not_depend_on_the_block(lab):
    first = lab.start({label: block | {"cache": True} for label, block in DIAMOND.items()}, items=texts(3))
    lab.work()

    report = lab.finish(rerun_from(run=first, label="left")[0])

    assert [label for label, block in report["blocks"].items() if not block["cached"]] == ["left", "bottom"]
    assert report["outputs"] == {"bottom": {"left": 4, "right": 30}}


def test_steps_that_read_their_inputs_together_each_get_their_own(lab):
    parents = {f"p{n}": code(f"return {n}") for n in range(12)}
    children = {f"c{n}": code("return input", f"p{n}", f"p{(n + 1) % 12}") for n in range(12)}
    run = lab.start(parents | children)
    services.skip_block(run, "p5")
    for label in children:
        services.suspend_run(run, label)
    lab.work()
    services.resume_run(run)

    given = [[] if n == 5 else n for n in range(12)]
    assert lab.finish(run)["outputs"] == {
        f"c{n}": {f"p{parent}": given[parent] for parent in (n, (n + 1) % 12)} for n in range(12)
    }
