"""What one project's heavy work costs everybody else.

    python -m tests.benchmarks.fairness [transactions ITEMS] [crowded BLOCKS]

`transactions` gives each large job's longest transaction, in processor time: so long could an answer wait.
`crowded` times another project's small run, and a participant's answers, on a real server with the default workers.
"""

import json
import os
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.installation import Installation
from tests.participants import Browser
from tests.servers import wait_until


@contextmanager
def longest_transaction(name):
    from django.db import connection
    from django.db.transaction import Atomic

    enter, leave, spans = Atomic.__enter__, Atomic.__exit__, []

    def entering(self):
        self.began = None if connection.in_atomic_block else time.thread_time()
        enter(self)

    def leaving(self, *error):
        leave(self, *error)
        if self.began is not None:
            spans.append((time.thread_time() - self.began, sys._getframe(1).f_code.co_name))

    Atomic.__enter__, Atomic.__exit__ = entering, leaving
    yield
    Atomic.__enter__, Atomic.__exit__ = enter, leave
    figures = {"transactions": len(spans), "longest_ms": round(1000 * max(spans)[0]), "in": max(spans)[1]}
    print(json.dumps({"job": name, **figures}), flush=True)


def transactions(site, size):
    from django.test import Client

    from runs import services
    from runs.crowd import privacy
    from runs.crowd.models import Study
    from runs.crowd.recruiting import tending
    from tests.lab import Lab, code, crowd_task, texts
    from tests.runs.crowd.people import Person
    from workflows import items, projects

    lab = Lab()
    with longest_transaction(f"import {size} items"):
        items.add_items(project=lab.project, rows=texts(size))
    with longest_transaction("publish them"):
        run = lab.start({"ask": crowd_task()})
        lab.work()
    person = Person.__new__(Person)
    person.client, person.url = Client(HTTP_HOST="localhost"), Study.objects.latest("pk").link
    person.look().start().send()
    with longest_transaction("erase a participant"):
        privacy.erase_participant(lab.project.participants.get())
    with longest_transaction("cancel the run"):
        services.cancel_run(run)
        tending.work()
    with longest_transaction("start 10,000 blocks"):
        run = lab.start({f"b{number}": code("return 1") for number in range(10_000)}, name="Wide", items=texts(1))
    with longest_transaction("cancel those"):
        services.cancel_run(run)
    with longest_transaction("delete the items"):
        items.delete_all_items(project=lab.project)
    with longest_transaction("delete the project"):
        projects.delete_project(project=lab.project, typed_name=lab.project.name)
        projects.tidy()


def crowded(site, size):
    from runs import services
    from runs.crowd.models import Study
    from runs.models import Run
    from tests.lab import Lab, code, crowd_task, texts

    site.serve()
    greedy, modest = Lab("Greedy"), Lab("Modest")
    study = modest.start({"ask": crowd_task(per_page=1)}, items=texts(1000))
    wait_until(lambda: Run.objects.get(pk=study.pk).state == "waiting")
    browser = Browser(site.port, f"/tasks/{Study.objects.get().token}/").get()
    browser.post(browser.form())
    loads = {
        "nothing": {"a": code("return 1")},
        "50 endless lambdas": {f"b{n}": code("while True: pass", timeout=3600) for n in range(50)},
        f"{size} urgent blocks": {f"b{n}": code("return sum(range(200_000))", priority=9) for n in range(size)},
    }
    for name, blocks in loads.items():
        large = greedy.start(blocks, name=name)
        time.sleep(2)
        browser.hang_up()  # the server closes an idle connection
        small, waits = modest.start({"a": code("return 1"), "b": code("return 2", "a")}, name="Small"), []
        while len(waits) < 20 or not Run.objects.get(pk=small.pk).has_ended:
            began = time.perf_counter()
            browser.post(browser.form())
            waits.append(time.perf_counter() - began)
            time.sleep(0.1)
        small.refresh_from_db()
        large.refresh_from_db()
        seconds = round((small.ended_at - small.started_at).total_seconds(), 2)
        figures = {"small_run": small.state, "seconds": seconds, "slowest_answer_ms": round(1000 * max(waits))}
        print(json.dumps({"beside": name, "which_is": large.state, **figures}), flush=True)
        if not large.has_ended:
            services.cancel_run(large)
    site.kill()


if __name__ == "__main__":
    from crowdhub.startup import open_home

    arguments = sys.argv[1:] or ["crowded", "10000", "transactions", "1000000"]
    with tempfile.TemporaryDirectory() as folder:
        installation = Installation(Path(folder))
        try:
            os.environ |= installation.env
            open_home()
            for name, size in zip(arguments[::2], arguments[1::2], strict=True):
                {"crowded": crowded, "transactions": transactions}[name](installation, int(size))
        finally:
            installation.close()
