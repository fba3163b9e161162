import pytest
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from rest_framework.test import APIClient

from runs import reports
from runs.models import Run
from runs.services import RunOptions, cancel_run, start_run
from tests.lab import code, crowd_task, states, texts
from workflows import gallery
from workflows.items import add_items
from workflows.models import Role, Workflow


def member(lab, role):
    user = User.objects.create_user(f"user {User.objects.count()}")
    if role:
        lab.project.memberships.create(user=user, role=role)
    client = APIClient()
    client.default_format = "json"
    client.force_login(user)
    return client


class Tab:
    def __init__(self, lab, workflow, role=Role.EDITOR):
        self.client, self.url = member(lab, role), f"/api/workflows/{workflow.pk}/"
        self.draft = self.get("draft/")
        self.blocks = self.draft["drawing"]["blocks"]

    def get(self, route):
        return self.client.get(self.url + route).json()

    def post(self, route, **data):
        return self.client.post(self.url + route, self.draft | data)

    def store(self):
        reply = self.client.put(f"{self.url}draft/", self.draft)
        self.draft |= reply.json()
        return reply.status_code


@pytest.fixture
def workflow(lab):
    return lab.save({"a": code("return 1"), "b": code("return 2", "a")})


def test_a_second_tab_cannot_overwrite_the_first_but_a_lost_reply_is_no_conflict(lab, workflow):
    first, second = Tab(lab, workflow), Tab(lab, workflow)
    first.blocks[0]["retries"], second.blocks[0]["retries"] = "half-typed", 2
    assert (first.store(), second.store(), second.post("versions/").status_code) == (200, 409, 400)
    assert second.post("restore/", version=1).status_code == 409

    first.draft["revision"] = 0
    assert (first.store(), first.draft["revision"]) == (200, 1)
    assert second.get("draft/")["drawing"]["blocks"][0]["retries"] == "half-typed"


def test_a_version_saved_meanwhile_has_to_be_acknowledged(lab, workflow):
    tab = Tab(lab, workflow)
    lab.save({"a": code("return 3")})
    assert [block["label"] for block in tab.get("draft/")["drawing"]["blocks"]] == ["a"]

    tab.blocks[0]["retries"] = 1
    assert (tab.store(), tab.draft["base"], tab.draft["version"]) == (200, 1, 2)
    assert tab.post("versions/").status_code == 409
    assert tab.get("draft/")["changed"]
    assert tab.post("versions/", base=2).json()["version"] == 3
    assert not tab.get("draft/")["changed"]


def test_differences_follow_a_block_through_a_rename_and_restore_undoes_them(lab, workflow):
    tab = Tab(lab, workflow)
    saved = tab.get("draft/")["drawing"]
    tab.blocks[0] |= {"label": "c", "params": {"code": "return 5"}}
    tab.blocks[1] |= {"after": ["c"], "position": [1, 2]}
    tab.store()
    assert [(each["summary"], each["lines"]) for each in tab.get("differences/?old=1")["results"]] == [
        ("Renamed “a” to “c”", []),
        ("Changed the code of “c”", ["-return 1", "+return 5"]),
        ("Moved things on the canvas", []),
    ]
    assert tab.post("restore/", version=1).json()["drawing"] == saved


def test_an_exported_file_comes_back_with_the_same_block_ids(lab, workflow):
    tab = Tab(lab, workflow)
    file = SimpleUploadedFile("study.yaml", tab.client.get(f"{tab.url}export/").content)
    imported = tab.client.post(f"{tab.url}import/", {"file": file, "revision": 0}, format="multipart")
    assert imported.json()["drawing"] == tab.draft["drawing"]


def test_a_faulty_setting_hides_neither_ports_nor_other_problems(lab):
    add_items(project=lab.project, rows=texts(2))
    tab = Tab(lab, lab.save({"halves": {"type": "split"}, "ask": crowd_task("halves.b")}), Role.VIEWER)
    tab.blocks[0]["retries"] = -1
    tab.blocks[1]["params"]["task"][0]["column"] = "txt"
    found = tab.post("check/").json()
    assert [problem["location"][:3] for problem in found["problems"]] == [
        ["blocks", "halves", "retries"],
        ["blocks", "ask", "params"],
    ]
    assert (found["blocks"][0]["ports"], found["blocks"][1]["columns"]) == (["a", "b"], ["id", "text"])


@pytest.mark.parametrize("change", [{"label": "b"}, {"after": "a"}, {"position": ["x", 1]}, {"id": None}])
def test_what_cannot_be_drawn_is_not_stored(lab, workflow, change):
    tab = Tab(lab, workflow)
    tab.blocks[0] |= change
    assert (tab.store(), tab.get("draft/")["revision"]) == (400, 0)


