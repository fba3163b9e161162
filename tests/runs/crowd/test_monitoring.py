import csv
import io
import time

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from runs.crowd.models import Answer, Order, Page, Participant, Study
from runs.crowd.web.sockets import StudyConsumer, pulse
from runs.notifications.models import Notification, OutboxEntry
from runs.notifications.outbox import tell_some
from runs.web import sorting
from tests.lab import code, crowd_task, texts
from tests.runs.crowd.people import Person, let_time_pass, publish, with_gold
from tests.runs.web.conftest import editor, member  # noqa: F401
from workflows.models import Role

COUNTRY = {"ask": "choice", "name": "country", "question": "Where?", "options": ["IT", "FR", "US"]}


@pytest.fixture
def study(request):
    return Researcher(request.getfixturevalue("editor"))


@pytest.fixture
def sign_in(request):
    return request.getfixturevalue("member")


class Researcher:
    def __init__(self, client):
        self.client = client

    @property
    def id(self):
        return Study.objects.latest("pk").pk

    def get(self, path, **query):
        return self.client.get(f"/api/studies/{self.id}/{path}/", query)

    def post(self, path, **body):
        return self.client.post(f"/api/studies/{self.id}/{path}/", body, content_type="application/json")

    def figures(self):
        return self.get("figures").json()

    def listed(self, path, **query):
        return self.get(path, **query).json()["results"]

    def download(self, path, **query):
        return list(csv.DictReader(io.StringIO(self.get(f"{path}/download", **query).getvalue().decode("utf-8-sig"))))

    def page(self, path=""):
        response = self.client.get(f"/studies/{self.id}/{path}")
        assert response.status_code == 200
        return response.text


def from_country(option):
    person = Person().start()
    return person.send(person.form(option))


def test_the_funnel_standings_and_quotas_count_each_person_once(lab, study):
    rules = {
        "questions": [COUNTRY],
        "admit": [{"column": "country", "operator": "!=", "value": "US"}],
        "quotas": [{"question": "country", "max": 2}],
    }
    publish(lab, items=4, votes=9, study=rules)
    Person()
    from_country("0").work()
    from_country("0").send()
    from_country("0"), from_country("2"), from_country("1")
    let_time_pass()
    from_country("1")

    figures = study.figures()

    assert (figures["visits"], figures["done"], figures["total"]) == (7, 6, 36)
    assert figures["funnel"] == {"began": 6, "admitted": 4, "worked": 2, "given_code": 1}
    standings = {"completed": 1, "left": 2, "in_progress": 1, "over_quota": 1, "screened_out": 1}
    assert {name: count for name, count in figures["standings"].items() if count} == standings
    assert {name: len(study.listed("participants", standing=name)) for name in standings} == standings
    assert {each["answer"]: each["used"][0]["count"] for each in figures["quotas"]} == {"IT": 2, "FR": 1, "US": 0}
    assert "2 of 2 · full" in study.page()
    [screened] = study.download("participants", standing="screened_out")
    assert (screened["country"], screened["conditions"]) == ("US", "ask")


def test_within_subjects_balance_is_by_order_and_a_person_uses_every_conditions_quota(lab, study):
    rules = {"design": "within", "questions": [COUNTRY], "quotas": [{"question": "country", "answer": "IT", "max": 5}]}
    lab.run({"a": crowd_task(group="g", study=rules), "b": crowd_task(group="g")}, items=texts(2))
    from_country("0").work(), from_country("1").work()

    figures = study.figures()

    assert {tuple(arm["conditions"]): arm["counted"] for arm in figures["balance"]} == {("a", "b"): 1, ("b", "a"): 1}
    assert [[use["count"] for use in quota["used"]] for quota in figures["quotas"]] == [[1, 1]]
    assert [row["answers"] for row in study.listed("participants")] == [4, 4]


def test_balance_counts_only_people_who_answered_or_hold_a_place(lab, study):
    lab.run({"a": crowd_task(group="g"), "b": crowd_task(group="g", question="A dog?")}, items=texts(4))
    Person().start().send(), Person().start().send(), Person().start(), Person().start()
    let_time_pass()
    Person().start()

    balance = study.figures()["balance"]

    assert sorted((arm["began"], arm["counted"], arm["standings"]["left"]) for arm in balance) == [(2, 1, 2), (3, 2, 2)]
    for uid, label in Study.objects.get().conditions.items():
        began = next(arm["began"] for arm in balance if arm["conditions"] == [label])
        assert [row["conditions"] for row in study.listed("participants", condition=uid)] == [[label]] * began


