"""What notifications cost a run, and schedules the database: python -m tests.benchmarks.schedules"""

import os
import statistics
import tempfile
import time
from datetime import timedelta

from crowdhub.startup import open_home

HISTORY = 50_000


def milliseconds(action, times=1):
    taken = []
    for _ in range(times):
        began = time.perf_counter()
        action()
        taken.append(time.perf_counter() - began)
    return f"{statistics.median(taken) * 1000:.3f} ms"


def main():
    from django.contrib.auth.models import User
    from django.db import transaction

    from runs.engine.states import News
    from runs.models import Run
    from runs.notifications import courier, outbox, telling
    from runs.notifications.models import InboxEntry, OutboxEntry
    from runs.schedules import budget, firing
    from runs.schedules.models import Firing, Schedule
    from runs.schedules.services import save_schedule
    from tests.lab import Lab, code

    lab = Lab()
    for number in range(10):
        user = lab.project.memberships.create(user=User.objects.create_user(f"member {number}"), role=3).user
    run = lab.start({"one": code("return 1")})
    with transaction.atomic():
        print("One outbox row:", milliseconds(lambda: outbox.record(run_id=run.pk, news=[News("started")]), 1000))
    OutboxEntry.objects.all().delete()

    for number in range(200):
        workflow = lab.save({"one": code("return 1")}, f"Study {number}")
        schedule = save_schedule(Schedule(workflow=workflow), by=user, cron="0 9 * * *", source="live")
    print("An idle second:", milliseconds(lambda: (courier.has_work(), firing.has_work()), 200))
    batch = [firing.prepare(each, each.next_at) for each in Schedule.objects.select_related("workflow__project")]
    print("The transaction that fires 200 schedules:", milliseconds(lambda: firing.fire(batch)))
    lab.work()
    print("Telling 10 members of those runs' starts and ends:", milliseconds(courier.work), InboxEntry.objects.count())
    print("The unread count:", milliseconds(telling.inbox_of(user).filter(is_read=False).count, 20))

    last = schedule.firings.get().run
    fields = {field.attname: getattr(last, field.attname) for field in Run._meta.fields if not field.primary_key}
    Firing.objects.bulk_create(
        Firing(schedule=schedule, due_at=last.started_at - timedelta(minutes=each.pk), outcome="started", run=each)
        for each in Run.objects.bulk_create(Run(**fields) for _ in range(HISTORY))
    )
    print(f"Its budget, after {HISTORY:,} firings:", milliseconds(lambda: budget.spending_of([schedule]), 5))
    print(f"Its active runs, after {HISTORY:,} firings:", milliseconds(schedule.active_runs().first, 5))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["CROWDHUB_HOME"] = home
        open_home()
        main()