def test_a_trial_runs_only_the_block_and_its_ancestors_on_a_spread_sample(lab):
    add_items(project=lab.project, rows=texts(100))
    tab = Tab(lab, lab.save({"a": code("return input['default']"), "ask": crowd_task("a"), "c": code("return 1")}))
    tab.blocks[2]["retries"] = "broken"
    run = Run.objects.get(pk=tab.post("trials/", block="ask", size=4).json()["run"])
    assert states(lab.finish(run)) == {"a": "finished", "ask": "finished"}
    assert [row["id"] for row in reports.block_inputs(run, "ask")["a"].rows()] == [1, 26, 51, 76]
    assert (run.source, run.version) == ("simulated", None)


@pytest.mark.parametrize("key", gallery.templates())
def test_every_template_finishes_on_its_sample_items(lab, key):
    client = member(lab, Role.EDITOR)
    made = client.post("/api/workflows/", {"project": lab.project.pk, "template": key}).json()
    run = start_run(workflow=Workflow.objects.get(pk=made["id"]), options=RunOptions(simulate=True))
    report = lab.finish(run)
    assert set(states(report).values()) == {"finished"}
    assert all(report["outputs"].values())

    again = client.post("/api/workflows/", {"project": lab.project.pk, "template": key}).json()
    assert again["name"] == f"{made['name']} 2"
    assert again["notices"][0].startswith("Left out")


def test_deleting_takes_an_owner_the_name_and_no_active_run(lab):
    blocks = {"ask": crowd_task()}
    lab.run(blocks, items=texts(2), simulate=True)
    run = lab.start(blocks, items=texts(2))
    owner = Tab(lab, run.workflow, Role.OWNER)
    assert owner.client.delete(f"{owner.url}?confirm=Study").status_code == 409
    assert owner.client.patch(owner.url, {"name": "Other"}).status_code == 409
    cancel_run(run)
    assert owner.get("deletion-cost/") == {"versions": 1, "runs": 2, "live_answers": 0}
    run.workflow.jobs.update(source="live")
    assert owner.get("deletion-cost/")["live_answers"] == 6
    assert owner.client.patch(owner.url, {"name": "Other"}).json()["name"] == "Other"
    assert owner.client.delete(f"{owner.url}?confirm=Study").status_code == 400
    assert member(lab, Role.EDITOR).delete(f"{owner.url}?confirm=Other").status_code == 403
    assert owner.client.delete(f"{owner.url}?confirm=Other").status_code == 204
    assert not Run.objects.exists()


@pytest.mark.parametrize(("role", "read", "write"), [(None, 404, 404), (Role.VIEWER, 200, 403)])
def test_outsiders_find_nothing_and_viewers_change_nothing(lab, workflow, role, read, write):
    client, url = member(lab, role), f"/api/workflows/{workflow.pk}/"
    reads = ["", "draft/", "versions/", "document/", "export/", "differences/?old=1", "deletion-cost/"]
    assert {client.get(url + route).status_code for route in reads} == {read}
    assert client.get(workflow.get_absolute_url()).status_code == read
    assert client.get("/api/workflows/").json()["count"] == bool(role)
    writes = [client.post(url + route) for route in ("versions/", "restore/", "import/", "trials/")]
    writes += [client.put(f"{url}draft/"), client.patch(url), client.delete(url)]
    writes += [client.post("/api/workflows/", {"project": lab.project.pk})]
    writes += [client.get(f"/projects/{lab.project.pk}/workflows/new/")]
    assert {reply.status_code for reply in writes} == {write}


def test_a_bad_file_is_refused_on_the_page_by_its_line(lab):
    file = SimpleUploadedFile("bad.yaml", b"name: x\nname: y\n")
    page = member(lab, Role.EDITOR).post(f"/projects/{lab.project.pk}/workflows/new/", {"file": file}, "multipart")
    assert (page.status_code, b"bad.yaml, line 2" in page.content, Workflow.objects.count()) == (400, True, 0)


def test_queries_do_not_grow_with_blocks_versions_or_workflows(lab, workflow):
    client = member(lab, Role.EDITOR)

    def queries():
        with CaptureQueriesContext(connection) as captured:
            for url in workflow.get_absolute_url(), "/api/workflows/", f"/api/workflows/{workflow.pk}/versions/":
                assert client.get(url).status_code == 200
        return len(captured)

    few = queries()
    for size in range(3, 7):
        lab.save({f"b{number}": code("return 1") for number in range(size)})
        lab.save({"a": code("return 1")}, name=f"Study {size}")
    assert queries() == few
