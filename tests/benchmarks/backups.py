"""Backing up and restoring a million answers: time, memory, and how long a writer waits meanwhile.

python -m tests.benchmarks.backups [ANSWERS]
python -m tests.servers python -m tests.benchmarks.backups [ANSWERS]
"""

import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil

from tests.benchmarks.scale import show
from tests.installation import Installation

FILL = """
import random
from django.db import transaction
from runs.crowd.models import Job, Participant
from runs.sql import insert_many
from tests.lab import Lab
from tests.runs.crowd.people import publish
publish(lab := Lab(), items=1000)
ANSWER, job = '{{"label":"yes"}}', Job.objects.get()
units = list(job.units.values_list("pk", flat=True))
for number in range({people}):
    with transaction.atomic():
        person = Participant.objects.create(project=lab.project, source="live", name=f"p{{number}}")
        rows = [(job.pk, unit, person.pk, ANSWER, random.random(), random.random(), "counted") for unit in units]
        insert_many("crowd_answer (job_id, unit_id, participant_id, responses, seconds, submitted_at, status)", rows)
"""
WRITER = """
import select, sys, time
from crowdhub.startup import open_home
open_home()
from workflows.models import Setting
print(flush=True)
longest = 0
while not select.select([sys.stdin], [], [], 0.02)[0]:
    began = time.perf_counter()
    Setting.objects.update_or_create(name="benchmark", defaults={"value": str(began)})
    longest = max(longest, time.perf_counter() - began)
print(longest)
"""


def measured(home, *arguments):
    began, peak, cpu = time.perf_counter(), 0, 0
    process = home.spawn(*arguments, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children()]))
            cpu = sum(process.cpu_times()[:4])
        time.sleep(0.05)
    assert process.returncode == 0
    return {"seconds": time.perf_counter() - began, "cpu_seconds": cpu, "peak_mb": peak / 1e6}


def main(answers=1_000_000):
    with (
        tempfile.TemporaryDirectory() as name,
        closing(Installation(Path(name, "old"))) as old,
        closing(Installation(Path(name, "new"))) as new,
    ):
        file, people = Path(name, "backup.zip"), int(answers) // 1000
        old.python(FILL.format(people=people))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([sys.executable, "-c", WRITER], env=old.env, **pipes) as writer:
            writer.stdout.readline()
            figures = measured(old, "backup", file)
            longest = float(writer.communicate()[0])
        show(
            "backup", answers=people * 1000, **figures, file_mb=file.stat().st_size / 1e6, longest_write_seconds=longest
        )
        show("restore", **measured(new, "restore", file, "--key", old.home / "secret_key"))
        assert new.sql("SELECT COUNT(*) FROM crowd_answer") == [(people * 1000,)]


if __name__ == "__main__":
    main(*sys.argv[1:])
