"""Publishing, places, arrivals and stopping."""

import sqlite3

import pytest
from django.db import connection

from runs import reports, services
from runs.connections.services import change_connection, try_connection
from runs.crowd.models import Answer
from runs.crowd.params import DoParams
from runs.crowd.platforms.prolific import platform
from runs.crowd.platforms.prolific.client import Client
from runs.crowd.platforms.registry import platform_of
from runs.crowd.recruiting import tending
from runs.engine import setbacks
from runs.money import budgets
from runs.money.models import Account, Entry
from tests.lab import texts
from tests.prolific import TOKEN, Fault
from tests.runs.crowd.people import Person
from tests.runs.crowd.prolific.world import task
from workflows.items import add_items
from workflows.validation import InvalidWorkflow

AGE = {"ask": "choice", "name": "adult", "question": "Are you an adult?", "options": ["yes", "no"]}
SCREENING = {"questions": [AGE], "admit": [{"column": "adult", "operator": "equals", "value": "yes"}]}


def test_a_study_is_published_answered_approved_and_booked(world, prolific):
    filters = [{"id": "age", "min": 18, "max": 65}, {"id": "current-country-of-residence", "values": ["0"]}]
    prolific.largest_page = 2
    run = world.publish(items=7, votes=3, max_per_participant=4, filters=filters, title="Cats", devices=["desktop"])
    study = prolific.study
    assert (study["name"], study["status"], study["total_available_places"]) == ("Cats", "ACTIVE", 6)
    assert study["filters"] == [
        {"filter_id": "age", "selected_range": {"lower": 18, "upper": 65}},
        {"filter_id": "current-country-of-residence", "selected_values": ["0"]},
    ]

    people = [world.visitor().work() for _ in range(6)]
    world.wait()
    assert not prolific.payments  # nobody has gone back yet
    for person in people:
        person.go_back()
    world.wait(times=2)

    report = reports.report(run.pk)
    assert (report["state"], len(report["outputs"]["ask"])) == ("finished", 21)
    assert (study["status"], study["total_available_places"]) == ("COMPLETED", 6)
    assert world.ledger() == {"reward": 606, "fee": 204, "tax": 42}
    assert {each.participant for each in Entry.objects.filter(kind="reward")} == {
        row["worker"] for row in report["outputs"]["ask"]
    }
    world.assert_books_agree()
    assert not any(person.id in str(report) for person in people)
    if connection.vendor == "sqlite":
        stored = "".join(sqlite3.Connection.iterdump(connection.connection))
        assert people[0].id in stored
        assert not any(secret in stored for secret in ("203.0.113.77", "Stratum-Secret", TOKEN))


@pytest.mark.parametrize(
    ("params", "said"),
    [
        ({"reward": "£0.49"}, "at least £0.50"),
        ({"reward": "$0.66"}, r"at least \$0.67"),
        ({"reward": "€2"}, "GBP or USD"),
        ({"max_per_participant": None}, "max_per_participant"),
        ({"max_minutes": 16}, "at least 17"),
        ({"bonus": {"column": "extra"}}, "needs `max`"),
        ({"bonus": {"amount": "$1"}}, "one currency"),
        ({"filters": [{"id": "age"}]}, "either `values`"),
    ],
)
def test_terms_that_cannot_work_are_refused_before_a_run(lab, params, said):
    with pytest.raises(InvalidWorkflow, match=said):
        lab.start({"ask": task(**params)}, items=texts(2))


@pytest.mark.parametrize(
    ("params", "said"),
    [
        ({"reward": "0.49"}, "at least £0.50"),
        ({"reward": "$2"}, "pays in GBP"),
        ({"filters": [{"id": "no-such-filter", "values": ["1"]}]}, "filters: Unknown filter no-such-filter"),
    ],
)
def test_what_only_prolific_can_tell_fails_the_block_and_holds_no_money(world, prolific, params, said):
    run = world.publish(**params)
    world.wait()
    assert said in world.block(run)["error"]
    assert not prolific.studies
    world.assert_books_agree()


def test_a_rehearsal_contacts_nothing(world, prolific):
    assert world.lab.run({"ask": task()}, items=texts(2), simulate=True)["state"] == "finished"
    assert not prolific.calls


