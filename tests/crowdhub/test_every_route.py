"""Every page, API route, download and socket, tried with each method by each kind of person.

The files in routes/ say who may do what, one route to a line, and a route that they lack fails the walk:

    /api/runs/<pk>/retry/   POST=editor
    /api/runs/<pk>/rows/    GET=viewer   {"block": "first"}

The levels are those of `ALLOWED`. A method that is not named must change nothing, and show no more than the others.
Optional JSON at the end is added to the request's fields. Each argument in the path becomes the id of a row that
`fill()` has made: the first of its table, 700001, unless the JSON names the argument.
"""

import copy
import itertools
import json
import re
import socket
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest
from asgiref.sync import async_to_sync
from asgiref.testing import ApplicationCommunicator
from django.contrib.admindocs.views import simplify_regex
from django.contrib.auth.models import User
from django.db import connection, transaction
from django.db.models import AutoField
from django.test import Client
from django.urls import URLResolver, get_resolver

from crowdhub import asgi
from crowdhub.copying import set_last_id
from runs.crowd.models import Study
from runs.live.consumers import FORBIDDEN
from tests.crowdhub.test_admin import OURS, fill
from workflows.models import Membership, Role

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

MEMBERS = ["viewer", "editor", "owner", "admin"]
VISITORS = ["stranger", "participant"]
ALLOWED = {
    "anyone": [*VISITORS, "outsider", *MEMBERS],
    "user": ["outsider", *MEMBERS],  # whoever is signed in, each seeing only their own
    "viewer": MEMBERS,
    "editor": MEMBERS[1:],
    "owner": MEMBERS[2:],
    "admin": MEMBERS[3:],
    "self": ["owner"],  # the row is one person's own
    "key": [],  # a secret in the request opens it, which a guess is not
}
UNLOGGED = {  # one person's own affairs, and drafts, whose saved version is logged
    "/sign-out/",
    "/api/workflows/<pk>/draft/",
    "/api/workflows/<pk>/restore/",
}


def read_table():
    table = {}
    for file in sorted(Path(__file__).with_name("routes").glob("*.txt")):
        for line in filter(None, (line.partition("#")[0].strip() for line in file.read_text().splitlines())):
            rules, brace, fields = line.partition("{")
            route, *levels = rules.split()
            assert route not in table, f"{route} is listed twice"
            levels = dict(level.split("=") for level in levels)
            table[route] = SimpleNamespace(levels=levels, fields=json.loads(brace + fields or "{}"), file=file.stem)
    return table


TABLE = read_table()
OPENED_BY_A_KEY = {route for route, line in TABLE.items() if "key" in line.levels.values()}


def routes(patterns, prefix=""):
    for pattern in patterns:
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            yield ARGUMENT.sub(r"<\1>", simplify_regex(prefix + str(pattern.pattern)))


def site_routes():
    """The admin's own tests cover its staff."""
    return sorted({route for route in routes(get_resolver().url_patterns) if not route.startswith("/admin/")})


def address(route, ids=()):
    """Arguments are filled from `ids`, then with the secret project's."""
    remaining, named = iter(ids), TABLE[route].fields if route in TABLE else {}
    return ARGUMENT.sub(lambda argument: str(next(remaining, named.get(argument[1], SECRET))), route)


def signed_in(name):
    client = Client(raise_request_exception=False)
    client.force_login(User.objects.get(username=name))
    return client


def ask(client, method, path, fields=None):
    """Gives the response with the SQL that wrote anything, and undoes both that and any change of cookies."""
    writes, cookies = [], copy.deepcopy(client.cookies)

    def note(execute, sql, parameters, *others):
        if sql.lstrip().startswith(("INSERT", "UPDATE", "DELETE")) and "accounts_throttle" not in sql:
            writes.append(f"{sql} {parameters}")
        return execute(sql, parameters, *others)

    query = urlencode({"workflow": SECRET} | (fields or {}))
    with transaction.atomic(), connection.execute_wrapper(note):
        body = json.dumps(FIELDS | (fields or {}))
        response = client.generic(method, path, body, "application/json", QUERY_STRING=query)
        response.getvalue()
        transaction.set_rollback(True)
    client.cookies = cookies
    return response, writes


def is_refusal(response):
    to_sign_in = response.get("Location", "").startswith(("/sign-in/?next=", "/admin/login/"))
    return to_sign_in or response.status_code in (401, 403, 404, 405, 410)


NUMBERED = [model for model in OURS if isinstance(model._meta.pk, AutoField)]


@pytest.fixture(autouse=True)
def no_name_leads_anywhere(monkeypatch):
    """The walk presses every button, and some of them call outside services."""
    resolve = socket.getaddrinfo

    def only_loopback(host, *arguments, **options):
        if host not in ("127.0.0.1", "localhost"):
            raise socket.gaierror(socket.EAI_NONAME, "not in a test")
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)


