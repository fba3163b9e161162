from contextlib import ExitStack

import pytest
from django.contrib.auth.models import User
from django.test import Client

from runs import services
from runs.connections import services as connections
from runs.connections.holds import hold_effects
from runs.crowd import control
from runs.crowd.models import Posting, Recruit, Study
from runs.crowd.platforms.sona import Sona as SonaPlatform
from runs.crowd.recruiting import settling, tending
from tests.lab import crowd_task, texts
from tests.runs.crowd.people import Person, publish
from tests.runs.crowd.platforms.drivers.recruiters import TOKEN, PlugIn, Sona
from workflows.errors import Conflict, Refusal
from workflows.models import Role

PANEL = "https://panel.example.invalid"
LAUGHS = '<!DOCTYPE a [<!ENTITY g "G">]><r><WebstudyCreditResult><Result><credit_status>&g;</credit_status></Result></WebstudyCreditResult></r>'  # noqa: E501


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def sona(lab, stack):
    driver = Sona(lab, stack)
    publish(lab, platform="sona")
    return driver


def member(lab, role):
    client = Client()
    client.force_login(lab.project.memberships.create(user=User.objects.create_user(role.name), role=role).user)
    return client


def credit_after_tending():
    Recruit.objects.filter(due_at__isnull=False).update(due_at=0)
    tending.work()
    return Recruit.objects.get().credit


def test_sona_credits_once_however_often_the_last_page_is_loaded(sona):
    person = Person(sona.link_for("4711001")).start()
    assert credit_after_tending() == ""
    person.work()
    assert "Your credit is being sent" in person.html and TOKEN not in person.html
    for link in ("4711001", "004711001"):
        Person(sona.link_for(link)).work()
        assert credit_after_tending() == "granted"
    assert sona.server.granted == ["4711001"]
    with pytest.raises(Conflict):
        settling.decide(Recruit.objects.get(), send=True)


@pytest.mark.parametrize("reply", [None, (500, "Oops"), (200, "<html>"), (200, LAUGHS), (200, "<a/>")])
def test_a_reply_that_does_not_say_is_left_to_a_person(sona, reply):
    Person(sona.link_for("4711001")).work()
    sona.server.mishaps.append(reply)
    assert (credit_after_tending(), credit_after_tending(), sona.calls()) == ("unknown", "unknown", 1)
    owner, recruit = member(sona.lab, Role.OWNER), Recruit.objects.get()
    assert "Credits that need a decision: 1" in owner.get(f"/studies/{recruit.study_id}/").text
    assert sona.lab.project.notifications.filter(title__contains="credit").count() == 1
    assert owner.post(f"/api/studies/{recruit.study_id}/recruits/{recruit.pk}/grant/").status_code == 204
    assert credit_after_tending() == "granted"


def test_a_busy_sona_is_asked_again_but_not_for_ever(sona):
    Person(sona.link_for("4711001")).work()
    sona.server.mishaps += [(503, "")] * 7
    assert [credit_after_tending() for _ in range(8)] == ["due"] * 6 + ["failed"] * 2


