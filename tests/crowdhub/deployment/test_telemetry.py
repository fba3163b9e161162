import io
import json
import logging

import pytest
from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext
from prometheus_client.parser import text_string_to_metric_families

from crowdhub.telemetry import gauges, logs
from crowdhub.telemetry.masking import Masker
from crowdhub.telemetry.token import checked_token
from runs.connections.holds import hold_effects
from runs.crowd.models import Study
from runs.crowd.participation import views
from runs.engine.clusters import beat
from runs.models import Cluster
from tests.lab import code, crowd_task, texts
from tests.runs.crowd.people import Person
from workflows.blocks.registry import block_types
from workflows.errors import Refusal

TOKEN = "t" * 32
MASK = Masker(["the-secret-key"], ["postgresql://hub:p%40ssword@db/hub", "smtp://[bad"])


@pytest.fixture
def log(caplog):
    """Gives the lines so far, as a server would write them."""
    stream = io.StringIO()
    handler = logging.StreamHandler(stream)
    handler.setFormatter(logs.JsonLines(MASK))
    logging.root.addHandler(handler)
    for name in ("crowdhub", "runs"):
        caplog.set_level(logging.INFO, name)
    yield lambda: [json.loads(line) for line in stream.getvalue().splitlines()]
    logging.root.removeHandler(handler)


@pytest.fixture
def scrape(client, settings):
    settings.METRICS_TOKEN = TOKEN

    def scrape():
        text = client.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).text
        samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
        return {(each.name.removeprefix("crowdhub_"), *each.labels.values()): each.value for each in samples}

    return scrape


@pytest.mark.parametrize(
    "text",
    [
        "GET /sign-in/SECRET:1abc:d-_e/ failed",
        "https://lab.example/password/7/SECRET-0123456789/",
        "/invitations/SECRET0123456789/",
        "/task-media/3/abc123/SECRET0123456789",
        "for url 'https://sona.example/credit?survey_code=SECRET&a=1'",
        "redis://:SECRET@cache:6379/0",
        "Authorization: Token SECRET0123456789",
        "crowdhub_SECRET" + "x" * 37,
        "duplicate key\nDETAIL:  Key (external_id)=(SECRET) already exists.",
    ],
)
def test_a_secret_is_known_by_its_shape(text):
    assert "SECRET" not in MASK(text)


def test_the_settings_secrets_are_hidden_and_ordinary_text_is_not():
    assert MASK(f"the-secret-key, p@ssword, {'5f' * 12}") == "[hidden], [hidden], [hidden]"
    ordinary = 'File "/opt/django/tasks/some_long_module.py": is http://lab.example/runs/7/ ready? /tasks/<str:token>/'
    assert MASK(ordinary) == ordinary


def test_a_task_page_that_fails_is_logged_with_its_request_and_without_its_link(lab, log, client, monkeypatch):
    def fail(_, request, *__):
        raise ValueError(f"Cannot serve {request.get_full_path()}")

    lab.start({"ask": crowd_task()}, items=texts(1))
    lab.work()
    monkeypatch.setattr(views.Visit, "__init__", fail)
    client.raise_request_exception, study = False, Study.objects.get()

    response = client.get(f"{study.link}?PROLIFIC_PID=someone42", headers={"X-Request-ID": "made\tup"})

    fault, answered = [line for line in log() if line.get("request") == response["X-Request-ID"]]
    assert fault["message"] == "Internal Server Error: /tasks/<str:token>/"
    assert "ValueError: Cannot serve /tasks/[hidden]/?[hidden]" in fault["traceback"]
    assert (answered["status"], answered["route"]) == (500, "/tasks/<str:token>/")
    assert not any(secret in str(log()) for secret in (study.token, "someone42", "made"))


def test_a_blocks_fault_names_its_run_and_step(lab, log, monkeypatch):
    monkeypatch.setattr(block_types()["lambda"], "run", lambda *_: 1 / 0)
    run = lab.run({"sum": code("return 1")})["run"]

    about_step = [line for line in log() if (line.get("run"), line.get("step")) == (run, "sum")]
    assert "ZeroDivisionError" in about_step[0]["traceback"]
    assert (about_step[1]["attempt"], about_step[1]["result"]) == (1, "failed")
    assert [line["event"] for line in log() if "event" in line] == ["started", "block_failed", "failed"]


def test_users_text_stays_on_its_line():
    record = logging.makeLogRecord({"msg": "a\nERROR \x1b[2J \ud800", "fields": {"step": "b\nc"}})
    assert logs.Text(MASK).format(record).isprintable()
    assert json.loads(logs.JsonLines(MASK).format(record))["step"] == "b\nc"


def test_unsound_settings_are_refused():
    for form, level in (("xml", ""), ("json", "loud")):
        with pytest.raises(Refusal, match="CROWDHUB_LOG_"):
            logs.configuration(form=form, level=level, secrets=[], urls=[])
    with pytest.raises(Refusal, match="at least 32"):
        checked_token("short")


def test_metrics_open_only_to_their_token(db, client, admin_client, settings):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
    settings.METRICS_TOKEN = TOKEN
    assert admin_client.get("/metrics").status_code == 401
    assert client.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}é"}).status_code == 401


def test_metrics_tell_the_state_without_reading_answers_or_naming_what_users_chose(lab, scrape, client):
    lab.start({"ask": crowd_task(votes=2), "train": code("return 1", queue="my own")}, items=texts(3))
    lab.work()
    Person().work()
    beat(Cluster(host="other", pid=1, workers=5, queues=["default"]))
    hold_effects("A restore")
    before = scrape()
    client.get("/my own/")

    with CaptureQueriesContext(connection) as queries:
        now = scrape()

    assert (now["answers_collected", "live"], now["answers_collected", "simulated"]) == (3, 0)
    assert (now["runs", "live", "running"], now["workers", "default"]) == (1, 5)
    assert (now["steps_ready", "(no worker)"], now["steps_ready", "default"], now[("steps_waiting",)]) == (1, 0, 1)
    assert (now[("effects_held",)], now[("database_up",)]) == (1, 1)
    assert now["requests_total", "pages", "404"] == before.get(("requests_total", "pages", "404"), 0) + 1
    assert "my own" not in str(now)
    assert not any("crowd_answer" in each["sql"] or "crowd_unit" in each["sql"] for each in queries)


def test_metrics_say_so_when_the_database_fails(db, scrape, monkeypatch):
    def fail():
        raise OperationalError("gone")

    monkeypatch.setattr(gauges, "live_clusters", fail)
    found = scrape()
    assert found[("database_up",)] == 0
    assert not any(name == "runs" for name, *_ in found)
