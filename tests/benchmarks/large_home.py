"""A home that has seen much use. The product makes one row of each kind, and SQL copies it many times."""

from django.contrib.auth.models import User
from django.db import connection, transaction

from runs.crowd import models as crowd
from runs.crowd.platforms.model.models import Exchange, Tally
from runs.crowd.platforms.prolific.models import Bonus, Submission
from runs.models import Attempt, CacheEntry, Event, Run
from runs.money.models import Account, Entry, Reservation
from runs.notifications.models import Delivery, InboxEntry, Notification
from runs.schedules.models import Firing
from runs.sql import query
from tests.crowdhub.test_admin import FLOW, fill
from tests.lab import Lab, code
from workflows.items import add_items
from workflows.models import AuditEntry, MediaFile, Version

RUNS, ANSWERS, ITEMS = 10_000, 1_000_000, 200_000
VOTES, PER_PAGE, PER_PERSON = 5, 5, 80
NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {})"


def copy(rows, times, **changed):
    """Copies `rows` with `changed` columns, each SQL in which `i` counts the copies. Gives the first new id."""
    table, ids = rows.model._meta.db_table, ", ".join(map(str, rows.values_list("pk", flat=True)))
    columns = {field.column: f'"{field.column}"' for field in rows.model._meta.fields if not field.primary_key}
    values = ", ".join(map(str, (columns | changed).values())).replace("%", "%%")
    [(last,)] = query(f"SELECT MAX(id) FROM {table}")
    query(
        f"{NUMBERS.format(times)} INSERT INTO {table} ({', '.join(columns.values())})"
        f" SELECT {values} FROM n CROSS JOIN {table} WHERE id IN ({ids}) ORDER BY i, id"
    )
    return query(f"SELECT MIN(id) FROM {table} WHERE id > %s", last)[0][0]


def one(model, **which):
    return model.objects.filter(pk=model.objects.filter(**which).earliest("pk").pk)


def every(nth, rare, usual):
    return f"CASE WHEN i % {nth} = 0 THEN {rare!r} ELSE {usual!r} END"


def days_before(column, days):
    if connection.vendor == "sqlite":
        return f"{'date' if column == 'date' else 'datetime'}({column}, -({days}) || ' days')"
    return f"{column} - ({days}) * INTERVAL '1 day'"


