import json

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.lab import code

SESSION = """
from django.contrib.auth.models import User
from django.test import Client
from workflows.models import Project
user = User.objects.create_user({name!r})
for project in Project.objects.filter(name={project!r}):
    project.memberships.create(user=user, role=1)
client = Client()
client.force_login(user)
print(client.cookies["sessionid"].value)
"""
SLOW = "import time\ntime.sleep(0.2)\nreturn 1"


def open_socket(site, path, session="", origin=None):
    headers = {"Cookie": f"sessionid={session}"}
    return connect(
        f"ws://127.0.0.1:{site.port}{path}", origin=origin or site.url, additional_headers=headers, proxy=None
    )


def receive(socket):
    return json.loads(socket.recv(timeout=60))


def assert_forbidden(socket):
    with pytest.raises(ConnectionClosed) as closed:
        receive(socket)
    assert closed.value.rcvd.code == 4403


def test_members_get_every_event_in_order_and_others_get_nothing(site):
    run = site.detach({"a": code(SLOW), "b": code("return 1 / 0", "a")})
    site.report("status", run, "--wait")
    member = site.python(SESSION.format(name="member", project="Study"))
    outsider = site.python(SESSION.format(name="outsider", project=""))
    path = f"/ws/runs/{run}/"
    retry = "from runs import models, services; services.retry_run(models.Run.objects.get(pk=1))"

    for session in ("", outsider):
        with open_socket(site, path, session) as socket:
            assert_forbidden(socket)
    with pytest.raises(InvalidStatus):
        open_socket(site, path, member, origin="http://elsewhere.example")
    with open_socket(site, path, member) as socket:
        [snapshot] = receive(socket)
    assert {label: block["state"] for label, block in snapshot["blocks"].items()} == {"a": "finished", "b": "failed"}

    with (
        open_socket(site, f"{path}?after=1", member) as socket,
        open_socket(site, "/ws/runs/", member) as listing,
        open_socket(site, "/ws/runs/", outsider) as outsiders_listing,
    ):
        events = receive(socket)
        assert receive(listing) == receive(outsiders_listing) == []
        site.python(retry)
        while events[-1]["blocks"].get("b", {}).get("attempts") != 2 or events[-1]["run"]["state"] != "failed":
            events += receive(socket)
        assert [event["number"] for event in events] == list(range(2, len(events) + 2))
        assert [summary["id"] for summary in receive(listing)] == [run]
        with pytest.raises(TimeoutError):
            assert not json.loads(outsiders_listing.recv(timeout=2.1))
            outsiders_listing.recv(timeout=2.1)  # that was a heartbeat

        site.sql("DELETE FROM workflows_membership")
        site.python(retry)
        assert_forbidden(socket)
