"""What holds on every platform."""

from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

import pytest
from django.core import serializers
from django.test import Client

from runs import reports, services
from runs.connections.holds import hold_effects, release_effects
from runs.crowd import privacy
from runs.crowd.models import Answer, Participant, Recruit, Study
from runs.crowd.platforms.registry import built_in_platforms, find_platform
from runs.crowd.web.exports import answer_table
from runs.models import Event
from tests.lab import crowd_task, texts
from tests.runs.crowd.people import Person
from tests.runs.crowd.platforms.contract import Driver

for module in sorted(Path(__file__).with_name("drivers").glob("*.py")):
    import_module(f"tests.runs.crowd.platforms.drivers.{module.stem}")
DRIVERS = {driver.name: driver for driver in Driver.__subclasses__()}
with_ids = pytest.mark.parametrize("driver", [name for name in DRIVERS if DRIVERS[name].ids], indirect=True)


@pytest.fixture(params=DRIVERS)
def driver(request, lab):
    with ExitStack() as stack:
        yield DRIVERS[request.param](lab, stack)


def start(driver, **options):
    block = crowd_task(**{"votes": 2, "platform": driver.name, **driver.params})
    paid = {"budget": driver.budget} if driver.budget and not options else {}
    return driver.lab.start({"ask": block}, items=texts(2), **paid, **options)


def finish(driver):
    run = start(driver)
    driver.catch_up()
    driver.answer()
    driver.catch_up()
    return reports.report(run.pk)


def test_every_built_in_platform_has_a_driver():
    assert set(built_in_platforms()) <= set(DRIVERS)


def test_a_job_is_answered_once_stops_recruiting_and_is_then_reused(driver):
    first = finish(driver)
    rows = first["outputs"]["ask"]
    assert first["state"] == "finished"
    assert len({(row["item"], row["worker"]) for row in rows}) == len(rows) == 4
    assert {row["answered_by"] for row in rows} == {find_platform(driver.name).answered_by()}
    assert not driver.is_recruiting()
    again = start(driver)
    calls = driver.calls()
    second = driver.lab.finish(again)
    assert (second["outputs"]["ask"], second["blocks"]["ask"]["answers_reused"]) == (rows, 4)
    assert driver.calls() == calls


def test_a_rehearsal_never_reaches_the_platform(driver):
    run = start(driver, simulate=True)
    driver.catch_up()
    assert (reports.report(run.pk)["state"], driver.calls()) == ("finished", 0)


def test_nothing_reaches_the_platform_while_effects_are_held(driver):
    run = start(driver)
    calls = driver.calls()
    hold_effects("A restore.")
    driver.catch_up()
    assert (reports.report(run.pk)["state"], driver.calls()) == ("waiting", calls)
    release_effects()
    services.wake_block(run_id=run.pk, label="ask")
    driver.catch_up()
    driver.answer()
    driver.catch_up()
    assert reports.report(run.pk)["state"] == "finished"


def test_another_platform_gets_neither_its_answers_nor_its_link(driver):
    finish(driver)
    [pilot] = Study.objects.all()
    other = {"platform": "recruiter"} if driver.name == "link" else {}
    run = driver.lab.start({"ask": crowd_task(votes=2, **other)}, items=texts(2))
    assert driver.lab.finish(run)["blocks"]["ask"]["answers_reused"] == 0
    assert 'value="start"' not in Client().get(pilot.link).text
    for number in (1, 2):
        Person(f"{Study.objects.latest('pk').link}?id={number}").work()
    workers = {row["worker"] for row in driver.lab.finish(run)["outputs"]["ask"]}
    piloted = Answer.objects.filter(job__study=pilot).values_list("participant__name", flat=True)
    assert len(workers) == 2 and workers.isdisjoint(piloted)


@with_ids
def test_a_cancel_stops_recruiting_and_shuts_the_link(driver):
    run = start(driver)
    driver.catch_up()
    assert driver.is_recruiting() is not False
    link = driver.link_for(driver.ids[0])
    services.cancel_run(run)
    driver.catch_up()
    assert not driver.is_recruiting()
    assert 'value="start"' not in Person(link).html


@with_ids
def test_an_id_is_one_person_in_any_browser_and_reaches_no_output(driver):
    run = start(driver)
    driver.catch_up()
    link = driver.link_for(driver.ids[0])
    began = Person(link).start()
    assert Person(link).items == began.items != []
    Person(link).work()
    Person(driver.link_for(driver.ids[1])).work()
    driver.catch_up()
    assert Participant.objects.count() == 2
    assert sorted(Recruit.objects.values_list("external_id", flat=True)) == sorted(driver.ids)
    shown = [reports.report(run.pk), list(answer_table(Study.objects.get())[0]), list(Event.objects.values())]
    assert driver.ids[0] not in str(shown) + serializers.serialize("json", Participant.objects.all())
    privacy.erase_participant(Recruit.objects.get(external_id=driver.ids[0]).participant)
    assert list(Recruit.objects.values_list("external_id", flat=True)) == [driver.ids[1]]


@with_ids
def test_a_missing_or_unfilled_id_is_turned_away(driver):
    start(driver)
    driver.catch_up()
    link = driver.link_for(driver.ids[0])
    unfilled = ["", "%SURVEY_CODE%", "{{%PROLIFIC_PID%}}", "[ID]", "${e://Field/id}", "null", "<b>", "%00", "9" * 300]
    for address in [link.partition("?")[0], *(link.replace(driver.ids[0], each) for each in unfilled)]:
        assert (Person(address).status, Client().post(address, {"action": "start"}).status_code) == (403, 403), address
    assert not Participant.objects.exists()