def test_the_connection_test_pages_through_workspaces_and_never_guesses_one(world, prolific):
    assert "£10,000.00 available" in try_connection(world.connection, by=None)[1]
    prolific.largest_page = 2
    prolific.workspaces = {f"{n:024}": f"Other {n}" for n in range(3)} | prolific.workspaces
    assert "Set `workspace`" in try_connection(world.connection, by=None)[1]
    assert try_connection(change_connection(world.connection, by=None, settings={"workspace": "Lab"}), by=None)[0]
    works, said = try_connection(change_connection(world.connection, by=None, secret="a-wrong-token"), by=None)
    assert not works and "401" in said and "a-wrong-token" not in said


def test_a_list_ends_at_a_404_past_its_last_page(world, prolific):
    world.publish(votes=3)
    prolific.largest_page = 1
    for _ in range(3):
        prolific.take_place()
    prolific.faults = [Fault(len(prolific.calls) + 3, status=404)]
    assert len(Client(world.connection).submissions(prolific.study["id"])) == 2


def test_too_little_money_waits_for_a_person(world, prolific):
    prolific.funds = 200
    run = world.publish(budget="£2")
    assert world.block(run)["state"] == "waiting" and not prolific.studies
    budgets.set_budget(project_id=run.project_id, scope="run", owner_id=run.pk, text="£2.84")
    world.wait(times=2)
    assert not prolific.studies
    assert sum("Add funds" in notice for notice in world.notices()) == 1
    prolific.funds = 284
    world.wait(times=2)
    assert prolific.study["status"] == "ACTIVE"


def test_a_workspace_with_higher_fees_than_the_quote_is_not_published_past_the_budget(world, prolific):
    prolific.fee *= 2
    world.publish(budget="£2.90")
    world.wait()
    assert prolific.study["status"] == "UNPUBLISHED"


def test_a_link_is_checked_against_its_submission(world, prolific):
    world.publish()
    real, other = world.visitor(), world.visitor()
    link = real.url.partition("?")[0]
    for wrong in (link, real.url.replace(real.id, other.id), real.url.replace(real.submission["id"], "f" * 24)):
        assert Person(wrong).status == 403
    prolific.faults = [Fault("GET /submissions/5f", status=503, times=2)]
    assert real.look().heading == "This task is not open at the moment"
    assert real.look().start().items
    prolific.set_status(other.submission, "TIMED-OUT")
    assert not other.look().form()


def test_nobody_gets_the_reward_for_stopping_part_way(world):
    world.publish(items=4, max_per_participant=4)
    person = world.visitor().start().send()
    assert "Stop here" not in person.html
    assert person.stop().items and "cc=" not in person.html


def test_places_reopen_after_a_return_and_a_time_out(world, prolific):
    run = world.publish()
    absent, leaver = world.visitor().start(), world.visitor().work()
    prolific.set_status(absent.submission, "TIMED-OUT")
    prolific.set_status(leaver.submission, "RETURNED")
    world.wait()
    assert set(Answer.objects.values_list("status", flat=True)) == {"excluded"}
    world.worker(), world.worker()
    world.wait(times=2)
    assert (world.block(run)["state"], prolific.study["total_available_places"]) == ("finished", 2)
    assert [row["issue"] for row in world.to_review()] == ["not_completed"]
    world.assert_books_agree()


def test_work_that_fails_our_checks_is_paid_and_replaced_within_the_budget(world, prolific):
    check = {"question": "Choose b", "options": ["a", "b"], "answer": "b"}
    run = world.publish(votes=1, budget="£2", quality={"attention_checks": [check]}, bonus={"amount": "0.10"})
    careless = world.worker()
    world.wait(times=2)
    assert careless.on_prolific == "APPROVED" and not prolific.paid("bonus")
    assert prolific.study["total_available_places"] == 1
    budgets.set_budget(project_id=run.project_id, scope="run", owner_id=run.pk, text="£3")
    world.wait()
    world.visitor().work("1").go_back()
    world.wait(times=3)
    assert world.block(run)["state"] == "finished"
    assert prolific.spent <= 300 and len(prolific.paid("reward")) == 2
    world.assert_books_agree()