def build():
    """Project 1 is large: run 2 and study 2 are live, and run 1 and study 1 its rehearsal. Project 2 is small.

    Run 6 has a large output, study 5 has models' replies, and workflow 3 has most of the runs.
    """
    lab = Lab.__new__(Lab)  # `fill` gives it each project
    project = fill(lab, "Birds")
    fill(lab, "Trees")
    lab.project = project
    live = project.runs.get(source="live")
    chain = {f"step {n}": code(f"return {n}", *[f"step {n - 1}"][:n], cache=True) for n in range(10)}
    lab.run(chain | {"total": code("return 1", produces="totals")}, name="Nightly")
    nightly = project.runs.first()
    add_items(project=project, rows=({"id": n, "text": f"Bird {n * 7919 % ITEMS} sings"} for n in range(ITEMS)))
    lab.run({"all": {"type": "concatenate"}}, name="Table")
    lab.run(FLOW, name="Models")
    with transaction.atomic():
        grow_replies(project.runs.first())
        Tally.objects.filter(order__run=live).delete()  # `fill` gave it one, but its people are no models
        grow_study(crowd.Job.objects.get(orders__run=live), ANSWERS * 4 // 5)
        grow_study(crowd.Job.objects.get(workflow=live.workflow, source__startswith="simulated"), ANSWERS // 5)
        grow_platforms(live)
        first_run = grow_runs(nightly)
        grow_books(live, first_run)
        grow_news(project, first_run)
        copy(one(MediaFile), 10_000, name="i || '.png'", base_name="i || '.png'")
        copy(one(Version), 500, number="i + 100")
    User.objects.filter(username="Birds owner").update(is_staff=True)
    if connection.vendor != "sqlite":
        query("ANALYZE")  # as autovacuum soon would


def grow_runs(run):
    """Ten a day."""
    ago = f"({RUNS} - i) / 10"
    dates = {name: days_before(name, ago) for name in ("date", "started_at", "ended_at")}
    first = copy(one(Run, pk=run.pk), RUNS, state=every(50, "cancelled", "finished"), **dates)
    steps, entries = run.steps.all(), CacheEntry.objects.filter(run=run)
    entry = copy(entries, RUNS, run_id=f"{first} + i", key="CASE WHEN key = '' THEN '' ELSE 'key' || i END")
    moved = f"entry_id + {entry - entries.earliest('pk').pk} + i * {len(entries)}"
    step = copy(steps, RUNS, run_id=f"{first} + i", entry_id=moved)
    copy(one(Attempt), RUNS * len(steps), step_id=f"{step} + i", result=every(100, "failed", "finished"))
    copy(Event.objects.filter(run=run), RUNS, run_id=f"{first} + i")
    copy(one(Firing), RUNS, run_id=f"{first} + i", due_at=days_before("due_at", "i + 1"))
    return first


def grow_study(job, answers):
    """Each person sends their pages in turn with the others. One in fifty is excluded."""
    people, units, order = answers // PER_PERSON, answers // VOTES, job.orders.get()
    who = {"project_id": job.workflow.project_id, "source": repr(job.source), "name": f"'p{job.pk}-' || i"}
    first = copy(one(crowd.Participant), people, **who)
    theirs = {"job_id": job.pk, "participant_id": f"{first} + i % {people}"}
    began = {"study_id": job.study_id, "participant_id": f"{first} + i", "conditions": repr(job.block_uid)}
    copy(one(crowd.Participation), people, **began, code="'C' || i")
    sums = {"pages": PER_PERSON // PER_PAGE, "answers": PER_PERSON, "excluded_for": every(50, "Too fast.", "")}
    copy(one(crowd.Enrolment), people, **theirs, **sums)
    shown = """'{"text": "Bird ' || i || ' sings"}'"""
    full = dict.fromkeys(["wanted", "answered", "taken"], VOTES)
    unit = copy(one(crowd.Unit, job=job), units, key="'key' || i", position="i * 7919", shown=shown, **full)
    if order.is_open:
        copy(one(crowd.Demand, order=order), units, unit_id=f"{unit} + i")
    copy(one(crowd.Page), answers // PER_PAGE, **theirs, seconds="5 + i % 60")
    copy(one(crowd.Answer), answers, **theirs, unit_id=f"{unit} + i / {VOTES}", status=every(50, "excluded", "counted"))
    job.orders.update(items=order.items + units, total=order.total + answers, collected=order.collected + answers)


def grow_platforms(run):
    study = run.orders.get().job.study
    people, first = study.participations.count(), study.participations.earliest("pk").participant_id
    theirs = {"participant_id": f"{first} + i"}
    copy(one(crowd.Recruit), people, **theirs, external_id="'id' || i")
    copy(one(crowd.PersonalLink), people, key="'key' || i", pseudonym="'p2-' || i")
    taken = {"remote_id": "'id' || i", "status": "'APPROVED'", "seconds": "200 + i % 200"}
    submission = copy(one(Submission), people, **theirs, **taken, issue=every(100, "unfinished", ""))
    copy(one(Bonus), people, submission_id=f"{submission} + i", state="'paid'")


def grow_replies(run):
    tally = Tally.objects.create(order=run.orders.get())
    sent = repr('{"messages": [{"role": "user", "content": "' + "Is this a bird? " * 25 + '"}]}')
    outcomes = {"outcome": every(100, "invalid", "answered"), "was_given_up": "i % 500 = 0"}
    copy(one(Exchange), ANSWERS // 5, tally_id=tally.pk, sent=sent, **outcomes)


def grow_books(live, first_run):
    """The live run has paid for each page, and every other run once."""
    paid = {"key": "'page ' || i", "participant": f"'p2-' || i % {ANSWERS // 100}"}
    copy(one(Entry), ANSWERS // PER_PAGE, **paid, kind=every(20, "bonus", "reward"))
    runs = dict.fromkeys(["run_id", "root_id"], f"{first_run} + i") | {"key": "'run ' || i"}
    reservation = copy(one(Reservation, run_id=live.pk), RUNS, **runs, amount="spent")
    copy(one(Entry), RUNS, **runs, reservation_id=f"{reservation} + i")
    copy(one(Account, scope="run"), RUNS, owner_id=f"{first_run} + i", reserved=0)


def grow_news(project, first_run):
    copy(one(AuditEntry, project=project), RUNS * 10, what="'Started run ' || i", kind=every(10, "launched", "changed"))
    first = copy(one(Notification), RUNS, run_id=f"{first_run} + i")
    copy(one(InboxEntry), RUNS, notification_id=f"{first} + i")
    Delivery.objects.create(notification_id=first, destination=project.destinations.get(), state="sent")
    copy(one(Delivery, state="sent"), RUNS, notification_id=f"{first} + i")
