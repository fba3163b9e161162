"""Each check, passing and then failing for the fault that it looks for."""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import timedelta
from types import SimpleNamespace

import psutil
import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from crowdhub import agreement
from crowdhub.doctor import examination, opening, serving, storage, work
from runs import clock
from runs.connections.holds import hold_effects
from runs.connections.services import add_connection
from runs.crowd.models import Participant, Recruit, Study
from runs.engine import redis_broker
from runs.engine.clusters import beat
from runs.models import Cluster, Run
from runs.money import guard
from runs.workload import set_queue_limit
from tests.installation import free_port
from tests.lab import code, crowd_task, texts
from tests.receivers import mail_server
from tests.runs.crowd.people import Person
from workflows import audit
from workflows.plugins.switches import set_switch
from workflows.sandbox.javascript import JavaScriptSandbox


def troubles(check):
    """All that is wrong, as one text."""
    found = [finding for _, finding in examination.run(check) if finding.level in ("warning", "error")]
    assert all(finding.remedy and "The check failed" not in finding.message for finding in found), found
    return " ".join(f"{finding.level}: {finding.message}" for finding in found)


def a_server(**fields):
    beat(Cluster(host="other", pid=1, workers=2, queues=["default"], **fields))


@pytest.fixture
def home(settings, tmp_path):
    settings.HOME = tmp_path
    tmp_path.chmod(0o700)
    return tmp_path


def test_the_command_creates_nothing_changes_nothing_and_finds_a_damaged_database(sqlite_installation):
    site = sqlite_installation
    file = site.home / "crowdhub.sqlite3"
    keyless = site.command("doctor")
    assert (keyless.returncode, "secret_key is missing" in keyless.stdout) == (1, True)
    assert [path.name for path in site.home.iterdir()] == [file.name]

    site.env["CROWDHUB_SECRET_KEY"], before = "k" * 50, file.read_bytes()
    sound = site.command("doctor", "--json")
    assert (sound.returncode, json.loads(sound.stdout)["errors"]) == (0, 0), sound.stdout
    assert (file.read_bytes(), [path.name for path in site.home.iterdir()]) == (before, [file.name])

    with closing(sqlite3.connect(file)) as database:
        [(page,)] = database.execute("SELECT rootpage FROM sqlite_master WHERE name = 'crowd_answer'")
    file.write_bytes(before[: (page - 1) * 4096] + b"\xff" * 4096 + before[page * 4096 :])
    assert [each["check"] for each in site.report("doctor")["findings"] if each["level"] == "error"] == ["integrity"]

    file.write_bytes(b"not a database" * 100)
    levels = {each["check"]: each["level"] for each in site.report("doctor")["findings"]}
    assert (levels["database"], levels["workers"], levels["sandboxes"]) == ("error", "skipped", "ok")


def test_a_mistyped_home_is_not_created(tmp_path, monkeypatch):
    monkeypatch.setenv("CROWDHUB_HOME", str(tmp_path / "typo"))
    [(check, finding)] = examination.examine(online=False)
    assert (check, finding.level, (tmp_path / "typo").exists()) == ("home", "error", False)
    (tmp_path / "typo").touch()
    assert "not a folder" in troubles(opening.home)


def test_settings_that_do_not_load(sqlite_installation):
    sqlite_installation.env |= {"CROWDHUB_SECRET_KEY": "k" * 50, "REDIS_URL": "http://:hunter22@localhost"}
    last = sqlite_installation.report("doctor")["findings"][-1]
    assert (last["check"], last["level"], "hunter22" in last["message"]) == ("settings", "error", False)


def test_permissions(home):
    (home / "secret_key").touch(0o600)
    assert not troubles(storage.permissions)
    (home / "secret_key").chmod(0o644)
    home.chmod(0o755)
    assert "error: The secret key" in troubles(storage.permissions)
    assert "warning: Other users may enter" in troubles(storage.permissions)


def test_disk(home, monkeypatch):
    for free, expected in ((2**40, ""), (2**29, "warning"), (2**20, "error")):
        monkeypatch.setattr(shutil, "disk_usage", lambda _, free=free: SimpleNamespace(free=free))
        assert troubles(storage.disk).partition(":")[0] == expected
    mounts = [SimpleNamespace(mountpoint=str(home), fstype="nfs4"), SimpleNamespace(mountpoint="/", fstype="ext4")]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    assert ("network disk" in troubles(storage.disk)) == (connection.vendor == "sqlite")


def test_migrations_and_the_ledgers_guard(db):
    assert not troubles(storage.migrations) + troubles(storage.integrity)
    MigrationRecorder(connection).record_unapplied("runs", "0002_many_machines")
    assert "lacks 1 " in troubles(storage.migrations)
    MigrationRecorder(connection).record_applied("runs", "9999_future")
    assert "newer version" in troubles(storage.migrations)
    guard.remove(connection)
    assert "append-only are gone" in troubles(storage.integrity)


def test_key_and_secrets(db, settings):
    agreement.adopt_key()
    add_connection(name="models", kind="openai", url="https://models.example/v1", secret="sk-0123456789", by=None)
    assert not troubles(work.key) + troubles(work.secrets)
    settings.SECRET_KEY = "another"
    assert "not the one" in troubles(work.key)
    assert "“models”" in troubles(work.secrets)
    agreement.adopt_key()
    assert "cut short" in troubles(work.key)


