"""People and a researcher do things in any order, and the books are checked after each."""

from collections import Counter
from contextlib import suppress

from django.db import transaction
from django.db.models import F
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from runs import reports, services
from runs.crowd import control
from runs.crowd.models import Answer, Demand, Enrolment, Order, Page, Participant, Study, Unit
from runs.crowd.participation.assignment import page_of
from runs.crowd.participation.journey import Journey
from runs.crowd.participation.submission import Reply
from tests.lab import Lab, crowd_task
from tests.runs.crowd.people import let_time_pass, with_gold
from workflows.errors import Refusal
from workflows.models import Project

QUOTA = 2
RULES = {
    "questions": [{"ask": "choice", "name": "country", "options": ["IT", "FR"]}],
    "quotas": [{"question": "country", "answer": "IT", "max": QUOTA}],
}
QUALITY = {"gold_every": 2, "gold_before_judging": 1}
PEOPLE = st.sampled_from(["IT1", "IT2", "IT3", "IT4", "IT5", "FR1"])
ANY = st.integers(0, 11)


def pick(things, number):
    things = list(things)
    return things[number % len(things) :][:1] if things else []


class History(RuleBasedStateMachine):
    @initialize(design=st.sampled_from(["between", "within"]))
    def publish(self, design):
        Project.objects.filter(name="Lab").update(name=F("pk"))  # an earlier history's
        self.lab, self.design = Lab(), design
        self.runs, self.pages, self.acknowledged = [], [], set()
        self.start_run(items=3, votes=3)
        self.study = Study.objects.latest("pk")
        self.orders = Order.objects.filter(job__study=self.study).order_by("pk")
        self.answers = Answer.objects.filter(job__study=self.study)
        self.people = Participant.objects.filter(project=self.lab.project).order_by("pk")

    @rule(items=st.integers(2, 4), votes=st.integers(1, 4))
    def start_run(self, items, votes):
        if len(self.runs) < 3:
            task = {"group": "g", "votes": votes, "quality": QUALITY, "study": RULES | {"design": self.design}}
            self.runs.append(self.lab.start({label: crowd_task(**task) for label in "ab"}, items=with_gold(items, 2)))
            self.lab.work()

    @transaction.atomic
    def look(self, name):
        journey = Journey(self.study.pk, name)
        journey.begin()
        journey.answer_questions({"country": name[:2]})
        return journey.screen().page

    @rule(name=PEOPLE)
    def open_a_page(self, name):
        if page := self.look(name):
            self.pages.append((name, page.id))

    @rule(name=PEOPLE, pages=st.integers(1, 3), label=st.sampled_from(["yes", "yes", "yes", "no"]))
    def work(self, name, pages, label):
        for _ in range(pages):
            if page := self.look(name):
                self.pages.append((name, page.id))
                self.send(name, page.id, label)

    @rule(number=ANY)
    def send_any_page_however_old(self, number):
        for name, page_id in pick(reversed(self.pages), number):
            self.send(name, page_id, "yes")

    @transaction.atomic
    def send(self, name, page_id, label):
        journey = Journey(self.study.pk, name)
        page = page_of(journey.participant.pk, page_id)
        journey.submit(page, dict.fromkeys(page.unit_ids, Reply({"label": label}, 5)))
        self.acknowledged |= {(name, unit_id) for unit_id in page.unit_ids}

    @rule(name=PEOPLE)
    @transaction.atomic
    def stop_and_think_again(self, name):
        Journey(self.study.pk, name).stop()
        Journey(self.study.pk, name).stop(False)

    @rule()
    def stay_away(self):
        let_time_pass()

    @rule(number=ANY)
    def exclude_or_reinstate(self, number):
        for person in pick(self.people.all(), number):
            with suppress(Refusal):
                if person.enrolments.exclude(excluded_for="").exists():
                    control.reinstate(self.study, person)
                else:
                    control.exclude(self.study, person, reason="")

    @rule(number=ANY, action=st.sampled_from(["extend", "extend", "cap", "uncap", "pause", "close"]))
    def steer(self, number, action):
        for order in pick(self.orders.filter(is_open=True), number):
            if action == "extend":
                control.extend(order, votes=order.votes + 1)
            elif action == "close":
                control.close_early(order)
            elif action == "pause":
                control.pause(self.study, paused=number < 3)
            else:
                control.set_cap(order.job, max_per_participant=1 if action == "cap" else None)

    @rule(number=ANY, cancel=st.booleans())
    def interrupt(self, number, cancel):
        with suppress(Refusal):
            (services.cancel_run if cancel else services.suspend_run)(*pick(self.runs, number))

    @rule()
    def go_on(self):
        for run in self.runs:
            for action in services.resume_run, services.retry_run:
                with suppress(Refusal):
                    action(run)
        self.lab.work()

    @invariant()
    def the_books_agree(self):
        stored = list(self.answers.values_list("participant__name", "unit_id", "status", "job_id"))
        assert {(name, unit) for name, unit, *_ in stored} == self.acknowledged
        counted = Counter(unit for _, unit, status, _ in stored if status == "counted")
        pages = Page.objects.filter(job__study=self.study, state="open")
        held = Counter(unit for units in pages.values_list("held", flat=True) for unit in units)
        orders = list(self.orders.all())
        demands = list(Demand.objects.filter(order__in=orders).values_list("order_id", "unit_id"))
        for unit in Unit.objects.filter(job__study=self.study):
            assert (unit.answered, unit.taken) == (counted[unit.pk], counted[unit.pk] + held[unit.pk])
            assert unit.taken <= max(order.votes for order in orders if order.job_id == unit.job_id)
            wanted = max((o.votes for o in orders if o.is_open and (o.pk, unit.pk) in demands), default=0)
            assert max(unit.wanted - unit.taken, 0) == max(wanted - unit.taken, 0)
        for order in filter(lambda order: order.is_open, orders):
            have = sum(min(counted[unit], order.votes) for pk, unit in demands if pk == order.pk)
            assert 0 < order.missing == order.total - have

        taking_part = {(name, job) for name, _, status, job in stored if status == "counted"}
        assert all(count <= QUOTA for count in Counter(job for name, job in taking_part if "IT" in name).values())
        enrolled = list(
            Enrolment.objects.filter(job__study=self.study).values_list("participant__name", "excluded_for")
        )
        assert {name for name, excluded_for in enrolled if excluded_for}.isdisjoint(name for name, _ in taking_part)
        assert self.design == "within" or len(enrolled) == len(dict(enrolled))

    def teardown(self):
        """Newcomers can always finish the job."""
        self.go_on()
        control.pause(self.study, paused=False)
        let_time_pass()
        for number in range(100):
            if self.orders.filter(is_open=True).exists():
                self.work(f"FR new {number}", 9, "yes")
        self.the_books_agree()
        self.lab.work()
        for order in self.orders.all():
            report = reports.report(order.run_id)
            rows = report["outputs"][order.label]
            assert len({(row["item"], row["worker"]) for row in rows}) == len(rows) == order.total - order.missing
            assert max(Counter(row["item"] for row in rows).values(), default=0) <= order.votes


def test_the_books_agree_whatever_people_and_the_researcher_do(lab):
    budget = settings(
        max_examples=20,
        stateful_step_count=40,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(History, settings=budget)
