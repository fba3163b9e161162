import csv
import io
import random

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from runs.models import Run
from runs.web import sorting
from tests.lab import code, crowd_task, texts
from workflows.items import add_items
from workflows.models import Role
from workflows.values import Value

ECHO = 'return input["default"]'
JSON = "application/json"
WRITES = ("retry", "suspend", "resume", "cancel", "skip", "rerun", "clear-cache")


def get(client, run, route, **query):
    return client.get(f"/api/runs/{run}/{route}/", query)


def post(client, run, route, **body):
    return client.post(f"/api/runs/{run}/{route}/", body, content_type=JSON)


def test_outsiders_find_nothing_and_viewers_change_nothing(lab, member, editor):
    report = lab.run({"a": code(ECHO), "b": code("return 1 / 0")}, items=texts(2))
    run, entry = report["run"], report["blocks"]["a"]["cache_entry"]
    outsider, viewer = member("otto"), member("vera", Role.VIEWER)
    reads = [f"/api/runs/{run}/{route}/?label=a&other={run}" for route in ("graph", "block", "rows", "download")]
    reads += [f"/api/runs/{run}/", f"/api/runs/{run}/compare/?other={run}", f"/api/cache-entries/{entry}/"]
    reads += [f"/api/runs/{run}/{route}/?label=a" for route in ("attempts", "dependants", "products")]
    reads += [f"/api/workflows/{lab.project.workflows.get().pk}/{route}/" for route in ("plan", "parameters")]
    reads += [f"{start}/projects/{lab.project.pk}/products/" for start in ("", "/api")]
    for url in [*reads, f"/runs/{run}/", f"/runs/{run}/compare/"]:
        assert (outsider.get(url).status_code, viewer.get(url).status_code) == (404, 200), url
        assert Client().get(url).status_code in (302, 401, 403), url
    for url in ("/api/runs/", "/api/cache-entries/"):
        assert [client.get(url).json()["count"] for client in (outsider, viewer)] == [0, 1]
    for url in ("/runs/", "/runs/table/", f"/runs/table/?recent&project={lab.project.pk}"):
        assert ["Study" in client.get(url).text for client in (outsider, viewer)] == [False, True]
    assert ["start-run" in client.get(f"/runs/{run}/").text for client in (viewer, editor)] == [False, True]

    body = {"label": "b", "workflow": Run.objects.get().workflow_id, "source": "live"}
    writes = [f"/api/runs/{run}/{route}/" for route in WRITES]
    for url in [*writes, "/api/runs/", f"/api/cache-entries/{entry}/clear/"]:
        codes = [client.post(url, body, content_type=JSON).status_code for client in (outsider, viewer, editor)]
        assert codes in ([404, 403, 200], [404, 403, 201]), url
    assert [post(each, run, "decide", label="b", decision="stop").status_code for each in (outsider, viewer)] == [
        404,
        403,
    ]


def test_a_run_cannot_be_compared_with_one_from_a_foreign_project(lab, editor):
    own = lab.run({"a": code("return 1")})["run"]
    lab.project = type(lab.project).objects.create(name="Foreign")
    foreign = lab.run({"a": code("return 2")})["run"]
    assert get(editor, own, "compare", other=foreign).status_code == 404
    assert editor.get(f"/runs/{own}/compare/?other={foreign}").status_code == 404


def test_a_replay_keeps_ids_as_typed_and_bad_requests_store_no_run(lab, editor):
    workflow = lab.save({"ask": crowd_task(votes=1)})

    def start(content=None, **fields):
        upload = {"recording": SimpleUploadedFile("answers.csv", content)} if content else {}
        return editor.post("/api/runs/", {"workflow": workflow.pk, "source": "replayed", **upload, **fields})

    assert start(source="simulated").json()["problems"][0]["block"] == "ask"
    add_items(project=lab.project, rows=texts(1))
    good = b"item,worker,label\n1,1.50,yes\n"
    assert "needs a file" in start().json()["detail"]
    assert "no column “label”" in start(b"item,worker\n1,a\n").json()["detail"]
    assert "takes no recording" in start(good, source="live").json()["detail"]
    assert "no version 9" in start(good, version=9).json()["detail"]
    assert "source" in editor.post("/api/runs/", {"workflow": workflow.pk}).json()
    assert not Run.objects.exists()

    first = start(good, seed=4).json()
    assert (first["source"], first["seed"], first["started_by"]) == ("replayed", 4, "edith")
    again = start(recording_from=first["id"]).json()
    lab.work()
    for run in (first, again):
        [row] = get(editor, run["id"], "rows", label="ask").json()["results"]
        assert (row["worker"], row["label"]) == ("1.50", "yes")