def test_a_crash_in_the_middle_of_a_credit_does_not_repeat_it(sona, monkeypatch):
    Person(sona.link_for("4711001")).work()
    settle = SonaPlatform.settle

    def settle_and_die(*arguments):
        settle(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(SonaPlatform, "settle", settle_and_die)
    with pytest.raises(KeyboardInterrupt):
        tending.work()
    assert (credit_after_tending(), sona.server.granted) == ("unknown", ["4711001"])


def test_held_credits_wait_and_are_doubted_after_a_restore(sona):
    Person(sona.link_for("4711001")).work()
    hold_effects("A restore.")
    assert (credit_after_tending(), tending.has_work()) == ("due", False)
    assert "1 credits may have been granted" in tending.reconcile()[0]
    assert (Recruit.objects.get().credit, sona.calls()) == ("unknown", 0)


def test_a_forged_code_shows_as_refused_and_only_owners_see_ids(sona):
    Person(sona.link_for("999888")).work()
    assert credit_after_tending() == "failed"
    owner, editor, study = member(sona.lab, Role.OWNER), member(sona.lab, Role.EDITOR), Study.objects.get()
    assert "SONA says: Invalid survey_code." in owner.get(f"/studies/{study.pk}/recruits/").text
    table = owner.get(f"/api/studies/{study.pk}/recruits/download/").getvalue().decode()
    assert f"999888,{Recruit.objects.get().participant.name},completed," in table
    assert editor.get(f"/api/studies/{study.pk}/recruits/download/").status_code == 403
    page = editor.get(f"/studies/{study.pk}/").text
    assert f"{study.link}?survey_code=%SURVEY_CODE%" in page and "999888" not in page


def test_the_test_of_a_sona_connection_grants_nothing_and_hides_the_token(sona):
    assert connections.try_connection(sona.connection, by=None)[0]
    connections.change_connection(sona.connection, secret="wrong-token-123", by=None)
    finding = "SONA says: Invalid experiment_id or credit_token. [secret]"
    assert (connections.try_connection(sona.connection, by=None), sona.server.granted) == ((False, finding), [])


def test_each_ending_has_its_own_address(lab):
    addresses = {f"{end}_url": f"{PANEL}/{end}?u={{id}}&s={{s}}" for end in ("completed", "screened_out", "no_consent")}
    study = {
        "consent": "May we?",
        "questions": [{"ask": "choice", "name": "adult", "options": ["yes", "no"]}],
        "admit": [{"column": "adult", "value": "yes"}],
    }
    publish(lab, votes=1, platform="recruiter", keep_parameters=["s"], study=study, **addresses)
    link = Study.objects.get().link
    declined = Person(f"{link}?id=a")
    assert f"{PANEL}/no_consent?u=a&amp;s=" in declined.send(declined.form() | {"action": "decline"}).html
    assert not Recruit.objects.exists()
    assert f"{PANEL}/screened_out?u=b" in Person(f"{link}?id=b").work("1").html
    assert f"{PANEL}/completed?u=c%2Fd&amp;s=7" in Person(f"{link}?id=c/d&s=7").work().html
    late = Person(f"{link}?id=e")
    assert "give up your place" in late.html and PANEL not in late.html
    assert dict(Recruit.objects.values_list("external_id", "outcome")) == {"b": "screened_out", "c/d": "completed"}


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"platform": "sonar"}, "Did you mean “sona”"),
        ({"completed_url": PANEL}, "It is for `platform: "),
        ({"votes_per_itme": 2}, "Did you mean “votes_per_item”"),
        ({"platform": "connect", "completed_url": "javascript:alert(1)"}, "starts with https://"),
        ({"platform": "recruiter", "completed_url": "https://{id}/"}, "starts with https://"),
        ({"platform": "recruiter", "completed_url": PANEL + "/{pid}"}, "keep_parameters"),
        ({"platform": "sona", "study": {"keep_out": "project"}}, "one study only"),
    ],
)
def test_wrong_settings_are_refused_by_name(lab, params, message):
    with pytest.raises(Refusal, match=message):
        lab.start({"ask": crowd_task(**params)}, items=texts(1))


def test_a_group_has_one_platform(lab):
    with pytest.raises(Refusal, match="another platform"):
        lab.start({"a": crowd_task(group="g"), "b": crowd_task(group="g", platform="sona")}, items=texts(1))


def test_a_run_offers_no_link_that_would_not_work(lab):
    def link_of(run):
        return run.steps.filter(progress__isnull=False).first().progress["link"]

    assert link_of(publish(lab, name="Personal", study={"access": "personal"})) is None
    run = publish(lab)
    study = Study.objects.latest("pk")
    for paused, link in [(True, None), (False, study.link)]:
        control.pause(study, paused=paused)
        assert link_of(run) == link


def test_a_stop_is_repeated_until_it_works_and_a_resumed_run_publishes_again(lab, stack):
    panel = PlugIn(lab, stack)
    run = publish(lab, platform="lab_panel")
    assert Person(panel.link_for("999")).status == 403
    panel.server.is_down = True
    services.suspend_run(run)
    tending.work()
    assert panel.is_recruiting() and "may still be recruiting" in settling.troubles(Study.objects.get())[0]
    panel.server.is_down = False
    Posting.objects.update(due_at=0)
    tending.work()
    assert not panel.is_recruiting()
    services.resume_run(run)
    lab.work()
    assert panel.is_recruiting()


def test_a_faulty_plug_in_loses_no_answer_and_a_broken_one_says_where(lab, stack):
    panel = PlugIn(lab, stack)
    publish(lab, platform="lab_panel")
    panel.file.write_text(panel.file.read_text().replace("return Ending(", "return 1 / 0 or Ending("))
    assert Person(panel.link_for("4711001")).work().heading == "Thank you"
    assert (credit_after_tending(), panel.server.points) == ("granted", [{"member": "4711001", "points": 10}])
    panel.file.write_text("import not_there")
    with pytest.raises(Refusal, match=r"lab_panel\.py, line 1"):
        publish(lab, platform="lab_panel")


@pytest.mark.parametrize(("share", "may_stop"), [(4, False), (None, True)])
def test_a_recruiter_s_pay_for_a_share_is_not_had_by_stopping_part_way(lab, share, may_stop):
    publish(lab, items=4, platform="connect", completed_url=f"{PANEL}/done", max_per_participant=share)
    person = Person(f"{Study.objects.get().link}?participantId=abc123").start().send()
    assert ("Stop here" in person.html, f"{PANEL}/done" in person.stop().html) == (may_stop, may_stop)
