"""Bodies, JSON and rates, through the whole ASGI application."""

import json
import logging
from types import SimpleNamespace

import pytest
from asgiref.sync import async_to_sync
from asgiref.testing import ApplicationCommunicator
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from crowdhub import asgi
from crowdhub.accounts.tokens import create_token
from crowdhub.security import gate
from crowdhub.telemetry import traffic
from runs.crowd.models import Participant
from runs.crowd.participation import views
from runs.live.consumers import TALKED
from tests.runs.crowd.people import Person, publish
from workflows import json_bounds, rates
from workflows.errors import Refusal
from workflows.models import Project

CLASSROOM, ELSEWHERE = "192.0.2.1", "192.0.2.2"  # only ever named, as a request's origin
CSRF_TOKEN = "c" * 32


@async_to_sync
async def send(path, pieces=(), *, ends=True, address=CLASSROOM, **headers):
    headers = {"host": "localhost", "content_type": "application/json"} | headers
    scope = {"type": "http", "http_version": "1.1", "method": "POST" if pieces else "GET", "path": path}
    scope |= {"query_string": b"", "client": (address, 1)}
    scope["headers"] = [(name.replace("_", "-").encode(), str(value).encode()) for name, value in headers.items()]
    line = ApplicationCommunicator(asgi.application, scope)
    for piece in pieces:
        await line.send_input({"type": "http.request", "body": piece, "more_body": True})
    if ends:
        await line.send_input({"type": "http.request"})
    start, body = await line.receive_output(30), await line.receive_output(30)
    await line.wait(30)
    return SimpleNamespace(status=start["status"], headers=dict(start["headers"]), text=body["body"].decode())


@pytest.fixture
def bearer(lab, admin_user):
    return f"Bearer {create_token(user=admin_user, name='Script')[1]}"


def test_a_chunked_body_is_read_whole(bearer):
    reply = send("/api/projects/", [b'{"name": "Bi', b'rds"}'], authorization=bearer, transfer_encoding="chunked")
    assert (reply.status, json.loads(reply.text)["name"]) == (201, "Birds")


