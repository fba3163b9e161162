import json

from runs.models import Run
from tests.lab import code, texts
from tests.runs.web.test_runs_api import JSON, get, post


def start(lab, client, workflow, **asked):
    response = client.post("/api/runs/", {"workflow": workflow.pk, "source": "live", **asked}, content_type=JSON)
    assert response.status_code == 201, response.text
    lab.work()
    return response.json()["id"]


def seen(client, run):
    return {label: view["state"] for label, view in client.get(f"/api/runs/{run}/").json()["blocks"].items()}


def why(client, run, label):
    return {each["code"]: each["text"] for each in get(client, run, "block", label=label).json()["cache"]["reasons"]}


def test_one_block_is_retried_skipped_suspended_and_resumed(lab, editor):
    run = lab.run({"a": code("return 1 / 0"), "b": code("return 1 / 0"), "c": code("return 3", "a")})["run"]

    post(editor, run, "retry", label="a")
    lab.work()
    attempts = get(editor, run, "attempts", finished=False).json()["results"]
    assert sorted((each["label"], each["number"]) for each in attempts) == [("a", 1), ("a", 2), ("b", 1)]
    assert get(editor, run, "attempts", label="b").json()["count"] == 1
    assert post(editor, run, "skip").status_code == 400
    assert post(editor, run, "skip", label="a").json()["state"] == "running"
    assert post(editor, run, "suspend", label="c").json()["state"] == "suspended"
    assert "is not suspended" in post(editor, run, "resume", label="b").json()["detail"]
    post(editor, run, "resume")
    lab.work()
    assert seen(editor, run) == {"a": "skipped", "b": "failed", "c": "finished"}


def test_an_approval_is_decided_once_and_keeps_who_said_what(lab, editor):
    run = lab.run({"ok": {"type": "approval"}}, items=texts(1))["run"]

    assert post(editor, run, "decide", label="ok").status_code == 400
    assert post(editor, run, "decide", label="ok", decision="stop", comment="Too few").status_code == 200
    assert post(editor, run, "decide", label="ok", decision="continue").status_code == 409
    lab.work()
    details = get(editor, run, "block", label="ok").json()
    assert details["status"]["error"]["message"] == "Stopped by edith: Too few"
    assert [(each["by"], each["approved"]) for each in details["decisions"]] == [("edith", False)]


def test_a_rerun_says_which_dependants_it_starts(lab, editor):
    making = lab.save({"make": code("return 1", produces="x"), "aside": code("return 2")}, "Make")
    using = lab.save({name: code("return 1", requires="x", cache=True) for name in ("p", "q")}, "Use")
    made, used = start(lab, editor, making), start(lab, editor, using)

    assert get(editor, made, "dependants", label="aside").json()["results"] == []
    promised = get(editor, made, "dependants", label="make").json()["results"]
    assert promised == [{"run": used, "workflow_name": "Use", "labels": ["p", "q"]}]
    (dependant,) = post(editor, made, "rerun", label="make", with_dependants=True).json()["dependants"]
    lab.work()
    assert (dependant["rerun_of"], dependant["rerun_from"]) == (used, ["p", "q"])
    assert "“p”, “q” and what follows them" in why(editor, dependant["id"], "q")["rerun"]
    assert "from “p”, “q” of" in editor.get(f"/runs/{dependant['id']}/").text
    assert post(editor, made, "rerun", label="make").json()["dependants"] == []


def test_a_run_takes_a_date_and_parameters_and_says_when_they_cost_it_the_cache(lab, editor):
    def reads(value, **options):
        return {"type": "lambda", "cache": True, "params": {"code": "return 1", "values": {"v": value}}, **options}

    blocks = {
        "day": reads("{{ date }}"),
        "size": reads("{{ params.size }}", for_each=[1]),
        "make": code('return "{{ date }}"', produces="x"),
        "use": code("return 1", requires="x", cache=True),
    }
    workflow = lab.save(blocks, parameters={"size": 1, "tag": "007"})
    start(lab, editor, workflow, date="2027-03-01")
    run = start(lab, editor, workflow, date="2027-03-02", parameters={"size": "5"})

    assert editor.get(f"/api/runs/{run}/").json()["parameters"] == {"size": 5, "tag": "007"}
    assert [each["id"] for each in editor.get("/api/runs/?date=2027-03-02").json()["results"]] == [run]
    assert [list(why(editor, run, label)) for label in ("day", "size[1]", "use")] == [
        ["params", "date"],
        ["params", "parameter"],
        ["product", "date"],
    ]
    fields = editor.get(f"/api/workflows/{workflow.pk}/parameters/?like={run}").json()
    assert [(each["default"], each["value"]) for each in fields] == [("1", "5"), ("007", "007")]
    for bad in ({"parameters": json.dumps({"sise": 1})}, {"parameters": "[1]"}, {"date": "0001-01-01"}):
        assert editor.post("/api/runs/", {"workflow": workflow.pk, "source": "live", **bad}).status_code == 400
    assert Run.objects.count() == 2


def test_rounds_link_both_ways_and_stay_out_of_the_lists(lab, editor):
    lab.save({"same": code('return input["default"]')}, "Inner")
    params = {"workflow": "Inner", "max_rounds": 2}
    until = [{"column": "id", "operator": "equals", "value": 9}]
    blocks = {
        "twice": {"type": "workflow", "params": params},
        "loop": {"type": "workflow", "params": params | {"until": until}},
    }
    run = lab.run(blocks, items=texts(1))["run"]

    twice, loop = (get(editor, run, "block", label=label).json() for label in blocks)
    assert [each["status"]["progress"]["settled"] for each in (twice, loop)] == [None, False]
    assert f"“loop” in run {run}" in editor.get(f"/runs/{loop['rounds'][1]['child']}/").text
    assert editor.get(f"/api/runs/{loop['rounds'][1]['child']}/").json()["parent"] == run
    counts = [editor.get(f"/api/runs/?{query}").json()["count"] for query in ("", "child=true", f"parent={run}")]
    assert counts == [1, 4, 4]
    assert "Inner" not in editor.get("/runs/table/").text


def test_the_plan_is_the_drafts_and_names_a_cycle(lab, editor):
    blocks = {"a": code("return 1", produces="x"), "b": code("return 1", requires="x", for_each=[1, 2])}
    route = f"/api/workflows/{lab.save(blocks).pk}"
    plan = editor.get(f"{route}/plan/").json()
    assert (plan["levels"], plan["copies"]) == ([["a"], ["b[1]", "b[2]"]], {"b[1]": "b", "b[2]": "b"})

    draft = editor.get(f"{route}/draft/").json()
    draft["drawing"]["blocks"][0]["after"] = ["b"]
    editor.put(f"{route}/draft/", draft, content_type=JSON)
    assert "A cycle has no levels" in editor.get(f"{route}/plan/").json()["detail"]
    assert editor.get(f"{route}/plan/?version=1").json() == plan
