"""People with browsers, for tests of the task pages."""

import html
import re

from django.test import Client

from runs.crowd.models import Page, Participant, Participation, Study
from tests.lab import crowd_task, texts


class Person:
    def __init__(self, link=None):
        self.client, self.url = Client(), link or Study.objects.latest("pk").link
        self.look()

    def look(self):
        return self._see(self.client.get(self.url))

    def form(self, option="0"):
        """The page's first form, with the same option chosen throughout."""
        first = self.html.partition("</form>")[0]
        fields = dict(re.findall(r'name="(proof|action|page)" value="(\w+)"', first)[::-1])
        return fields | dict.fromkeys(re.findall(r'name="(u[\d-]+)"', first), option)

    def send(self, form=None):
        return self._see(self.client.post(self.url, form or self.form(), follow=True))

    start = send

    def stop(self):
        return self.send(self.form() | {"action": "stop"}) if self.form() else self

    def work(self, option="0"):
        while self.form().get("action") not in (None, "do_more"):
            self.send(self.form(option))
            assert self.status == 200
        return self

    @property
    def heading(self):
        return html.unescape(re.search(r"<h1[^>]*>(.*?)</h1>", self.html)[1])

    @property
    def items(self):
        return re.findall(r"(?:Animal|Gold) \d+", self.html)

    @property
    def record(self):
        from runs.crowd.participation.views import COOKIE
        from workflows.values import digest

        project_id = Study.objects.first().workflow.project_id
        return Participant.objects.get(
            name="p" + digest(f"{project_id} {self.client.cookies[COOKIE].value}".encode())[:15]
        )

    def _see(self, response):
        self.html, self.status = response.content.decode(), response.status_code
        return self


def publish(lab, items=2, name="Study", **task):
    run = lab.start({"ask": crowd_task(**task)}, items=texts(items) if isinstance(items, int) else items, name=name)
    lab.work()
    return run


def with_gold(items, gold):
    """The first option, "yes", is right for every gold item."""
    known = [
        {"id": f"g{n}", "text": f"Gold {n}", "label_gold": "yes", "label_gold_reason": "It purrs."} for n in range(gold)
    ]
    return texts(items) + known


def let_time_pass():
    Page.objects.update(expires_at=0)
    Participation.objects.filter(holds_until__lt=1e17).update(holds_until=0)