def test_no_place_is_added_for_items_that_are_on_somebody_s_page(world, prolific):
    world.publish(items=1, votes=1)
    slow = world.visitor().start()
    prolific.set_places(prolific.study, 2)  # on Prolific's site
    late = world.visitor().start()
    assert "paid in full" in late.html
    late.go_back()
    world.wait(times=2)
    assert (late.on_prolific, prolific.study["total_available_places"]) == ("APPROVED", 2)
    slow.work().go_back()
    world.wait(times=2)
    world.assert_books_agree()


@pytest.mark.parametrize("pay", ["", "£0.15"])
def test_somebody_who_is_screened_out_is_paid_and_replaced(world, prolific, pay):
    run = world.publish(votes=1, study=SCREENING, screen_out_pay=pay)
    child = world.visitor().work("1").go_back()
    world.wait()
    if pay:
        assert child.submission["return_requested"] and not prolific.payments
        prolific.set_status(child.submission, "RETURNED")
    world.wait()
    world.worker()
    world.wait(times=3)
    assert prolific.paid("bonus" if pay else "reward")[child.submission["id"]] == [15 if pay else 101]
    assert world.block(run)["state"] == "finished" and not world.to_review()
    world.assert_books_agree()


def test_somebody_who_declines_is_asked_to_return(world, prolific):
    world.publish(study={"consent": "May we?"})
    person = world.visitor()
    person.send(person.form() | {"action": "decline"}).go_back()
    world.wait()
    assert person.submission["return_requested"] and not prolific.payments
    assert [row["issue"] for row in world.to_review()] == ["not_returned"]


def test_pausing_here_pauses_there_and_what_is_done_there_is_not_undone(world, prolific):
    world.publish()
    caught = world.visitor()
    world.editor.post(f"{world.api}pause/")
    world.wait()
    caught.look().go_back()
    world.wait()
    assert (prolific.study["status"], caught.on_prolific) == ("PAUSED", "APPROVED")
    world.editor.post(f"{world.api}resume/")
    world.wait(times=2)
    assert prolific.study["status"] == "ACTIVE"
    for action, status in (("PAUSE", "PAUSED"), ("STOP", "COMPLETED")):
        prolific.move_study(prolific.study, action)
        world.wait()
        assert prolific.study["status"] == status and "on Prolific's site" in world.notices()[-1]
    assert world.editor.post(f"{world.api}prolific/publish-again/").status_code == 204
    world.wait(times=3)
    assert [(each["status"], each["total_available_places"]) for each in prolific.studies.values()][1] == ("ACTIVE", 2)


def test_cancelling_stops_the_study_pays_who_is_in_it_and_a_later_run_buys_the_rest(world, prolific):
    run = world.publish(votes=4)
    done, working = world.worker(), world.visitor().start()
    services.cancel_run(run)
    world.wait()
    assert prolific.study["is_stopped"]
    assert Account.objects.get(scope="run").reserved == 142  # for the one who is still at it
    working.work().go_back()
    world.wait(times=2)
    assert {done.on_prolific, working.on_prolific} == {"APPROVED"}
    world.assert_books_agree()

    later = world.publish(votes=4)
    assert world.newest["total_available_places"] == 2
    assert not prolific.may_take_part(world.newest, done.id)
    world.worker(), world.worker()
    world.wait(times=2)
    assert (world.block(later)["answers_reused"], world.block(later)["answers_collected"]) == (4, 4)
    calls = len(prolific.calls)
    assert world.block(world.publish(votes=4))["state"] == "finished" and len(prolific.calls) == calls
    world.assert_books_agree()


def test_concurrent_runs_share_a_study_and_each_pays_for_what_it_adds(world, prolific):
    first, second = world.publish(votes=1), world.publish(votes=3)
    assert prolific.study["total_available_places"] == 3
    for _ in range(3):
        world.worker()
        world.wait()
    world.wait()
    assert [Account.objects.get(scope="run", owner_id=run.pk).spent for run in (first, second)] == [142, 284]
    world.assert_books_agree()


