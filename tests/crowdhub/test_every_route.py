"""Every URL pattern and socket, tried by people who have no business there. A new route is covered by itself."""

import itertools
import json
import re
from types import SimpleNamespace

import pytest
from asgiref.sync import async_to_sync
from asgiref.testing import ApplicationCommunicator
from django.contrib.admindocs.views import simplify_regex
from django.contrib.auth.models import User
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver

from crowdhub import asgi
from runs.live.consumers import FORBIDDEN
from tests.crowdhub.test_admin import OURS, fill

# In every table, the first row of the secret project has one id and that of the outsider's own has the other.
SECRET, OWN = 700_001, 800_001
METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]
ARGUMENT = re.compile(r"<(?:\w+:)?(\w+)>")
FILTERS = ["project", "workflow", "run"]
# Enough of a request to get past validation, as far as the check of access.
FIELDS = dict.fromkeys(FILTERS, SECRET) | {
    "name": "Mine",
    "revision": 0,
    "role": "viewer",
    "source": "simulated",
    "cron": "0 9 * * *",
}

OPEN_TO_ALL = {"/healthz", "/sign-in/", "/sign-out/"}
OPENED_BY_A_KEY = {  # which a guess is not
    "/sign-in/<str:token>/",
    "/setup/<str:token>/",
    "/invitations/<str:key>/",
    "/tasks/<str:token>/",
    "/task-media/<int:project_id>/<slug:content>/<slug:signature>",
}


def routes(patterns, prefix=""):
    for pattern in patterns:
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            yield simplify_regex(prefix + str(pattern.pattern))


def site_routes():
    """The admin's own tests cover its staff."""
    return sorted({route for route in routes(get_resolver().url_patterns) if not route.startswith("/admin/")})


def address(route, ids=()):
    """Arguments are filled from `ids`, then with the secret project's."""
    remaining = iter(ids)
    return ARGUMENT.sub(lambda _: str(next(remaining, SECRET)), route)


def signed_in(name):
    client = Client()
    client.force_login(User.objects.get(username=f"{name} owner"))
    return client


def ask(client, method, path):
    """Gives the response with the SQL that wrote anything, which it undoes."""
    with transaction.atomic(), CaptureQueriesContext(connection) as queries:
        response = client.generic(
            method, path, json.dumps(FIELDS), "application/json", QUERY_STRING=f"workflow={SECRET}"
        )
        response.getvalue()
        transaction.set_rollback(True)
    writes = [query["sql"] for query in queries if query["sql"].startswith(("INSERT", "UPDATE", "DELETE"))]
    return response, writes


@pytest.fixture
def people(lab):
    for name, first_id in ("Secret", SECRET), ("Own", OWN):
        with connection.cursor() as cursor:
            for model in OURS:
                cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [model._meta.db_table])
                cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [model._meta.db_table, first_id - 1])
        fill(lab, name)
    yield SimpleNamespace(stranger=Client(), outsider=signed_in("Own"), owner=signed_in("Secret"))
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM sqlite_sequence")


def test_a_stranger_is_sent_to_sign_in_everywhere(people):
    admin_routes = filter(re.compile("/admin/(?!login|logout)").match, routes(get_resolver().url_patterns))
    tries = [*itertools.product(set(site_routes()) - OPEN_TO_ALL, METHODS), *((route, "GET") for route in admin_routes)]
    faults = []
    for route, method in tries:
        response, writes = ask(people.stranger, method, address(route))
        refused = response.status_code in ((403, 404, 405, 410) if route in OPENED_BY_A_KEY else (401,))
        if writes or not (refused or response.get("Location", "").startswith(("/sign-in/", "/admin/login/"))):
            faults.append((method, route, response.status_code, writes))
    assert not faults, "\n".join(map(str, faults))


def test_a_member_of_another_project_finds_nothing_at_any_address(people):
    faults = []
    for route in set(site_routes()) - OPENED_BY_A_KEY:
        if not (count := len(ARGUMENT.findall(route))):
            continue
        statuses = (ask(people.owner, method, address(route))[0].status_code for method in METHODS)
        if all(status in (404, 405) for status in statuses):
            faults.append(f"{route} finds nothing for its owner either. Give fill() a row for it.")
        for own, method in itertools.product(range(count), METHODS):
            # Also through the outsider's own rows: the first of a table is a rehearsal's, and the second is live.
            paths = {address(route, [OWN + later] * own) for later in (0, 1)}
            replies = [ask(people.outsider, method, path) for path in paths]
            statuses = {response.status_code for response, _ in replies}
            if any(writes for _, writes in replies) or statuses == {400} or statuses - {400, 404, 405, 409}:
                faults.append(f"{method} {paths} gave {statuses}: a leak, or if only 400, FIELDS lacks something.")
    assert not faults, "\n".join(map(str, faults))


def test_naming_another_projects_rows_in_a_request_changes_nothing_there(people):
    def writes_to_the_secret(client):
        return {
            route
            for route, method in itertools.product(site_routes(), ["POST", "PUT", "PATCH"])
            if route.startswith("/api/") and not ARGUMENT.search(route)
            if any(re.search(rf"\b{SECRET}\b", sql) for sql in ask(client, method, route)[1])
        }

    assert writes_to_the_secret(people.owner) >= {
        "/api/runs/",
        "/api/workflows/",
        "/api/invitations/",
        "/api/schedules/",
    }
    assert writes_to_the_secret(people.outsider) == set()


def test_no_page_or_list_shows_another_projects_names(people):
    def shows_the_secret(client, path):
        queries = [{}, *({name: SECRET} for name in FILTERS)]
        return any(b"Secret" in client.get(path, query).getvalue() for query in queries)

    paths = [address(route, itertools.repeat(OWN)) for route in set(site_routes()) - {"/api/schema/"}]
    assert [path for path in paths if shows_the_secret(people.outsider, path)] == []
    assert all(shows_the_secret(people.owner, path) for path in ("/", "/runs/", "/api/workflows/"))


@async_to_sync
async def first_message(client, path):
    cookie = "; ".join(f"{name}={morsel.value}" for name, morsel in client.cookies.items())
    headers = [(b"origin", b"http://localhost"), (b"cookie", cookie.encode())]
    socket = ApplicationCommunicator(
        asgi.application, {"type": "websocket", "path": path, "headers": headers, "query_string": b""}
    )
    await socket.send_input({"type": "websocket.connect"})
    assert (await socket.receive_output(30))["type"] == "websocket.accept"
    message = await socket.receive_output(30)
    await socket.send_input({"type": "websocket.disconnect", "code": 1000})
    await socket.wait(30)
    return message.get("text", message.get("code"))


def test_no_socket_tells_a_stranger_or_an_outsider_anything(people):
    *sockets, _everything_else = routes(asgi.sockets)
    for route in sockets:
        path = address(route)
        assert first_message(people.owner, path) != FORBIDDEN, route
        assert first_message(people.stranger, path) == FORBIDDEN, route
        assert first_message(people.outsider, path) == (FORBIDDEN if ARGUMENT.search(route) else "[]"), route
