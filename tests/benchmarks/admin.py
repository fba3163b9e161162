"""Times the admin's list of answers, in a home of its own: `python -m tests.benchmarks.admin [ANSWERS]`."""

import os
import sys
import time

import django

PER_ITEM = 10
PEOPLE = 2000


def fill(count):
    """A rehearsal's job, grown to `count` answers. Gives its project."""
    from django.db import connection, transaction

    from runs.crowd.models import Job, Participant, Unit
    from tests.lab import Lab, crowd_task, texts

    lab = Lab()
    lab.run({"judge": crowd_task()}, items=texts(1), simulate=True)
    job = Job.objects.get()
    people = Participant.objects.bulk_create(
        Participant(project=lab.project, source=job.source, name=f"person-{n}") for n in range(PEOPLE)
    )
    units = Unit.objects.bulk_create(
        Unit(job=job, key=str(n), shown={"text": f"Animal {n}"}, position=n) for n in range(count // PER_ITEM)
    )
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.executemany(
            "INSERT INTO crowd_answer (job_id, unit_id, participant_id, responses, submitted_at, status)"
            " VALUES (%s, %s, %s, %s, 0, 'counted')",
            ((job.pk, units[n // PER_ITEM].pk, people[n % PEOPLE].pk, '{"label": "yes"}') for n in range(count)),
        )
    return lab.project


def main(count):
    from django.contrib.auth.models import User
    from django.core.management import call_command
    from django.test import Client

    call_command("migrate", verbosity=0)
    project = fill(count)
    queries = ["", f"p={count // 50}", f"project={project.pk}", "source=simulated", "q=person-1234", "q=judge"]
    for name in ("superuser", "staff"):
        user = User.objects.create_user(name, is_staff=True, is_superuser=name == "superuser")
        project.memberships.create(user=user, role=1)
        client = Client(SERVER_NAME="localhost")
        client.force_login(user)
        for query in queries:
            seconds = []
            for _ in range(3):
                start = time.perf_counter()
                assert client.get(f"/admin/crowd/answer/?{query}").status_code == 200
                seconds.append(time.perf_counter() - start)
            print(f"{name:10} ?{query:18} {sorted(seconds)[1] * 1000:6.0f} ms")


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