@pytest.mark.parametrize(("design", "places"), [("between", 4), ("within", 2)])
def test_an_experimental_group_is_one_study(world, prolific, design, places):
    blocks = {label: task(group="g", question=label, study={"design": design}) for label in "ab"}
    run = world.publish(blocks)
    world.wait()
    assert prolific.study["total_available_places"] == places
    for _ in range(places):
        world.worker()
    world.wait(times=2)
    outputs = reports.report(run.pk)["outputs"]
    assert len({row["worker"] for label in "ab" for row in outputs[label]}) == places
    world.assert_books_agree()


def test_people_are_kept_out_across_studies_before_they_arrive_and_again_on_arrival(world, prolific):
    world.publish(votes=3)
    first = world.newest
    before = world.worker()
    world.publish(name="Second", study={"keep_out": "project"})
    assert not prolific.may_take_part(world.newest, before.id)
    since, quick = world.worker(first), world.worker(first)
    slipped_in = world.visitor(id=quick.id)
    assert slipped_in.heading == "You have already taken part"
    world.wait()
    assert not prolific.may_take_part(world.newest, since.id) and prolific.may_take_part(world.newest, "somebody")


def test_a_quota_holds_across_the_studies_of_later_runs(world, prolific):
    rules = {"questions": [AGE], "quotas": [{"question": "adult", "answer": "yes", "max": 1}]}
    world.publish(votes=1, study=rules)
    world.worker()
    world.wait(times=2)
    world.publish(votes=2, study=rules)
    one_too_many = world.worker()
    world.wait()
    assert (one_too_many.on_prolific, Answer.objects.count()) == ("APPROVED", 2)
    assert world.newest["total_available_places"] == 2


def test_adaptive_votes_add_places_as_items_prove_unsure(world, prolific):
    run = world.publish(votes={"min": 2, "max": 4})
    assert prolific.study["total_available_places"] == 2
    for option in "0101":
        world.visitor().work(option).go_back()
        world.wait(times=2)
    assert (world.block(run)["answers_collected"], prolific.study["total_available_places"]) == (8, 4)
    world.assert_books_agree()


def test_the_quote_is_what_publishing_reserves(world):
    block = task(votes=3, max_per_participant=4, bonus={"per_item": "0.05"})
    price = platform_of(DoParams.model_validate(block["params"])).price(world.lab.project.pk, answers=21, subjects=None)
    assert (str(price.cost), price.note) == ("£7.26", "6 people at £1.01 and a bonus of up to £0.20")
    world.publish({"ask": block}, items=7, budget=price.total.plain)
    assert Account.objects.get(scope="run").reserved == price.total.minor


@pytest.mark.parametrize(("design", "people"), [("between", 4), ("within", 2)])
def test_a_group_s_quote_is_what_its_study_reserves(world, prolific, design, people):
    terms = {"group": "g", "study": {"design": design}, "bonus": {"amount": "0.10", "per_item": "0.05"}}
    blocks = {label: task(question=label, **terms) for label in "ab"}
    add_items(project=world.lab.project, rows=texts(2))
    asked = {"workflow": world.lab.save(blocks).pk, "source": "live"}
    quote = world.editor.post("/api/quotes/", asked).json()
    world.publish(blocks, budget=quote["suggested_budget"])
    world.wait()
    assert (prolific.study["status"], prolific.study["total_available_places"]) == ("ACTIVE", people)
    assert Account.objects.get(scope="run").reserved == quote["totals"]["GBP"]


def test_studies_that_have_ended_do_not_keep_a_live_one_waiting(world, prolific, monkeypatch):
    for name in "AB":
        world.publish(name=name, votes=1)
        world.worker()
        world.wait(times=3)
    world.publish(name="Live", votes=1)
    first, second, live = prolific.studies
    read, answer = [], prolific.answer
    monkeypatch.setattr(prolific, "answer", lambda *call: read.append(call[1]) or answer(*call))
    monkeypatch.setattr(platform, "QUIET_AT_ONCE", 1)
    setbacks.mend()  # which makes them all due

    for expected in ([live, first], [second]):
        tending.work()
        assert list(dict.fromkeys(id for path in read for id in prolific.studies if id in path)) == expected
        read.clear()
