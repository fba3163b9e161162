"""A crash or a lost reply at every call, two processes at once, and a restored backup."""

import json
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from unittest.mock import Mock

import httpx
import pytest
from django.db import connection

from runs import clock
from runs.connections import holds
from runs.connections.errors import Unanswered
from runs.connections.models import Connection
from runs.crowd.platforms.prolific import client, leases, rounds
from runs.crowd.platforms.prolific.models import Bonus, Listing
from runs.crowd.platforms.prolific.platform import Prolific
from runs.crowd.recruiting import tending
from runs.engine import setbacks
from runs.sql import StoreFull
from tests.lab import texts
from tests.prolific import TOKEN, Fault
from tests.runs.crowd.people import Person
from tests.runs.crowd.prolific.world import task
from workflows.blocks.base import Wait
from workflows.models import Project


class Crash(BaseException):
    """Nothing catches it, so nothing after the call is done, as in a process that was killed."""


class Line:
    """Straight to the stand-in, without sockets, and broken at one call."""

    def __init__(self, prolific, fault):
        self.prolific, self.fault, self.calls, self.target = prolific, fault, [], 0

    def request(self, method, path, json, params):
        self.calls.append(f"{method} {path}")
        is_struck = len(self.calls) == self.target
        if is_struck and self.fault == "crash before":
            raise Crash
        query = {name: str(value) for name, value in (params or {}).items()}
        status, body = self.prolific.answer(method, f"/api/v1{path}", query, json, f"Token {TOKEN}")
        if is_struck:
            raise Crash if self.fault == "crash after" else Unanswered("No reply.")
        return httpx.Response(status, **{"content" if isinstance(body, bytes) else "json": body})


def play(world):
    """Group, draft, publish, arrive, approve, add a place, pay a bonus, stop. Gives the run and the worker."""
    prolific, block = world.prolific, task(votes=1, bonus={"amount": "0.25"}, study={"keep_out": "project"})
    prolific.forget()
    prolific.is_slow = False
    world.lab.project = Project.objects.create(name=prolific.new_id(), uses_site_connections=True)
    run, worker = world.lab.start({"ask": block}, items=texts(2), budget="£10"), None
    for _ in range(12):
        with suppress(Crash):
            world.wait(130)
        if Listing.objects.filter(study__run=run, quiet_since__isnull=False).exists():
            break
        if worker or not (prolific.studies and prolific.may_take_part(prolific.study, "anybody")):
            continue
        if len(prolific.submissions) == 0:  # handed in without answers, and approved on Prolific's site
            prolific.complete(first := prolific.take_place(), "NOCODE")
            prolific.set_status(first, "APPROVED")
            continue
        worker = prolific.take_place()
        for _ in range(2):  # they load the page again
            with suppress(Crash):
                person = Person(worker["link"]).work()
        assert "cc=" in person.html
        prolific.complete(worker, "ANY")
        prolific.set_places(prolific.study, 3)  # so that it does not end by itself
    return run, worker


@pytest.mark.timeout(600)
@pytest.mark.parametrize("fault", ["crash before", "crash after", "lost reply"])
def test_a_fault_at_each_call_in_turn_makes_one_study_and_pays_nobody_twice(world, prolific, monkeypatch, fault):
    line, take_turn = Line(prolific, fault), Prolific._hindrance

    def step_that_may_be_lost(platform, hire):
        with suppress(Crash):
            return take_turn(platform, hire)
        return Wait(until=clock.now() + 1)  # the engine runs a lost attempt again

    monkeypatch.setattr(Connection, "client", lambda *_, **__: line)
    monkeypatch.setattr(Prolific, "_hindrance", step_that_may_be_lost)
    monkeypatch.setattr(client, "PAUSES", ())
    play(world)
    calls, doubtful = line.calls, 0
    for effect in ("POST /studies/", "POST /participant-groups/", "PATCH", "/transition/", "/pay/"):
        assert any(effect in call for call in calls)

    for number, call in enumerate(calls, 1):
        if fault == "crash after" and call.startswith("GET"):
            continue  # the same as a crash before it
        Listing.objects.update(due_at=None)  # the earlier plays' studies are gone from the stand-in
        line.calls, line.target, where = [], number, f"{fault} call {number}, {call}"
        run, worker = play(world)

        assert len(line.calls) >= number and len(prolific.studies) == len(prolific.groups) == 1, where
        assert (world.block(run)["state"], prolific.study["status"]) == ("finished", "COMPLETED"), where
        assert list(prolific.paid("reward").values()) == [[101], [101]], where
        bonus = Bonus.objects.get(submission__listing__study__run=run)
        if worker["bonus_payments"] != [25]:
            doubtful += 1
            assert (worker["bonus_payments"], bonus.submission.issue) == ([], "bonus_doubtful"), where
        assert sum("/pay/" in each for each in line.calls) == 1, where
        world.assert_books_agree(released=bonus.state == "paid")
    assert doubtful == (fault == "crash before")


