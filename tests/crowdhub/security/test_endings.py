"""What a removal, a deactivation and a new password end, and who may bring in projects and people."""

import pytest
from asgiref.sync import async_to_sync, sync_to_async
from asgiref.testing import ApplicationCommunicator
from django.contrib.auth.models import User
from django.test import Client

from crowdhub import asgi
from crowdhub.accounts.tokens import create_token
from runs.crowd.models import Study
from runs.live import consumers, tail
from tests.installation import PASSWORD
from tests.lab import crowd_task, texts
from workflows import members
from workflows.models import Project, Role


def remove(user, admin):
    members.remove_member(membership=user.memberships.first(), by=admin)


def deactivate(user, admin):
    user.is_active = False
    user.save()


def change_password(user, admin):
    user.set_password("another long password")
    user.save()


async def open_socket(client, path, origin="http://localhost:8000"):
    headers = {"origin": origin, "host": "localhost:8000", "cookie": f"sessionid={client.cookies['sessionid'].value}"}
    scope = {"type": "websocket", "path": path, "query_string": b"", "scheme": "ws"}
    scope["headers"] = [(name.encode(), value.encode()) for name, value in headers.items() if value]
    socket = ApplicationCommunicator(asgi.application, scope)
    await socket.send_input({"type": "websocket.connect"})
    return socket, (await socket.receive_output(30))["type"]


async def close(socket):
    await socket.send_input({"type": "websocket.disconnect", "code": 1000})
    await socket.wait(30)


@pytest.mark.parametrize("end", [remove, deactivate, change_password])
def test_idle_sockets_close_and_tokens_stop(lab, client, admin_user, monkeypatch, end):
    monkeypatch.setattr(tail, "HEARTBEAT_SECONDS", 0.1)
    monkeypatch.setattr(consumers, "RECHECK_SECONDS", 0)
    user = User.objects.create_user("ada", password=PASSWORD)
    lab.project.memberships.create(user=user, role=Role.VIEWER)
    lab.run({"judge": crowd_task()}, items=texts(2))
    paths = [f"/ws/runs/{lab.project.runs.get().pk}/", f"/ws/studies/{Study.objects.get().pk}/"]
    script = Client(headers={"Authorization": f"Bearer {create_token(user=user, name='Script')[1]}"})
    assert script.get("/api/runs/").status_code == 200
    client.force_login(user)

    @async_to_sync
    async def closing_codes():
        sockets, codes = [(await open_socket(client, path))[0] for path in paths], []
        for socket in sockets:
            assert "text" in await socket.receive_output(30)
        await sync_to_async(end)(user, admin_user)
        for socket in sockets:
            while (message := await socket.receive_output(30))["type"] != "websocket.close":
                assert message["text"] == "[]"
            codes.append(message["code"])
            await close(socket)
        return codes

    assert closing_codes() == [consumers.FORBIDDEN] * 2
    User.objects.update(is_active=True)  # which brings nothing back
    assert script.get("/api/runs/").status_code == 401
    assert client.get(lab.project.get_absolute_url()).status_code == (404 if end is remove else 302)


def test_a_token_goes_on_serving_its_users_other_projects(ada, admin_user):
    for name in "AB":
        Project.objects.create(name=name).memberships.create(user=ada, role=Role.VIEWER)
    script = Client(headers={"Authorization": f"Bearer {create_token(user=ada, name='Script')[1]}"})
    remove(ada, admin_user)
    assert [project["name"] for project in script.get("/api/projects/").json()["results"]] == ["B"]


def test_hashing_the_same_password_anew_ends_nothing(ada, client, settings):
    create_token(user=ada, name="Script")
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.ScryptPasswordHasher", *settings.PASSWORD_HASHERS]
    assert client.login(username="ada", password=PASSWORD)
    assert User.objects.get().password.startswith("scrypt")
    assert ada.api_tokens.exists()


def test_a_socket_must_come_from_one_of_our_own_pages(transactional_db, admin_client):
    @async_to_sync
    async def is_accepted(origin):
        socket, answer = await open_socket(admin_client, "/ws/runs/", origin)
        await close(socket)
        return answer == "websocket.accept"

    origins = ["http://localhost:8000", "http://localhost:8888", "http://elsewhere.example", "null", ""]
    assert list(filter(is_accepted, origins)) == origins[:1]


@pytest.mark.parametrize("trust", ["none", "staff", "everyone"])
def test_on_a_public_server_only_staff_bring_in_projects_and_newcomers(ada, client, admin_client, settings, trust):
    settings.IS_PUBLIC, settings.TRUST_EVERY_USER, is_trusted = True, trust == "everyone", trust != "none"
    User.objects.filter(pk=ada.pk).update(is_staff=trust == "staff")
    client.force_login(ada)
    assert client.post("/api/projects/", {"name": "Mine"}).status_code == (201 if is_trusted else 403)
    assert client.post("/", {"name": "Mine too"}).status_code == (302 if is_trusted else 403)

    project = Project.objects.create(name="Birds")
    project.memberships.create(user=ada, role=Role.OWNER)
    first, second = (members.invite(project_id=project.pk, role=Role.VIEWER, by=ada)[1] for _ in range(2))
    Client().post(f"/invitations/{first}/", {"username": "new", "password1": PASSWORD, "password2": PASSWORD})
    assert User.objects.filter(username="new").exists() == is_trusted
    assert admin_client.post(f"/invitations/{second}/").url == project.get_absolute_url()
