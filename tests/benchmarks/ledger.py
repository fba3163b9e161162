"""The Money page and its API with a million entries. Run: python -m tests.benchmarks.ledger [ENTRIES]"""

import os
import sys
import tempfile
import time


def main(count):
    from crowdhub.startup import open_home

    open_home()
    from django.contrib.auth.models import User
    from django.db import transaction
    from django.test import Client

    from runs.money import ledger
    from runs.sql import execute_many
    from tests.lab import Lab, crowd_task, texts

    lab = Lab()
    runs = [lab.start({"ask": crowd_task()}, items=texts(1), budget="£900000") for _ in range(10)]
    pound = ledger.Money(100, "GBP")
    held = [ledger.reserve(key=str(run.pk), run=run, label="ask", amount=pound * 1000) for run in runs]
    with transaction.atomic():
        execute_many(
            "INSERT INTO money_entry (key, reservation_id, project_id, run_id, root_id, label, participant, kind,"
            " amount, currency, note, created_at)"
            " VALUES (%s, %s, %s, %s, %s, 'ask', %s, 'reward', 150, 'GBP', '', '2027-01-01 00:00:00')",
            [
                (f"{n:09}", source.pk, lab.project.pk, source.run_id, source.run_id, f"p{n // 5:07}")
                for n in range(count)
                for source in [held[n * len(held) // count]]
            ],
        )
    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.create_superuser("admin"))

    def read(path):
        response = client.get(path)
        assert response.status_code == 200, path
        for _ in response.streaming_content if response.streaming else ():
            pass

    def spend_many():
        for n in range(1000):
            ledger.spend(key=f"timed {n}", reservation=held[0].key, kind="fee", amount=pound)

    page, api, first = f"/projects/{lab.project.pk}/money/", f"/api/projects/{lab.project.pk}", runs[0].pk
    read(page)
    print(f"{count:,} entries\n    wall      CPU")
    views = ["runs", "blocks", "participants", f"participants&run={first}", "ledger", f"ledger&run={first}"]
    views += [f"ledger&run={first}&block=ask", "ledger&block=ask", "ledger&participant=p0000003", "ledger&kind=bonus"]
    for path in [*(f"{page}?view={view}" for view in views), f"{api}/ledger/", f"/api/runs/{first}/money/"]:
        timed(path, read, path)
    timed("1,000 entries, each in its own commit", spend_many)
    timed("one run's entries as CSV", read, f"{api}/ledger/download/?run={first}")


def timed(name, call, *arguments):
    start, cpu = time.perf_counter(), time.process_time()
    call(*arguments)
    print(f"{(time.perf_counter() - start) * 1000:5.0f} ms {(time.process_time() - cpu) * 1000:5.0f} ms  {name}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["CROWDHUB_HOME"] = home
        main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