@pytest.mark.parametrize("path", ["/sign-in/", "/tasks/abc/", "/api/projects/"])
def test_a_body_over_its_limit_is_refused_before_its_end(path, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 10**6
    declared = send(path, [b"{"], ends=False, content_length=2**32 if "api" in path else 10**6 + 1)
    chunked = send(path, [b" " * 600_000] * 2, ends=False, transfer_encoding="chunked")
    assert [(reply.status, "MB" in reply.text) for reply in (declared, chunked)] == [(413, True)] * 2


def test_only_uploads_may_be_larger(bearer, lab, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 1000
    rows = json.dumps([{"text": "a" * 2000}]).encode()
    headers = {"authorization": bearer, "content_length": len(rows)}
    assert send(f"/api/projects/{lab.project.pk}/items/", [rows], **headers).status == 201
    assert send("/api/projects/", [rows], **headers).status == 413


def test_a_large_file_is_taken_from_a_token_or_a_session_with_its_csrf_token(lab, bearer, admin_user, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 1000
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(admin_user)
    browser.cookies["csrftoken"] = CSRF_TOKEN

    def upload(client, **headers):
        file = SimpleUploadedFile("items.csv", b"text\n" + b"a\n" * 1000)
        return client.post(f"/api/projects/{lab.project.pk}/uploads/", {"file": file}, headers=headers).status_code

    assert upload(Client(), authorization=bearer) == upload(browser, x_csrftoken=CSRF_TOKEN) == 201
    assert upload(browser) == 403


@pytest.mark.parametrize(
    ("path", "host", "status"),
    [("/api/projects/", "localhost", 401), ("/api/nothing/", "localhost", 404), ("/api/projects/", "other", 400)],
)
def test_nothing_of_a_strangers_large_body_is_read(lab, monkeypatch, path, host, status):
    reads = []

    async def read(receive):
        reads.append(receive)
        return {"type": "http.disconnect"}

    monkeypatch.setattr(gate, "_next_or_end", read)
    form = {"content_type": "multipart/form-data; boundary=b", "cookie": f"csrftoken={CSRF_TOKEN}"}
    reply = send(path, [b"--b"], ends=False, content_length=10**9, host=host, **form)
    assert (reply.status, reads) == (status, [])


def test_a_body_that_stops_changes_nothing(bearer, monkeypatch):
    monkeypatch.setattr(gate, "SILENCE_SECONDS", 0.05)
    reply = send("/api/projects/", [b'{"name": "Birds"}'], ends=False, authorization=bearer, content_length=99)
    assert (reply.status, Project.objects.filter(name="Birds").exists()) == (408, False)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[" * 100_000, "nested over 100"),
        ("[" + "[]," * 1_000_001 + "0]", "over 2,000,000 values"),
        ('{"a": "\\ud800"}', "half of a character"),
        ('{"a": 1e999}', "infinite"),
        ('{"a": NaN}', "NaN"),
        (f'{{"a": {2**64}}}', "over 64 bits"),
        ('"' + '\\"' * 500_000, "not valid JSON"),
    ],
    ids=lambda text: text[:18],
)
def test_hostile_json_is_refused_in_a_body_and_in_a_form(admin_client, text, words):
    as_body = admin_client.post("/api/runs/", text, content_type="application/json")
    as_field = admin_client.post("/api/runs/", {"workflow": 1, "parameters": text})
    assert [(reply.status_code, words in reply.text) for reply in (as_body, as_field)] == [(400, True)] * 2


def test_json_at_its_limits_is_read_and_brackets_in_text_do_not_count():
    deepest = '["\\"' + "[" * 500 + '\\ud83d\\ude00",' + "[" * 99 + "]" * 100
    assert json_bounds.read_json(deepest.encode(), what="It") == json.loads(deepest)
    with pytest.raises(Refusal, match="nested"):
        json_bounds.read_json(f"[{deepest}]".encode(), what="It")


@pytest.mark.parametrize(("path", "name"), [("/api/runs/", "started_after"), ("/api/audit-log/", "since")])
def test_filters_take_any_offset_and_refuse_what_no_column_holds(admin_client, path, name):
    queries = [{name: "2020-01-01T00:00-17:26"}, {name: "0001-01-01T00:00+14:00"}, {"project": 2**63}]
    assert [admin_client.get(path, query).status_code for query in queries] == [200, 400, 400]


@pytest.fixture
def now(monkeypatch):
    clock = SimpleNamespace(seconds=0, monotonic=lambda: clock.seconds)
    monkeypatch.setattr(rates, "time", clock)
    return clock


def test_an_address_past_its_rate_waits_and_nobody_else_does(lab, now, monkeypatch):
    monkeypatch.setattr(gate, "OTHER_REQUESTS", rates.Rate(3, seconds=60))
    replies = [send("/api/projects/") for _ in range(4)]
    assert [reply.status for reply in replies] == [401, 401, 401, 429]
    assert replies[-1].headers[b"retry-after"] == b"20"
    assert send("/tasks/abc/").status == send("/task-media/1/abc/def").status == 404
    assert send("/api/projects/", address=ELSEWHERE).status == 401
    assert {send("/api/projects/", address="127.0.0.1").status for _ in range(4)} == {401}
    now.seconds = 20
    assert [send("/api/projects/").status for _ in range(2)] == [401, 429]


def test_refusals_are_logged_and_counted_without_their_path_or_address(lab, settings, caplog):
    def counted():
        return traffic.collector().get_sample_value("crowdhub_requests_total", {"area": "tasks", "status": "413"}) or 0

    settings.METRICS_TOKEN, before = "t" * 32, counted()
    with caplog.at_level(logging.INFO, "crowdhub.requests"):
        send("/tasks/abc/", [b"{"], ends=False, content_length=10**9)
    [line] = caplog.records
    assert (line.fields, counted()) == ({"area": "tasks", "status": 413}, before + 1)
    assert "25 MB" in line.message and "abc" not in line.message and CLASSROOM not in line.message


def test_a_lecture_hall_behind_one_address_is_never_slowed(now):
    tasks, newcomers = (rates.Rate(rate.most, seconds=rate.seconds) for rate in (gate.TASK_REQUESTS, views.NEWCOMERS))
    assert not any(newcomers.take(CLASSROOM) or any(tasks.take(CLASSROOM) for _ in range(10)) for _ in range(1500))
    for now.seconds in range(120):
        assert not any(tasks.take(CLASSROOM) for _ in range(400))


def test_the_factor_scales_rates_or_lifts_them(now, settings):
    def allowed(factor):
        settings.RATE_FACTOR, rate = factor, rates.Rate(2, seconds=60)
        return sum(not rate.take(f"2001:db8::{number}") for number in range(9))

    assert [allowed(factor) for factor in (1, 3, 0)] == [2, 6, 9]


def test_too_many_newcomers_are_asked_to_come_back_and_those_at_work_go_on(lab, now, monkeypatch):
    monkeypatch.setattr(views, "NEWCOMERS", rates.Rate(2, seconds=3600))
    publish(lab, items=10)
    people = [Person() for _ in range(3)]
    for person in people:
        person.client.defaults["REMOTE_ADDR"] = CLASSROOM
    first, _, third = (person.start() for person in people)
    assert (third.heading, Participant.objects.count()) == ("This task is not open at the moment", 2)
    assert first.send().items
    now.seconds = 1800
    assert third.look().start().items


def test_sockets_are_counted_and_may_not_talk(lab, admin_user, monkeypatch):
    monkeypatch.setattr(gate, "SOCKETS", 1)
    client = Client()
    client.force_login(admin_user)
    cookie = f"sessionid={client.cookies['sessionid'].value}".encode()
    headers = [(b"origin", b"http://localhost"), (b"host", b"localhost"), (b"cookie", cookie)]

    async def connect():
        scope = {"type": "websocket", "path": "/ws/runs/", "headers": headers, "query_string": b""}
        line = ApplicationCommunicator(asgi.application, scope | {"client": (CLASSROOM, 1)})
        await line.send_input({"type": "websocket.connect"})
        return line, (await line.receive_output(30))["type"]

    async def leave(line):
        await line.send_input({"type": "websocket.disconnect", "code": 1000})
        await line.wait(30)

    @async_to_sync
    async def scenario():
        (first, admitted), (second, refused) = await connect(), await connect()
        assert (admitted, refused) == ("websocket.accept", "websocket.close")
        await first.send_input({"type": "websocket.receive", "text": "Hello"})
        while (message := await first.receive_output(30))["type"] != "websocket.close":
            pass
        assert message["code"] == TALKED
        await leave(first)
        await leave(second)
        third, admitted = await connect()
        assert admitted == "websocket.accept"
        await leave(third)

    scenario()