def test_the_list_filters_and_no_page_asks_more_as_runs_are_added(lab, editor):
    good = lab.run({"a": code("return 1")})["run"]
    bad = lab.run({"a": code("return 1 / 0")}, name="Other", simulate=True)["run"]

    def found(**query):
        return [run["id"] for run in editor.get("/api/runs/", query).json()["results"]]

    started = Run.objects.get(pk=bad).started_at.isoformat()
    assert found(project=lab.project.pk) == [bad, good]
    assert found(state="failed") == found(source="simulated") == found(started_after=started) == [bad]
    assert found(started_before=started) == found(workflow=Run.objects.get(pk=good).workflow_id) == [good]
    assert found(started_by="edith") == []
    assert editor.get("/api/runs/", {"project": 10**30}).status_code == 400
    assert "is ignored" in editor.get("/runs/?state=odd").text

    def queries(run):
        urls = ["/runs/", "/runs/table/?recent", "/api/runs/", "/api/cache-entries/", f"/runs/{run}/"]
        urls += [f"/runs/{run}/compare/?other={good}"]
        with CaptureQueriesContext(connection) as captured:
            assert {editor.get(url).status_code for url in urls} == {200}
        return len(captured)

    few = queries(lab.run({"a": code("return 2")})["run"])
    for number in range(4):
        run = lab.run({f"b{n}": code(f"return {number}") for n in range(10)})["run"]
    assert queries(run) == few


def test_a_block_shows_every_attempt_and_any_label_or_port_can_be_read(lab, editor):
    odd = '__proto__/"?&#'
    rules = [{"port": "a/b", "conditions": [{"column": "id", "operator": "less_than", "value": 9}]}]
    blocks = {
        odd: {"type": "route", "params": {"rules": rules, "otherwise": "rest"}},
        "bad": code('print("trying")\nreturn 1 / 0', f"{odd}.a/b", retries=1),
        "value": code('return {"n": 2 ** 62 + 1}'),
    }
    run = lab.run(blocks, items=texts(3))["run"]
    bad = get(editor, run, "block", label="bad").json()
    assert [(a["number"], a["log"], a["error"]["line"]) for a in bad["attempts"]] == [
        (1, "trying\n", 2),
        (2, "trying\n", 2),
    ]
    assert [(i["name"], i["row_count"], i["columns"]) for i in bad["inputs"]] == [(f"{odd}.a/b", 3, ["id", "text"])]
    assert get(editor, run, "block", label="value").json()["outputs"][0]["value"] == {"n": 2**62 + 1}
    assert get(editor, run, "graph").json()["arcs"] == [{"source": odd, "port": "a/b", "target": "bad"}]
    assert get(editor, run, "rows", label=odd, port="rest").json()["count"] == 0
    assert get(editor, run, "rows", label="bad", input=f"{odd}.a/b", offset=2).json()["results"] == texts(3)[2:]
    for query, remedy in [
        ({"label": "vale"}, "Did you mean “value”"),
        ({"label": "value"}, "not a table"),
        ({"label": "bad"}, "has not finished"),
        ({"label": odd, "port": "x"}, "no port “x”"),
        ({"label": odd, "sort": "idd"}, "Did you mean “id”"),
    ]:
        assert remedy in get(editor, run, "rows", **query).json()["detail"]


def test_sorting_orders_mixed_types_and_puts_missing_cells_last_both_ways(lab, editor):
    cells = [-1.5, 2, "9", "10", 2**53, 2**53 + 1, 2**64 - 2, 2**64 - 1, "apple", "Banana", "é", False, True, [1]]
    rows = [{"v": cell} for cell in cells]
    missing = [{"v": None}, {"other": 1}, {"v": ""}]
    items = [missing[0], *random.Random(1).sample(rows, len(rows)), *missing[1:]]
    run = lab.start({"a": code("return 1")}, items=items).pk
    for descending, expected in [(False, rows), (True, rows[::-1])]:
        page = get(editor, run, "rows", label="a", input="default", sort="v", descending=descending).json()
        assert page["results"] == expected + missing


def test_sorted_pages_span_chunks_and_remembered_orders_are_bounded(monkeypatch):
    monkeypatch.setattr(sorting, "KEPT_ROWS", 6000)
    numbers = random.Random(2).sample(range(2500), 2500)
    rows = [{"n": n, "text": f'é"}},{{\n{n}', "nested": [{"x": n / 7}]} for n in numbers]
    value = Value.of(rows)
    for column in ("text", "nested", "n"):
        pages = [sorting.sorted_rows(value, column, descending=False, offset=at, limit=900) for at in (0, 900, 1800)]
    assert [row for page in pages for row in page] == sorted(rows, key=lambda row: row["n"])
    assert [column for _, column in sorting._orders] == ["nested", "n"]