def test_redis(settings, monkeypatch):
    settings.REDIS_URL = f"redis://127.0.0.1:{free_port()}/0"
    monkeypatch.setattr(redis_broker, "_client", redis_broker._client.__wrapped__)
    assert "error: Redis does not answer" in troubles(work.redis)


def test_workers_queues_and_clocks(lab, settings, monkeypatch):
    assert "warning: No server" in troubles(work.workers)
    settings.PUBLIC_URL = "https://lab.example"
    assert "error: No server" in troubles(work.workers)
    a_server()
    assert not troubles(work.workers) + troubles(work.queues) + troubles(work.clocks)
    lab.start({"a": code("return 1"), "b": code("return 1", queue="gpu")})
    set_queue_limit("default", 0)
    assert "“gpu”, which no worker serves" in troubles(work.queues)
    assert "“default”, whose limit is 0" in troubles(work.queues)
    Run.objects.update(started_at=timezone.now() + timedelta(hours=1))
    assert "gone back" in troubles(work.clocks)
    monkeypatch.setattr(clock, "now", lambda: time.time() - 60)
    assert "+60 s from the database's" in troubles(work.clocks)


def test_sandboxes(monkeypatch):
    def forbid(*_):
        raise PermissionError("not permitted")

    monkeypatch.setattr(JavaScriptSandbox, "run", forbid)
    assert troubles(work.sandboxes) == "error: A javascript lambda fails: PermissionError: not permitted"


def test_plugins(db, home):
    (home / "plugins").mkdir()
    (home / "plugins" / "ailing.py").write_text("import nowhere_to_be_found")
    set_switch("ailing", on=True)
    assert "“ailing”" in troubles(work.plugins)


def test_backups_held_effects_and_payments_in_doubt(lab):
    assert not troubles(storage.backups) + troubles(work.effects)
    lab.start({"ask": crowd_task()}, items=texts(1))
    lab.work()
    Person().work()
    assert "no backup" in troubles(storage.backups)
    audit.record(None, "exported", "Made the backup crowdhub.zip")
    assert not troubles(storage.backups)
    hold_effects("A restore")
    Recruit.objects.create(study=Study.objects.get(), participant=Participant.objects.get(), credit="unknown")
    assert "A restore" in troubles(work.effects)
    assert "need a decision: 1" in troubles(work.effects)


def test_pages(settings, tmp_path):
    settings.ASSETS = tmp_path
    assert "not been built" in troubles(serving.pages)
    (tmp_path / "static" / "dist").mkdir(parents=True)
    (tmp_path / "static" / "dist" / "manifest.json").write_text('{"a": {"file": "assets/a.js"}}')
    assert "lack “assets/a.js”" in troubles(serving.pages)


def test_administrator(db):
    assert "No administrator" in troubles(serving.administrator)
    User.objects.create_superuser("admin", password="a password")
    assert not troubles(serving.administrator)


def test_deploy(settings):
    settings.PUBLIC_URL = "https://lab.example"  # without the settings that follow from it
    assert "security.W012" in troubles(serving.deploy)
    settings.DEBUG = True
    assert "error: Debug pages" in troubles(serving.deploy)


@pytest.mark.parametrize(
    ("url", "proxy", "expected"),
    [
        ("", "::1", "not set here"),
        ("lab.example", "::1", "a scheme and a host"),
        ("https://lab.example/hub", "::1", "no path"),
        ("http://lab.example", "::1", "unencrypted"),
        ("https://other.example", "::1", "takes its address to be"),
        ("https://lab.example", "*", "“*” in CROWDHUB_PROXIES"),
        ("https://lab.example", "0.0.0.0/0", "CROWDHUB_PROXIES"),
    ],
)
def test_address(db, settings, url, proxy, expected):
    a_server(url="https://lab.example")
    settings.PUBLIC_URL, settings.PROXIES = url, [proxy]
    assert expected in troubles(serving.address)


def test_mail_and_what_only_online_tries(settings, monkeypatch):
    for settings.SMTP_URL, expected in (("mail.example", "must look like"), ("smtp://a:b@mail.example", "unencrypted")):
        assert expected in troubles(serving.mail)
    with mail_server() as mailbox:
        settings.SMTP_URL = mailbox.url
        assert not troubles(serving.mail_online)
        assert not mailbox.received
    monkeypatch.setenv("no_proxy", "*")
    settings.PUBLIC_URL = f"http://127.0.0.1:{free_port()}"
    assert not troubles(serving.mail)
    assert "mail server failed" in troubles(serving.mail_online)
    assert "cannot be reached" in troubles(serving.address_online)


def test_postgresql_unsynced_with_another_key_and_then_gone(cluster, postgres):
    def found():
        findings = cluster.report("doctor")["findings"]
        return {(each["check"], each["level"]) for each in findings}

    cluster.env["CROWDHUB_SECRET_KEY"] = "k" * 50
    assert found() >= {("database", "warning"), ("key", "error"), ("redis", "ok"), ("integrity", "ok")}
    postgres.stop()
    assert found() >= {("database", "error"), ("key", "skipped")}