@pytest.fixture
def people(lab):
    for name, first_id in ("Covert", SECRET), ("Own", OWN):
        for model in NUMBERED:
            set_last_id(model, first_id - 1)
        fill(lab, name)
    for role in Role.VIEWER, Role.EDITOR:
        Membership.objects.create(project_id=SECRET, user=User.objects.create_user(role.name.lower()), role=role)
    User.objects.create_superuser("admin")
    participant = Client()
    participant.get(f"/tasks/{Study.objects.get(workflow=SECRET, source='live').token}/")
    assert participant.cookies["crowdhub_participant"]
    names = {"outsider": "Own owner", "owner": "Covert owner"}
    users = {name: signed_in(names.get(name, name)) for name in ALLOWED["user"]}
    yield SimpleNamespace(stranger=Client(), participant=participant, **users)
    for model in NUMBERED:
        set_last_id(model, 0)


def test_the_table_lists_every_route_and_no_other():
    *sockets, _everything_else = routes(asgi.sockets)
    known = {*site_routes(), *sockets}
    assert sorted(known - set(TABLE)) == [], "Say who may use these, in a file of tests/crowdhub/routes/."
    assert sorted(set(TABLE) - known) == []


def faults_of(route, method, person, response, writes):
    levels = TABLE[route].levels
    if response.status_code >= 500 and route != "/healthz":  # which has no workers to report
        yield "it failed"
    if method not in levels:
        may_see = any(person in ALLOWED[level] for level in levels.values())
        if writes or not (may_see or is_refusal(response)):
            yield "the table does not name this method"
    elif person not in ALLOWED[levels[method]]:
        # A serializer that offers only one's own projects answers 400 to another's id.
        hides_it = response.status_code == 400 and not ARGUMENT.search(route)
        is_sent_home = levels[method] == "key" and response.get("Location") == "/"
        if writes or not (is_refusal(response) or hides_it or is_sent_home):
            yield "it should be refused"
        elif person == "outsider" and response.status_code == 403 and levels[method] in MEMBERS[:-1]:
            yield "it should not be found"
    elif is_refusal(response):
        yield "it should be allowed. Does fill() make a row for it, or does it need fields?"
    elif response.status_code < 400 and route not in UNLOGGED and "inbox" not in route:
        is_download = response.get("Content-Disposition", "").startswith("attachment")
        if (writes or is_download) and not any("workflows_auditentry" in sql for sql in writes):
            yield "the audit log misses it"


def test_each_person_may_do_what_the_table_says_and_no_more(people):
    faults = []
    for route, method, person in itertools.product(sorted({*site_routes()} & {*TABLE}), METHODS, vars(people)):
        response, writes = ask(getattr(people, person), method, address(route), TABLE[route].fields)
        for fault in faults_of(route, method, person, response, writes):
            faults.append(f"{method} {route} gave the {person} {response.status_code}, {len(writes)} writes: {fault}")
    assert not faults, "\n".join(faults)


def test_only_staff_get_into_the_admin(people):
    admin_routes = filter(re.compile("/admin/(?!login|logout)").match, routes(get_resolver().url_patterns))
    for route, client in itertools.product(admin_routes, [people.stranger, people.owner]):
        assert is_refusal(client.get(address(route))), route


def test_ones_own_rows_are_no_way_into_anothers(people):
    faults = []
    for route in set(site_routes()) & set(TABLE) - OPENED_BY_A_KEY:
        for own, method in itertools.product(range(1, len(ARGUMENT.findall(route))), TABLE[route].levels):
            # The first row of a table is a rehearsal's, and the second is live.
            paths = {address(route, [OWN + later] * own) for later in (0, 1)}
            replies = [ask(people.outsider, method, path, TABLE[route].fields) for path in paths]
            statuses = {response.status_code for response, _ in replies}
            if any(writes for _, writes in replies) or statuses == {400} or statuses - {400, 404, 405, 409}:
                faults.append(f"{method} {paths} gave {statuses}: a leak, or if only 400, it needs fields.")
    assert not faults, "\n".join(faults)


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
        return any(b"Covert" in client.get(path, query).getvalue() for query in queries)

    paths = [address(route, itertools.repeat(OWN)) for route in set(site_routes()) - {"/api/schema/"}]
    assert [path for path in paths if shows_the_secret(people.outsider, path)] == []
    assert all(shows_the_secret(people.owner, path) for path in ("/", "/runs/", "/api/workflows/"))


@async_to_sync
async def first_message(client, path, origin="http://localhost"):
    cookie = "; ".join(f"{name}={morsel.value}" for name, morsel in client.cookies.items())
    headers = [(b"origin", origin.encode()), (b"host", b"localhost"), (b"cookie", cookie.encode())]
    line = ApplicationCommunicator(
        asgi.application, {"type": "websocket", "path": path, "headers": headers, "query_string": b""}
    )
    await line.send_input({"type": "websocket.connect"})
    assert (await line.receive_output(30))["type"] == "websocket.accept"
    message = await line.receive_output(30)
    await line.send_input({"type": "websocket.disconnect", "code": 1000})
    await line.wait(30)
    return message.get("text", message.get("code"))


def test_each_socket_admits_whom_the_table_says(people):
    *sockets, _everything_else = routes(asgi.sockets)
    for route, (person, client) in itertools.product(sockets, vars(people).items()):
        is_admitted = first_message(client, address(route)) != FORBIDDEN
        assert is_admitted == (person in ALLOWED[TABLE[route].levels["SOCKET"]]), (route, person)
