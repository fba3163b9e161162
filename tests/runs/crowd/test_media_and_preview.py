import re

import pytest
from django.contrib.auth.models import User
from django.test import Client
from rest_framework.test import APIClient

from runs.crowd.models import Answer, Job
from runs.crowd.participation.markdown import markdown_html
from runs.crowd.participation.media import locate, missing_media
from tests.lab import crowd_task, texts
from tests.media_files import image, sound
from tests.runs.crowd.designs import ITEM, QUESTIONS, SHOWS
from tests.runs.crowd.test_questions import design
from workflows.items import add_items
from workflows.media import add_media
from workflows.models import Project, Role

MP4 = b"\0\0\0\x18ftypisom\0\0\0\0isommp41"


@pytest.fixture
def project(lab, tmp_path):
    files = {"cats/tabby é.png": image(), "miaow.wav": sound(), "pounce.mp4": MP4}
    for number, (name, content) in enumerate(files.items()):
        (path := tmp_path / str(number)).write_bytes(content)
        assert add_media(project=lab.project, files=[(name, path)]).added
    return lab.project


def test_anyone_with_a_files_address_gets_it_and_learns_nothing_of_its_name(project):
    address = locate(project.pk, ["tabby é.png"])["tabby é.png"].address
    response = Client().get(address, HTTP_RANGE="bytes=1-3")
    assert (response.status_code, response.getvalue()) == (206, b"PNG")
    assert not re.search("tabby|cats", address + str(response.headers))
    other = Project.objects.create(name="Other")
    for wrong in (address[:-1], address.replace(f"/{project.pk}/", f"/{other.pk}/")):
        assert Client().get(wrong).status_code == 404


def test_cells_that_would_show_nothing_are_listed(project):
    cells = ["tabby é.png", "HTTPS://example.org/a", "miaow.wav", "gone.png", "gone.png", "javascript:x", ""]
    rows = ({"photo": cell, "clip": "pounce.mp4"} for cell in cells)
    elements = design([{"ask": "boxes", "name": "a", "column": "photo"}, {"show": "video", "column": "clip"}])
    assert missing_media(elements, rows, project.pk) == ["miaow.wav", "gone.png", "javascript:x", "(empty)"]


def test_markdown_runs_nothing_and_loads_only_uploaded_images(project):
    text = "<img src=//a.example> [x](javascript:go()) ![far](https://a.example/p.png) ![cat](<tabby é.png>) **b**"
    html = markdown_html(text, project.pk)
    assert re.findall(r'<img src="([^"]*)', html) == [locate(project.pk, ["tabby é.png"])["tabby é.png"].address]
    assert re.findall(r'href="([^"]*)', html) == ["https://a.example/p.png"]
    assert "<strong>b</strong>" in html


def client(project, role):
    user = User.objects.create_user(f"user{User.objects.count()}")
    if role:
        project.memberships.create(user=user, role=role)
    api = APIClient()
    api.force_login(user)
    return api


def test_the_preview_draws_real_items_for_members_and_stores_nothing(lab, project):
    url = f"/api/workflows/{lab.save({'ask': crowd_task()}).pk}/task-preview/"
    assert client(project, None).post(url, {"task": []}, format="json").status_code == 404
    viewer = client(project, Role.VIEWER)

    def preview(task, **options):
        return viewer.post(url, {"task": task, **options}, format="json").json()

    empty = preview(SHOWS + QUESTIONS)
    assert (set(empty["made_up"]), empty["problems"], empty["html"].count("<fieldset")) == (set(ITEM), [], 12)

    add_items(project=project, rows=texts(3))
    task = [*crowd_task()["params"]["task"], {"ask": "choice"}, {"show": "image", "column": "text"}]
    drawn = preview(task, item=2, words={"submit": "Invia"}, form="u1-1=1")
    assert "Animal 2" in drawn["html"] and "Invia" in drawn["html"]
    assert (drawn["item_count"], drawn["responses"]) == (3, {"label": "no"})
    assert [problem[:10] for problem in drawn["problems"]] == ["Part 3 is ", "“Animal 2”"]
    assert preview(task, item=99, form="")["responses"] is None
    assert not Job.objects.exists() and not Answer.objects.exists()


def test_a_rehearsal_of_every_type_replays_as_it_was(lab):
    blocks = {"ask": {"type": "do", "params": {"task": SHOWS + QUESTIONS}}}
    items = [ITEM | {"id": number} for number in range(4)]
    rows = lab.run(blocks, items=items, simulate=True)["outputs"]["ask"]
    again = lab.run(blocks, items=items, recording=rows)["outputs"]["ask"]

    def answers(table):
        return {(row["item"], row["worker"]): [row[q["name"]] for q in QUESTIONS] for row in table}

    assert len(rows) == 12
    assert answers(again) == answers(rows)