def test_downloads_keep_text_as_text_under_a_safe_name(lab, editor):
    label = 'a/b"\r\nc'
    run = lab.run({label: code(ECHO), "n": code("return 5")}, items=[{"text": "=1+1"}], simulate=True)["run"]
    response = get(editor, run, "download", label=label, format="csv")
    assert response["Content-Disposition"] == f'attachment; filename="run-{run}-simulated-a-b-c.csv"'
    assert list(csv.reader(io.StringIO(response.getvalue().decode("utf-8-sig")))) == [["text"], ["'=1+1"]]
    assert get(editor, run, "download", label=label, format="xlsx").getvalue()[:2] == b"PK"
    assert get(editor, run, "download", label="n", format="json").getvalue() == b"5"
    assert "as JSON" in get(editor, run, "download", label="n", format="csv").json()["detail"]
    assert get(editor, run, "download", label="n", format="pdf").status_code == 400


def test_a_chart_downloads_as_an_image(lab, editor):
    blocks = {"score": {"type": "evaluate"}}
    run = lab.run(blocks, items=[{"label": "cat", "truth": "dog"}])["run"]
    svg, png = (get(editor, run, "download", label="score", port="chart", format=format) for format in ("svg", "png"))
    assert svg["Content-Disposition"] == f'attachment; filename="run-{run}-score-chart.svg"'
    assert b">dog<" in svg.getvalue() and png.getvalue()[:4] == b"\x89PNG" and png["Content-Type"] == "image/png"
    assert "not a chart" in get(editor, run, "download", label="score", format="svg").json()["detail"]


def test_the_cache_explains_each_hit_and_miss(lab, editor):
    def why(run, label="b"):
        cache = get(editor, run, "block", label=label).json()["cache"]
        return [reason["code"] for reason in cache["reasons"]], cache["run"]

    def run(a=ECHO, b='return input["a"]', count=2, **options):
        blocks = {"a": code(a, cache=True), "b": code(b, "a", cache=True), "c": code("return 1")}
        return lab.run(blocks, items=texts(count), **options)["run"]

    first = run()
    assert (why(first), why(first, "c")) == ((["first"], None), (["off"], None))
    assert why(run()) == (["reused"], first)
    rehearsal = run(simulate=True)
    assert why(rehearsal) == (["source"], first)
    edited = run(b="return 2")
    assert why(edited) == (["params"], first)
    grown = run(b="return 2", count=3)
    assert why(grown) == (["input"], edited)
    assert "items changed" in get(editor, grown, "block", label="a").json()["cache"]["reasons"][0]["text"]
    assert "answers are not cache" in post(editor, grown, "clear-cache", label="b").json()["detail"]
    cleared = run(b="return 2", count=3)
    assert (why(cleared), why(cleared, "a")) == ((["cleared"], grown), (["reused"], grown))
    rerun = post(editor, cleared, "rerun", label="b").json()["id"]
    lab.work()
    assert (why(rerun), why(rerun, "c")) == ((["rerun"], cleared), (["kept"], cleared))


def test_clearing_a_crowd_tasks_cache_keeps_its_answers(lab, editor):
    first = lab.run({"ask": crowd_task()}, items=texts(2), simulate=True)["run"]
    assert post(editor, first, "clear-cache", label="ask").status_code == 200
    again = lab.run({"ask": crowd_task()}, items=texts(2), simulate=True)["blocks"]["ask"]
    assert (again["answers_reused"], again["answers_collected"]) == (6, 0)


def test_comparing_follows_renames_and_tells_parameters_from_outputs(lab, editor):
    one = {"old": code("return 1", id="kept"), "same": code("return 1 + 1"), "new": code("return 3"), "x": code("pass")}
    two = {"renamed": code("return 1", id="kept"), "same": code("return 2"), "new": code("return 4"), "y": code("pass")}
    two["renamed"]["params"]["language"] = "python"
    rows = get(editor, lab.run(one)["run"], "compare", other=lab.run(two)["run"]).json()["results"]
    assert {
        row["label"]: (row["b"] and row["b"]["label"], row["changed_params"], row["same_output"]) for row in rows
    } == {
        "old": ("renamed", [], True),
        "same": ("same", ["code"], True),
        "new": ("new", ["code"], False),
        "x": (None, None, None),
        "y": ("y", None, None),
    }