def test_time_per_page_time_left_and_gold_accuracy(lab, study):
    publish(lab, items=with_gold(4, 2), votes=5, quality={"gold_every": 2})
    assert study.figures()["seconds_left"] is None
    Person().work("0")
    wrong = Person().work("1").record
    for page, seconds in zip(Page.objects.order_by("pk"), (10, 20, 30, 100), strict=True):
        Page.objects.filter(pk=page.pk).update(seconds=seconds)
    Answer.objects.update(submitted_at=time.time() - 600)
    Answer.objects.filter(participant=wrong).update(submitted_at=F("submitted_at") + 300)

    assert study.figures()["seconds_left"] == pytest.approx(12 * 600 / 4, rel=0.02)
    study.post(f"participants/{wrong.pk}/exclude")
    [order] = study.figures()["orders"]
    assert [order[f"page_seconds_{name}"] for name in ("q1", "median", "q3")] == [17.5, 25, 47.5]
    assert [order[f"gold_{name}"] for name in ("seen", "right", "seen_kept", "right_kept")] == [4, 2, 2, 2]
    assert "50% of 4" in study.page()


def test_the_page_says_why_the_link_is_shut(lab, study):
    run = publish(lab, votes=1)
    doors = [study.figures()["door"]]
    for act in (lambda: study.post("pause"), lambda: study.post("resume"), lambda: Person().start(), let_time_pass):
        act()
        doors.append(study.figures()["door"])
    study.post(f"orders/{run.orders.get().pk}/close")
    assert [*doors, study.figures()["door"]] == ["open", "paused", "open", "full", "open", "closed"]
    assert "only by their browser" in study.page()

    publish(lab, name="Past", study={"windows": [{"last_date": "2001-01-01"}], "access": "personal"})
    assert study.figures()["door"] == "outside_window"
    assert "each link is one person" in study.page()
    late = {"wait": {"type": "approval"}, "b": crowd_task("wait", group="g")}
    lab.run({"a": crowd_task(group="g"), **late}, items=texts(2), name="Late")
    assert study.figures()["door"] == "unpublished"


def test_extending_capping_and_closing_early_change_what_is_bought(lab, study):
    run = publish(lab, items=4, votes=1)
    order = f"orders/{Order.objects.get().pk}"

    assert study.post(f"{order}/extend", votes=1).status_code == 400
    study.post(f"{order}/extend", votes=2), study.post(f"{order}/cap", max_per_participant=3)
    Person().work()
    study.post(f"{order}/close")

    report = lab.finish(run)
    assert (len(report["outputs"]["ask"]), report["blocks"]["ask"]["answers_missing"]) == (3, 5)
    assert study.post(f"{order}/close").status_code == 409


def test_excluded_and_spare_answers_are_marked_with_their_reason(lab, study):
    publish(lab, votes=1, items=[*texts(2), {"id": "007", "text": "Animal 3"}], per_page=3)
    slow = Person().start()
    let_time_pass()
    study.post(f"orders/{Order.objects.get().pk}/cap", max_per_participant=2)
    rude = Person().work().record
    study.post(f"participants/{rude.pk}/exclude", reason="=Rude")
    Person().work()
    slow.send()

    rows = study.download("answers")

    assert len(rows) == Answer.objects.count() == 7
    assert {row["item"]: row["text"] for row in rows} == {"1": "Animal 1", "2": "Animal 2", "007": "Animal 3"}
    assert [(row["answer_status"], row["answer_reason"]) for row in rows[:2]] == [("excluded", "'=Rude")] * 2
    assert [row["answer_status"] for row in rows] == [each["status"] for each in study.listed("answers")]
    assert study.listed("answers", status="spare")[0]["reason"].startswith("The item had its votes")
    assert [each["reason"] for each in study.listed("answers", participant=rude.pk)] == ["=Rude"] * 2
    assert study.page(f"participants/{rude.pk}/").count("=Rude") == 3


def test_a_participant_is_found_by_code_blocked_and_reinstated(lab, study):
    publish(lab)
    person, _ = Person().work().record, Person().work()
    path = f"participants/{person.pk}"
    [found] = study.download("participants", search=person.participations.get().code.lower())
    assert (found["worker"], found["answers"], found["standing"]) == (person.name, "2", "completed")

    study.post(f"{path}/exclude"), study.post(f"{path}/block")
    assert (study.get(path).json()["is_blocked"], study.figures()["done"]) == (True, 2)
    study.post(f"{path}/reinstate"), study.post(f"{path}/unblock")
    assert (study.get(path).json()["is_blocked"], study.figures()["done"]) == (False, 4)


