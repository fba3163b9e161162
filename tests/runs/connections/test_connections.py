import asyncio
import json
import time
import traceback

import pytest
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.test import Client

from runs.connections.errors import NotAllowed, NotSent, Unanswered
from runs.connections.lookup import find_connection
from runs.connections.models import Connection
from runs.connections.services import add_connection, allow_site_connections, change_connection, try_connection
from tests.loopback import Loopback
from workflows.errors import BlockError, Refusal
from workflows.models import AuditEntry
from workflows.projects import create_project

SECRET = 'sk-4711/secret+"key'
ELSEWHERE = "https://example.invalid"  # stored, and never asked


@pytest.fixture
def server():
    with Loopback() as server:
        yield server


@pytest.fixture
def connection(db, server):
    return add_connection(name="api", kind="http", url=f"{server.url}/v1", secret=SECRET, allow_private=True, by=None)


@pytest.fixture
def owner(db):
    user = User.objects.create_user("owner")
    user.project = create_project(name="Mine", owner=user)
    return user


def test_the_secret_goes_to_the_server_and_is_masked_in_what_comes_back(connection, server):
    assert server.requests == []
    server.reply = lambda request: (401, json.dumps(request.headers["Authorization"]), ("X-Key", SECRET))
    with connection.client() as client:
        response = client.get("models")
    assert (server.requests[0].path, server.requests[0].headers["Authorization"]) == ("/v1/models", f"Bearer {SECRET}")
    assert (response.json(), response.headers["X-Key"]) == ("Bearer [secret]", "[secret]")
    assert "Authorization" not in response.request.headers
    assert "secret+" not in f"{list(Connection.objects.values())} {list(AuditEntry.objects.values())}"


def test_a_garbled_reply_that_quotes_the_secret_does_not_put_it_in_a_traceback(connection, server):
    server.reply = lambda request: request.socket.write(f"{SECRET}\r\n\r\n".encode()) and None
    with pytest.raises(Unanswered) as caught, connection.client() as client:
        client.get("")
    assert not isinstance(caught.value, NotSent)
    assert "[secret]" in str(caught.value) and "secret+" not in "".join(traceback.format_exception(caught.value))


def test_no_redirect_or_link_leads_to_another_server(connection, server):
    with Loopback() as other, connection.client() as client:
        server.reply = lambda request: (302, "", ("Location", other.url))
        assert client.get("").status_code == 302
        with pytest.raises(NotAllowed):
            client.get(other.url)
        assert other.requests == []
    connection = change_connection(connection, url=other.url, secret="", allow_private=True, by=None)
    with pytest.raises(NotSent), connection.client() as client:  # it has closed
        client.get("")


def test_a_reply_is_bounded_in_size_and_time(connection, server):
    def drip(request):
        for byte in b"HTTP/1.1 200 OK\r\nX: " + b"x" * 500:
            request.socket.write(bytes([byte]))
            time.sleep(0.02)

    for reply, message in [
        (lambda request: (200, "x" * 2000), "more than 1,000 bytes"),
        (lambda request: (200, "x", ("Content-Encoding", "gzip")), "compressed"),
    ]:
        server.reply = reply
        with pytest.raises(Unanswered, match=message), connection.client(max_bytes=1000) as client:
            client.get("")
    server.reply = drip
    with pytest.raises(Unanswered, match=r"within 0\.2 seconds"), connection.client(seconds=0.2) as client:
        client.get("")


def test_a_name_that_leads_to_a_private_address_needs_an_administrator_in_office(owner, server):
    admin, url = User.objects.create_superuser("admin"), f"http://localhost:{server.port}"
    fields = {"name": "api", "kind": "http", "url": url, "project": owner.project}
    with pytest.raises(Refusal, match="private address"):
        add_connection(by=owner, **fields)
    with pytest.raises(PermissionDenied):
        add_connection(by=owner, allow_private=True, **fields)
    assert try_connection(add_connection(by=admin, allow_private=True, **fields), by=owner)[0]
    with pytest.raises(Refusal, match="private address"):
        change_connection(Connection.objects.get(), url=f"{url}/other", by=owner)
    User.objects.filter(pk=admin.pk).update(is_superuser=False)
    assert "private address" in try_connection(Connection.objects.get(), by=owner)[1]
    with pytest.raises(NotAllowed):
        asyncio.run(Connection.objects.get().async_client().get(""))
    assert len(server.requests) == 1


def test_a_secret_never_follows_a_new_url(connection, server):
    with pytest.raises(Refusal, match="Enter the secret again"):
        change_connection(connection, url=f"{server.url}/v2", allow_private=True, by=None)
    Connection.objects.update(url=f"{server.url}/v2")
    assert (try_connection(Connection.objects.get(), by=None)[0], server.requests) == (False, [])


def test_a_users_own_project_spends_through_the_site_only_once_approved(connection, owner):
    with pytest.raises(BlockError, match="may not use the site's"):
        find_connection(owner.project.pk, "api", kind="http")
    with pytest.raises(PermissionDenied):
        allow_site_connections(owner.project, allowed=True, by=owner)
    allow_site_connections(owner.project, allowed=True, by=User.objects.create_superuser("admin"))
    assert find_connection(owner.project.pk, "", kind="http") == connection
    own = add_connection(name="api", kind="http", url=ELSEWHERE, project=owner.project, by=owner)
    assert find_connection(owner.project.pk, "api", kind="http") == own


def test_no_page_or_route_gives_the_secret_back(owner):
    client, home = Client(), f"/projects/{owner.project.pk}/connections/"
    client.force_login(owner)
    form = {"name": "pool", "url": ELSEWHERE, "secret": "hunter2hunter2", "setting_experiment_id": "x"}
    refused = client.post(f"{home}new/?kind=sona", form)
    assert "experiment_id" in refused.text and not Connection.objects.exists()
    saved = client.post(f"{home}new/?kind=sona", form | {"setting_experiment_id": "12"}, follow=True)
    stored = Connection.objects.get()
    route = f"/api/connections/{stored.pk}/"
    replaced = client.patch(route, {"secret": "hunter2 again"}, "application/json")
    assert (stored.settings, replaced.json()["has_secret"]) == ({"experiment_id": 12}, True)
    assert Connection.objects.get().sealed_secret != stored.sealed_secret
    pages = [refused, saved, replaced, client.get(stored.get_absolute_url()), client.get("/api/connections/")]
    assert not any("hunter2" in page.text or "gAAAA" in page.text for page in pages)
    forms = {each["name"]: each["schema"] for each in client.get(f"/api/projects/{owner.project.pk}/platforms/").json()}
    assert forms["sona"]["properties"]["connection"]["connections"] == ["pool"]


def test_a_price_list_keeps_its_lines_on_the_page(owner):
    client, prices = Client(), "\r\n".join(f"model-{number} 0.15 0.60" for number in range(40))
    client.force_login(owner)
    form = {"name": "models", "url": ELSEWHERE, "setting_prices": prices, "setting_currency": "USD"}
    form |= {"setting_token_limit_name": "auto", "setting_response_format": "json_schema"}
    client.post(f"/projects/{owner.project.pk}/connections/new/?kind=openai", form)
    assert f"{prices}</textarea>" in client.get(Connection.objects.get().get_absolute_url()).text