def test_two_processes_take_turns_and_one_that_has_lost_its_turn_does_nothing_more(world, prolific):
    world.publish(votes=1, bonus={"amount": "0.25"})
    person, listing_id, others = world.worker(), Listing.objects.get().pk, []

    def another_process(seconds):
        world.seconds_skipped += seconds
        others.append(rounds.go_round(listing_id))
        connection.close()

    prolific.faults = [
        Fault("/transition/", after_effect=True, status=429, then=lambda: another_process(0)),
        Fault("/balance/", status=429, then=lambda: another_process(rounds.LEASE_SECONDS + 1)),  # just before paying
    ]
    world.wait(times=3)
    assert [other is None for other in others] == [True, False]
    assert person.submission["bonus_payments"] == [25]
    world.assert_books_agree()


def test_a_holder_that_was_replaced_in_the_middle_of_a_call_publishes_no_second_study(world, prolific, monkeypatch):
    create = client.Client.create_study

    def after_a_long_pause(self, fields):
        monkeypatch.setattr(client.Client, "create_study", create)
        self.before_call(True)
        self.before_call = lambda _: None
        world.seconds_skipped += rounds.LEASE_SECONDS + 1
        with ThreadPoolExecutor(1) as another_process:
            another_process.submit(lambda: (tending.work(), connection.close())).result()
        return create(self, fields)

    monkeypatch.setattr(client.Client, "create_study", after_a_long_pause)
    world.publish(votes=1)
    world.wait(times=3)
    assert [study["status"] for study in prolific.studies.values()] == ["ACTIVE", "UNPUBLISHED"]


@pytest.mark.parametrize("fault", ["killed", "full store", "clock put back"])
def test_a_round_follows_at_once_after_a_fault(world, prolific, monkeypatch, fault):
    world.publish(votes=1)
    person = world.worker()
    if fault == "killed":
        with subprocess.Popen(["true"]) as ended:
            holder = f"{leases._machine()} {ended.pid} 0"
        Listing.objects.update(holder=holder, held_until=clock.now() + 120, due_at=clock.now() + 120)
    elif fault == "full store":
        with monkeypatch.context() as patch, pytest.raises(StoreFull):
            patch.setattr(rounds.submissions, "follow", Mock(side_effect=StoreFull()))
            rounds.go_round(Listing.objects.get().pk)
    else:
        world.seconds_skipped -= 86400
        setbacks.mend()
    world.wait(1)
    assert person.on_prolific == "APPROVED"


@contextmanager
def restored_afterwards(world):
    if connection.vendor != "sqlite":
        pytest.skip("The backup here is SQLite's.")
    with closing(sqlite3.connect(":memory:")) as backup:
        connection.connection.backup(backup)
        yield
        backup.backup(connection.connection)
    holds.hold_effects("Restored.")
    calls = len(world.prolific.calls)
    world.notes = tending.reconcile()
    assert all(call.startswith(("GET", "POST /study-cost")) for call in world.prolific.calls[calls:])
    holds.release_effects()


@pytest.mark.parametrize("has_arrived", [True, False])
def test_a_restored_backup_does_not_pay_again(world, prolific, has_arrived):
    world.publish(votes=1, bonus={"amount": "0.25"})
    person = world.worker()
    with restored_afterwards(world):
        world.wait(times=1 + has_arrived)
    tending.work()
    world.wait(times=2)
    assert person.submission["bonus_payments"] == [25] and not world.to_review()
    world.assert_books_agree()


def test_a_restored_backup_finds_studies_that_were_published_after_it(world, prolific):
    world.publish(votes=1)
    world.worker()
    world.wait(times=2)
    with restored_afterwards(world):
        world.publish(votes=3)
        later = world.newest
        world.worker()
        world.publish(name="Unknown", title="Dogs")
    assert "published after the backup" in json.dumps(world.notes) and "Dogs" in world.notes[0]
    world.assert_books_agree()
    world.wait()
    assert later["is_stopped"]