def test_personal_links_admit_people_and_are_hidden_from_viewers(lab, study, sign_in):
    publish(lab, study={"access": "personal"})
    first, _ = study.post("personal-links/make", count=2).json()
    Person(first["link"]).work()
    viewer = Researcher(sign_in("vera", Role.VIEWER))

    assert [row["has_begun"] for row in study.download("personal-links")] == ["true", "false"]
    assert [row["worker"] for row in viewer.listed("participants")] == [first["worker"]]
    assert {viewer.get(path).status_code for path in ("personal-links", "personal-links/download")} == {403}


def test_outsiders_see_nothing_and_viewers_change_nothing(lab, study, sign_in):
    publish(lab)
    person, order = f"participants/{Person().work().record.pk}", f"orders/{Order.objects.get().pk}"
    reads = ["figures", "answers", "answers/download", "participants", "participants/download", person]
    writes = ["pause", "resume", "personal-links/make", *(f"{order}/{act}" for act in ("extend", "cap", "close"))]
    writes += [f"{person}/{act}" for act in ("exclude", "reinstate", "block", "unblock", "erase")]
    pages = [
        f"{live}/studies/{study.id}/{path}" for live in ("", "/live") for path in ("", "participants/", f"{person}/")
    ]
    pages.append(f"/projects/{lab.project.pk}/studies/")

    for role, may_read, may_write in ((None, 404, 404), (Role.VIEWER, 200, 403)):
        user = Researcher(sign_in(f"user {role}", role))
        assert {user.get(path).status_code for path in reads} == {may_read}
        assert {user.client.get(path).status_code for path in pages} == {may_read}
        assert {user.post(path).status_code for path in writes} == {may_write}
        assert user.client.get("/api/studies/").json()["count"] == bool(role)
        socket = StudyConsumer()
        socket.study_id = study.id
        assert socket.admits(User.objects.get(username=f"user {role}")) == bool(role)
    assert "data-post" not in user.page() + user.page(f"{person}/")
    assert study.post(f"{person}/erase").status_code == 403


@pytest.mark.parametrize("is_told", [True, False])
def test_erasing_takes_the_pseudonym_and_leaves_it_in_no_notification(lab, sign_in, is_told):
    owner = Researcher(sign_in("olga", Role.OWNER))
    blocks = {"ask": crowd_task(votes=1), "bad": code('raise ValueError(input["ask"][0]["worker"])', "ask")}
    run = lab.start(blocks, items=texts(2))
    lab.work()
    person = Person().work().record
    lab.work()
    owner.client.get(f"/api/runs/{run.pk}/rows/", {"label": "ask", "sort": "worker"})
    while is_told and tell_some(hold=False):
        pass

    def said():
        return str([*Notification.objects.values(), *OutboxEntry.objects.values()])

    assert owner.post(f"participants/{person.pk}/erase", confirm="yes").status_code == 400
    assert person.name in said()
    assert sorting._orders
    assert owner.post(f"participants/{person.pk}/erase", confirm=person.name).json() == {"outputs_erased": 1}
    assert person.name not in said()
    assert (sorting._orders, Participant.objects.count(), owner.download("answers")) == ({}, 0, [])


def test_a_rehearsal_is_marked_and_cannot_be_steered(lab, study):
    lab.run({"ask": crowd_task()}, items=texts(4), simulate=True, seed=3)

    assert (study.figures()["door"], study.figures()["done"], study.post("pause").status_code) == ("rehearsal", 12, 400)
    assert "Rehearsal: simulated, seed 3" in study.page()
    assert "/tasks/" not in study.page()


def test_pages_only_read_and_their_queries_do_not_grow(lab, study):
    def statements(items):
        lab.run({"ask": crowd_task(max_per_participant=items // 2)}, items=texts(items), simulate=True, seed=items)
        person = Answer.objects.latest("pk").participant_id
        with CaptureQueriesContext(connection) as made:
            for path in ("", "participants/", f"participants/{person}/"):
                study.page(path)
            study.get("participants"), study.get("answers"), study.client.get("/api/studies/")
            study.client.get(f"/projects/{lab.project.pk}/studies/")
        return [each["sql"].split()[0] for each in made]

    few, many = statements(2), statements(20)
    assert (len(many), set(many)) == (len(few), {"SELECT"})


def test_the_pulse_changes_with_arrivals_and_screening_and_not_otherwise(lab, study):
    publish(lab, study={"questions": [COUNTRY]})
    person, pulses = Person(), [pulse(study.id)]
    for act in (person.start, person.send, person.send, lambda: study.post("pause")):
        act()
        pulses.append(pulse(study.id))
    assert len(set(map(str, pulses))) == 5

    study.post("resume"), study.post(f"orders/{Order.objects.get().pk}/close")
    before = pulse(study.id)
    publish(lab, name="Another")
    Person().work()
    assert pulse(study.id - 1) == before
