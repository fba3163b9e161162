"""A run's report: python -m tests.benchmarks.report [ANSWERS]

Stores that many made-up answers (a million by default, ten for each item, from 20,000 people), lets the run gather and
analyse them, and then times the report in a process of its own.
"""

import random
import resource
import sys
import tempfile
import time
from pathlib import Path

from tests.installation import Installation

VOTES, PEOPLE = 10, 20_000
AGE = {"ask": "choice", "name": "age", "options": ["young", "old"]}


def make_run(count):
    from django.db import transaction

    from runs.crowd import control
    from runs.crowd.models import Participant
    from runs.sql import execute_many
    from tests.lab import Lab, crowd_task, texts

    chance, lab = random.Random(0), Lab()
    blocks = {
        "ask": crowd_task(votes=VOTES, study={"questions": [AGE]}),
        "labels": {"type": "aggregate", "after": ["ask"], "params": {"method": "majority"}},
        "agreement": {"type": "agreement", "after": ["ask"]},
    }
    run = lab.start(blocks, items=texts(count // VOTES))
    lab.work()
    order = run.orders.get()
    people = (Participant(project=lab.project, source="live", name=f"p{n}") for n in range(PEOPLE))
    ids = [person.pk for person in Participant.objects.bulk_create(people)]
    with transaction.atomic():
        execute_many(
            "INSERT INTO crowd_answer (job_id, unit_id, participant_id, responses, seconds, submitted_at, status)"
            " VALUES (%s, %s, %s, %s, %s, %s, 'counted')",
            [
                (order.job_id, unit, person, chance.choice(['{"label":"yes"}', '{"label":"no"}']), 5, time.time())
                for unit in order.job.units.values_list("pk", flat=True)
                for person in chance.sample(ids, VOTES)
            ],
        )
    control.close_early(order)
    lab.work()


def measure(count):
    from runs.crowd.report.page import report_html
    from runs.models import Run

    began, cpu = time.perf_counter(), time.process_time()
    page = report_html(Run.objects.get(state="finished"))
    assert f"gave {count:,} answers" in page
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    took = f"{time.perf_counter() - began:.1f} s, {time.process_time() - cpu:.1f} s of CPU besides the chart's"
    print(f"{count:,} answers: {took}, {peak:.0f} MB at most, a page of {len(page.encode()) / 1e3:.0f} kB")


def main(count=1_000_000):
    start = f"import sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r}); from tests.benchmarks import report\n"
    with tempfile.TemporaryDirectory() as folder:
        home = Installation(Path(folder))
        home.python(f"{start}report.make_run({count})")
        print(home.python(f"{start}report.measure({count})"))
        home.close()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
