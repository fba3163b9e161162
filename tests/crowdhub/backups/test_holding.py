"""Real backups, put back into this process's database, with the outside world going on in between."""

import sys
from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.utils import timezone

from crowdhub import copying
from crowdhub.backups import archive, holding, making, snapshots
from crowdhub.cli import connecting
from runs import reports, services
from runs.connections import holds
from runs.connections.secrets import sealed_for
from runs.flow.approval import decide
from runs.notifications import courier
from runs.notifications.destinations import save_destination
from runs.notifications.models import Delivery, Destination
from runs.schedules import firing
from runs.schedules.models import Schedule
from runs.schedules.services import save_schedule
from tests.lab import code, states
from tests.receivers import web_receiver
from tests.runs.crowd.prolific.conftest import prolific, world  # noqa: F401
from tests.runs.crowd.prolific.world import task
from workflows.errors import Refusal
from workflows.models import AuditEntry
from workflows.plugins.switches import set_switch

ENSURE_CONNECTION = BaseDatabaseWrapper.ensure_connection


@pytest.fixture
def forgotten(tmp_path):
    @contextmanager
    def since_the_backup():
        notes, file, database = [], tmp_path / "backup.zip", tmp_path / "crowdhub.sqlite3"
        manifest = making.back_up(file)
        yield notes
        archive.unpack(file, manifest, tmp_path)
        if connection.vendor == "sqlite":
            snapshots.put_in_place(database)
        else:
            call_command("flush", interactive=False, inhibit_post_migrate=True)
            with snapshots.opened(database) as alias:
                copying.load(copying.dump(alias), "default")
        notes += holding.hold_restored("today")

    return since_the_backup


@pytest.fixture
def shell(tmp_path):
    """A block that leaves a mark each time that it runs, and a way to count them."""
    marks = tmp_path / "marks"
    marks.touch()
    set_switch("shell", on=True)
    params = {"program": sys.executable, "arguments": ["-c", f"open({str(marks)!r}, 'a').write('x')"]}
    yield {"type": "shell", "params": params}, lambda: len(marks.read_text())
    set_switch("shell", on=False)


def release(capsys):
    connecting.hold(release=True)
    return capsys.readouterr().out


@pytest.mark.parametrize("rounds", [1, 3], ids=["bonus on its way", "bonus arrived"])
def test_nobody_who_was_approved_and_paid_after_the_backup_is_paid_again(world, prolific, forgotten, capsys, rounds):  # noqa: F811
    world.publish(votes=3, bonus={"amount": "0.25"})
    done, answered = world.worker(), world.visitor().work()
    with forgotten():
        unknown = world.worker()
        answered.go_back()
        world.wait(times=rounds)
    calls = len(prolific.calls)
    assert any(call.endswith("/pay/") for call in prolific.calls)
    assert answered.submission["bonus_payments"] == ([25] if rounds > 1 else [])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(prolific, "pass_time", lambda: None)
        world.wait(times=2)
        assert prolific.calls[calls:] == []
        assert "whose answers are not in the backup: 1" in release(capsys)
        assert all(call.startswith(("GET", "POST /study-cost")) for call in prolific.calls[calls:])
        world.wait(times=2)
    world.wait(times=4)

    for person in (done, answered, unknown):
        assert (person.on_prolific, person.submission["bonus_payments"]) == ("APPROVED", [25])
    assert len(prolific.studies) == 1
    assert world.newest["total_available_places"] == 3 + 1  # for the answers that were lost
    world.assert_books_agree(released=False)


def test_a_study_that_was_published_after_the_backup_is_not_published_again(world, prolific, forgotten, capsys):  # noqa: F811
    run = world.publish({"go": {"type": "approval"}, "ask": task(title="Cats") | {"after": ["go"]}})
    with forgotten() as notes:
        decide(run=run, label="go", approved=True, comment="")
        world.wait(times=2)
        world.worker()
        world.wait(times=2)
    assert f"“ask” in run {run.pk} is suspended" in notes[0]
    assert "this database knows nothing of it" in release(capsys)
    assert AuditEntry.objects.filter(what__contains="knows nothing of it").exists()
    decide(run=run, label="go", approved=True, comment="")
    world.wait(times=3)
    assert len(prolific.studies) == 1 and world.block(run)["state"] == "suspended"


@pytest.mark.parametrize("trouble", ["the key is lost", "the token is refused"])
def test_the_hold_stays_while_a_platform_cannot_be_compared(world, settings, trouble):  # noqa: F811
    world.publish()
    holds.hold_effects("Restored.")
    if trouble == "the key is lost":
        settings.SECRET_KEY = "another" * 10
    else:
        world.connection.sealed_secret = sealed_for(world.connection.url, "a token that has been revoked")
        world.connection.save()
    with pytest.raises(Refusal, match="stay held"):
        connecting.hold(release=True)
    assert holds.effects_are_held()
    connecting.hold(release=True, force=True)
    assert not holds.effects_are_held()


def test_a_command_that_ran_after_the_backup_waits_for_a_person(lab, shell, forgotten, capsys):
    block, marks = shell
    run = lab.start({"first": code("return 1"), "act": block | {"after": ["first"]}})
    with forgotten():
        lab.work()
    release(capsys)
    assert (states(lab.finish(run)), marks()) == ({"first": "finished", "act": "suspended"}, 1)
    services.resume_run(run)
    assert (lab.finish(run)["state"], marks()) == ("finished", 2)


def test_a_held_command_waits_without_using_up_its_timeout(world, shell):  # noqa: F811
    block, marks = shell
    holds.hold_effects("Held.")
    run = world.lab.start({"act": block | {"timeout": 60}})
    assert world.lab.run({"act": block}, name="Rehearsed", simulate=True)["state"] == "finished"
    world.wait(seconds=100, times=2)
    assert (world.block(run, "act")["reason"], marks()) == (holds.HELD, 0)
    holds.release_effects()
    world.wait()
    assert (reports.report(run.pk)["state"], world.block(run, "act")["attempts"], marks()) == ("finished", 1, 1)


def test_messages_and_schedules_wait_and_every_page_says_so(lab, admin_user, admin_client, forgotten, capsys):
    workflow = lab.save({"one": code("return 1")})
    save_schedule(Schedule(workflow=workflow), by=admin_user, cron="* * * * *", source="live")
    Schedule.objects.update(next_at=timezone.now() - timedelta(minutes=5))
    with forgotten() as notes:
        firing.work()
    assert "will not catch up" in notes[0] and Schedule.objects.get().next_at > timezone.now() - timedelta(seconds=30)
    admin_client.force_login(admin_user)  # a backup holds no session
    assert "Restored from a backup of today." in admin_client.get("/").text
    later = timezone.now() + timedelta(minutes=2)
    firing.work(later)
    assert not workflow.runs.exists()

    with web_receiver() as receiver:
        hook = {"name": "Hook", "url": receiver.url, "kinds": ["finished"], "allow_private": True}
        save_destination(Destination(project=lab.project), by=admin_user, **hook)
        lab.run({"one": code("return 1")})
        courier.work()
        assert Delivery.objects.get().attempts == 0 and not courier.has_work()
        release(capsys)
        courier.work()
        assert Delivery.objects.get().state == "sent"
    firing.work(later)
    assert workflow.runs.count() == 2
