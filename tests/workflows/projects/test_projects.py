import pytest
from django.apps import apps
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from runs.crowd.models import Job
from runs.services import cancel_run
from tests.lab import code, crowd_task, texts
from tests.media_files import image
from workflows import uploads
from workflows.items import add_items, item_rows, live_items
from workflows.media import add_media
from workflows.models import AuditEntry, Project, Role


def fill(project, folder, name="a.png"):
    add_items(project=project, rows=texts(2))
    (folder / name).write_bytes(image())
    add_media(project=project, files=[(name, folder / name)])
    upload = uploads.stage_rows(project=project, rows=texts(1))
    return live_items(project.pk).first().pk, upload.pk, project.media_files.first().pk


def test_anyone_signed_in_can_create_a_project_and_owns_it(project, member):
    page, api = member(project, None, Client), member(project, None)
    assert "Start your first project" in page.get("/").text
    assert "is taken" in page.post("/", {"name": "Birds"}).text
    assert "Bring your items" in page.post("/", {"name": "<b>Fish"}, follow=True).text
    assert "&lt;b&gt;Fish" in page.get("/").text
    made = api.post("/api/projects/", {"name": "Frogs"}).json()
    assert [each["name"] for each in api.get("/api/projects/").json()["results"]] == ["Frogs"]
    assert api.patch(f"/api/projects/{made['id']}/", {"name": "Birds"}).status_code == 400
    assert api.patch(f"/api/projects/{made['id']}/", {"description": "Green"}).json()["description"] == "Green"
    assert Project.objects.get(name="Frogs").memberships.get().role == Role.OWNER


@pytest.mark.parametrize("role", [None, *Role])
def test_every_page_and_route_checks_the_role(project, member, tmp_path, role):
    item, upload, file = fill(project, tmp_path)
    client, page, api = member(project, role), f"/projects/{project.pk}/", f"/api/projects/{project.pk}/"
    reads = ["", "deletion/", "items/", f"items/{item}/", "items/download/", "uploads/", f"uploads/{upload}/", "media/"]
    reads += [f"media/{file}/{part}" for part in ("", "content/", "thumbnail/")]
    posts = ["items/", "items/delete/", "uploads/", f"uploads/{upload}/import/", "media/", "media/delete/"]
    routes = [
        *((Role.VIEWER, "get", page + tab) for tab in ("", "items/", "media/")),
        *((Role.VIEWER, "get", api + route) for route in reads),
        *((Role.EDITOR, "post", api + route) for route in [*posts, "media/make-items/"]),
        (Role.EDITOR, "patch", f"{api}items/{item}/"),
        *((Role.EDITOR, "delete", api + route) for route in (f"items/{item}/", f"uploads/{upload}/", f"media/{file}/")),
        *((Role.OWNER, method, f"{page}settings/") for method in ("get", "post")),
        (Role.OWNER, "post", f"{page}delete/"),
        *((Role.OWNER, method, api) for method in ("patch", "delete")),
    ]
    for needed, method, url in routes:
        response = getattr(client, method)(url)
        response.getvalue()  # ends a download
        status = response.status_code
        assert status in ((404,) if not role else (403,) if role < needed else (200, 204, 302, 400)), (method, url)


def test_another_projects_rows_cannot_be_reached_through_ones_own(project, api, tmp_path):
    other = Project.objects.create(name="Other")
    item, upload, file = fill(other, tmp_path)
    url = f"/api/projects/{project.pk}/"
    for route in (f"items/{item}/", f"uploads/{upload}/", f"media/{file}/content/"):
        assert api.get(url + route).status_code == 404
    assert api.patch(f"{url}items/{item}/", {"revision": 1, "cells": {"a": 1}}, format="json").status_code == 409
    for route, pk in (("items", item), ("media", file)):
        assert api.post(f"{url}{route}/delete/", {"ids": [pk]}, format="json").json() == {"deleted": 0}
    assert list(item_rows(other)) == texts(2)


def test_deleting_takes_the_name_and_no_active_run_and_leaves_nothing(lab, member, tmp_path):
    project, url = lab.project, lab.project.get_absolute_url()
    owner = member(project, Role.OWNER, Client)
    fill(project, tmp_path)
    lab.run({"judge": crowd_task()}, simulate=True)
    assert owner.get(f"/api{url}deletion/").json()["live_answers"] == 0
    Job.objects.update(source="live", block_uid="earlier")
    lab.finish(run := lab.start({"judge": crowd_task()}))

    assert "6 live answers" in owner.get(f"{url}settings/").text
    assert "exact name" in owner.post(f"{url}delete/", {"typed_name": "lab"}, follow=True).text
    assert owner.delete(f"/api{url}?confirm=Lab").status_code == 409
    assert owner.post(f"/api{url}media/delete/", {"all": True}).status_code == 409
    cancel_run(run)
    assert "Deleted “Lab”" in owner.post(f"{url}delete/", {"typed_name": "Lab"}, follow=True).text
    models = [model for app in ("workflows", "crowd") for model in apps.get_app_config(app).get_models()]
    assert [model for model in [*models, type(run)] if model._base_manager.exists()] == [AuditEntry]


def test_queries_do_not_grow_with_rows(lab, member, tmp_path):
    client, url = member(lab.project, Role.OWNER), lab.project.get_absolute_url()
    urls = ["/", url, f"{url}settings/", "/api/projects/", *(f"/api{url}{r}/" for r in ("items", "media", "uploads"))]

    def queries_with(*names):
        for name in names:
            fill(lab.project, tmp_path, f"{name}.png")
            lab.run({"one": code("return 1")}, name=name)
            Project.objects.create(name=name).memberships.create(user=lab.project.memberships.get().user, role=1)
        with CaptureQueriesContext(connection) as queries:
            assert {client.get(each).status_code for each in urls} == {200}
        return len(queries)

    assert queries_with("a") == queries_with("b", "c", "d")
