"""Fills a new home, with whichever version is on the path, and writes down what that version reads from it."""

import json
import sys
from importlib.util import find_spec
from pathlib import Path

from crowdhub.startup import open_home


def fill():
    from django.conf import settings
    from django.contrib.auth.models import User

    from runs import reports
    from runs.models import Run
    from tests.lab import Lab, code, crowd_task, texts
    from tests.runs.crowd.people import Person
    from workflows.items import add_items
    from workflows.models import Role

    settings.ALLOWED_HOSTS.append("testserver")
    lab = Lab()
    lab.project.memberships.create(user=User.objects.create_superuser("owner"), role=Role.OWNER)
    add_items(project=lab.project, rows=[row | {"note": "Caffè 猫 " * 100} for row in texts(4)])
    labelling = {
        "rows": code("return input['default']", cache=True),
        "ask": crowd_task("rows", votes=2),
        "labels": {"type": "aggregate", "after": ["ask"], "produces": "labels"},
    }
    lab.run(labelling, name="Rehearsed", simulate=True, seed=3)
    lab.run({"broken": code("return 1 / 0")}, name="Failed")
    for name, people in (("Finished", 2), ("Waiting", 1)):
        waiting = lab.start(labelling, name=name)
        lab.work()
        for _ in range(people):
            last = Person().work()
        lab.work()
    facts = {"waiting": waiting.pk, "link": last.url}
    if find_spec("runs.money"):
        facts |= pay(lab, Run.objects.get(workflow__name="Finished"))
    return facts | {"reports": [reports.report(run.pk) for run in Run.objects.order_by("pk")]}


def pay(lab, run):
    from runs.connections.services import add_connection
    from runs.money import budgets, ledger

    secret = "a made-up token"
    add_connection(name="panel", kind="http", url="https://panel.example", secret=secret, by=None)
    budgets.set_budget(project_id=lab.project.pk, scope="run", owner_id=run.pk, text="£5")
    ledger.reserve(key="places", run=run, label="ask", amount=ledger.Money(300, "GBP"))
    for number, pence in enumerate((101, 125)):
        ledger.spend(key=f"reward {number}", reservation="places", kind="reward", amount=ledger.Money(pence, "GBP"))
    return {"secret": secret, "spent": 226}


if __name__ == "__main__":
    open_home()
    Path(sys.argv[1]).write_text(json.dumps(fill(), ensure_ascii=False, default=str) + "\n")
