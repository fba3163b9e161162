"""A lab, the stand-in for Prolific, and the people and the time between them."""

import re
from collections import Counter

from django.contrib.auth.models import User
from django.test import Client

from runs import reports
from runs.connections.services import add_connection
from runs.crowd.models import Study
from runs.crowd.recruiting import tending
from runs.money.models import Entry, Reservation
from runs.notifications.models import Notification
from tests.lab import crowd_task, texts
from tests.prolific import TOKEN
from tests.runs.crowd.people import Person
from workflows.models import Role

TERMS = {"platform": "prolific", "reward": "£1.01", "estimated_minutes": 5, "max_per_participant": 2, "votes": 2}


def task(**params):
    return crowd_task(**TERMS | params)


class Visitor(Person):
    """Takes a place on Prolific, and follows its link."""

    def __init__(self, prolific, study=None, id=None):
        self.prolific, self.submission = prolific, prolific.take_place(study, id)
        self.id = self.submission["participant"]
        super().__init__(self.submission["link"].removeprefix("https://hub.lab.example"))

    def go_back(self, minutes=1):
        self.prolific.complete(self.submission, re.search(r"complete\?cc=(\w+)", self.html)[1], minutes)
        return self

    @property
    def on_prolific(self):
        return self.submission["status"]


class World:
    def __init__(self, lab, prolific):
        self.lab, self.prolific, self.seconds_skipped = lab, prolific, 0
        self.connection = add_connection(
            name="prolific", kind="prolific", url=prolific.url, secret=TOKEN, by=None, allow_private=True
        )
        self._editor = None

    def publish(self, blocks=None, *, items=2, budget="£100", name="Study", **params):
        items = texts(items) if isinstance(items, int) else items
        run = self.lab.start(blocks or {"ask": task(**params)}, items=items, budget=budget, name=name)
        self.lab.work()
        self.wait()
        return run

    def wait(self, seconds=16, times=1):
        for _ in range(times):
            self.seconds_skipped += seconds
            self.prolific.pass_time()
            tending.work()
            self.lab.work()

    def visitor(self, study=None, id=None):
        return Visitor(self.prolific, study or self.newest, id)

    def worker(self, study=None, id=None):
        return self.visitor(study, id).work().go_back()

    @property
    def newest(self):
        return list(self.prolific.studies.values())[-1]

    def block(self, run, label="ask"):
        return reports.report(run.pk)["blocks"][label]

    @property
    def editor(self):
        if not self._editor:
            self._editor, user = Client(), User.objects.create_user("editor")
            self.lab.project.memberships.create(user=user, role=Role.EDITOR)
            self._editor.force_login(user)
        return self._editor

    @property
    def api(self):
        return f"/api/studies/{Study.objects.latest('pk').pk}/"

    def to_review(self):
        return self.editor.get(f"{self.api}prolific/submissions/?to_review=true").json()["results"]

    def decide(self, row, decision, what="submissions", **fields):
        address = f"{self.api}prolific/{what}/{row['id']}/decide/"
        return self.editor.post(address, {"decision": decision, **fields}, "application/json")

    def notices(self):
        return [f"{each.title}: {each.body}" for each in Notification.objects.filter(kind="needs_person")]

    def ledger(self):
        sums = Counter()
        for entry in Entry.objects.filter(project_id=self.lab.project.pk):
            sums[entry.kind] += entry.amount
        return sums

    def assert_books_agree(self, *, released=True):
        reservations = Reservation.objects.filter(project_id=self.lab.project.pk)
        assert self.ledger().total() == self.prolific.spent
        assert not released or sum(each.held for each in reservations) == 0
