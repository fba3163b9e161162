"""Schemathesis on the OpenAPI document: no request, valid or not, gets a 500.

The suite tries a few seeded requests on some operations. `CROWDHUB_FUZZ=100` tries that many on every operation, as an
owner and as an administrator; `CROWDHUB_FUZZ_SEED` gives other requests, and `CROWDHUB_FUZZ_PATHS` is a pattern.

Requests go to Django in this process and are rolled back, so no worker ever runs what they start.
"""

import os
import re
import socket
import traceback
from urllib.parse import urlsplit

import pytest
import requests
import schemathesis
from django.db import transaction
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode

from tests.crowdhub.test_every_route import ARGUMENT, FILTERS, SECRET, TABLE, people  # noqa: F401
from workflows.sandbox import command

DEPTH = int(os.environ.get("CROWDHUB_FUZZ", "0"))
SEED = int(os.environ.get("CROWDHUB_FUZZ_SEED", "8"))
PATHS = os.environ.get("CROWDHUB_FUZZ_PATHS", "" if DEPTH else r"^/api/(runs|schedules|projects)/$|/rows/|/items/$")
# What the databases, or JSON's writers, take differently, and Schemathesis seldom draws.
AWKWARD = ["a\x00b", "\ud800", "9" * 30, "²", "x" * 5000, -1, 2**63 - 1, 2**63, -(2**63) - 1, 10**400, 1e308]
AWKWARD += [[], {}, None, [2**63], ["\x00"], "0001-01-01", "9999-12-31T23:59:59-14:00", "0001-01-01T00:00+14:00"]


@pytest.fixture
def nothing_leaves(people, monkeypatch):  # noqa: F811
    """The database's driver has its connection already, and does not use Python's sockets."""

    def refuse(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "not in a test")

    for name in "connect", "connect_ex", "sendto":
        monkeypatch.setattr(socket.socket, name, refuse)
    for name in "getaddrinfo", "gethostbyname":
        monkeypatch.setattr(socket, name, refuse)
    monkeypatch.setattr(command, "subprocess", None)


def known_fields(path):
    shape = re.sub(r"\{\w+\}", "<>", path)
    return next((line.fields for route, line in TABLE.items() if ARGUMENT.sub("<>", route) == shape), {})


def aim(case, random):
    """Mostly at rows that exist, and now and then with one awkward value."""
    known = known_fields(case.path)
    for name in case.path_parameters or ():
        if random.random() < 0.95:
            case.path_parameters[name] = known.get(name, SECRET + (name == "id" and random.random() < 0.3))
    real = dict.fromkeys(FILTERS, SECRET) | {"label": "first", "other": SECRET + 1} | known
    for fields in case.query, case.body:
        if isinstance(fields, dict) and fields:
            fields |= {name: real[name] for name in fields if name in real and random.random() < 0.85}
            if random.random() < 0.4:
                fields[random.choice(sorted(fields))] = random.choice(AWKWARD)


def send(client, case):
    """Gives None where HTTP cannot carry the case."""
    try:
        parts = case.as_transport_kwargs(base_url="http://localhost")
        request = requests.Request(**parts).prepare()
    except Exception:
        return None
    address, kind = urlsplit(request.url), request.headers.get("Content-Type", "")
    with transaction.atomic():
        response = client.generic(request.method, f"{address.path}?{address.query}", request.body or b"", kind)
        response.getvalue()
        transaction.set_rollback(True)
    return response


def fuzz(operation, clients, examples, faults, statuses):
    cases = st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode])

    @seed(SEED)
    @settings(max_examples=examples, phases=[Phase.generate], database=None, suppress_health_check=list(HealthCheck))
    @given(cases, st.randoms(use_true_random=True))
    def attempt(case, random):
        aim(case, random)
        for client in clients:
            if (response := send(client, case)) is None:
                return
            statuses.append(response.status_code)
            if response.status_code >= 500:
                error = response.exc_info and response.exc_info[1]
                frames = traceback.extract_tb(error.__traceback__) if error else []
                ours = [f"{frame.filename}:{frame.lineno}" for frame in frames if "site-packages" not in frame.filename]
                sent = ascii((case.path_parameters, case.query, case.body))[:300]
                faults.setdefault((operation.label, type(error), *ours[-1:]), f"{ascii(error)[:200]} from {sent}")

    attempt()


@pytest.mark.timeout(0 if DEPTH else 180)
def test_no_request_gets_a_server_error(people, nothing_leaves):  # noqa: F811
    schema = schemathesis.openapi.from_dict(people.owner.get("/api/schema/?format=json").json())
    faults, statuses = {}, []
    for operation in [result.ok() for result in schema.get_all_operations()]:
        if re.search(PATHS, operation.path):
            try:
                fuzz(operation, [people.owner, people.admin], DEPTH or 12, faults, statuses)
            except Unsatisfiable:
                faults[operation.label] = "no request could be made"
    accepted = sum(status < 400 for status in statuses)
    print(f"{len(statuses)} requests, {accepted} accepted, {statuses.count(404)} not found")
    assert not faults, "\n".join(f"{where}: {what}" for where, what in faults.items())
    assert accepted > len(statuses) / 10, "Too few requests got past validation."
