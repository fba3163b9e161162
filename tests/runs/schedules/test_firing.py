from datetime import UTC, date, datetime, timedelta

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from runs import reports, services
from runs.crowd import control
from runs.crowd.jobs import orders
from runs.crowd.models import Order, Participant, Study
from runs.models import Run
from runs.notifications.models import Notification
from runs.schedules import budget, firing
from runs.schedules.models import Schedule
from runs.schedules.services import delete_schedule, save_schedule
from tests.lab import code, crowd_task, texts
from tests.runs.crowd.people import Person
from workflows.errors import BlockError, Conflict, Refusal
from workflows.items import add_items
from workflows.lifecycle import delete_workflow
from workflows.models import Role

FINE = {"one": code("return 1")}
ASKING = {"ask": crowd_task(votes=1, per_page=10, cache=False)}


@pytest.fixture
def editor(lab):
    add_items(project=lab.project, rows=texts(3))
    return lab.project.memberships.create(user=User.objects.create_user("ada"), role=Role.EDITOR).user


@pytest.fixture
def plan(lab, editor):
    def add(blocks=FINE, name="Study", document=None, **fields):
        workflow = lab.save(blocks, name, **document or {})
        return save_schedule(Schedule(workflow=workflow), by=editor, **{"cron": "0 9 * * *", "source": "live"} | fields)

    return add


def fire(schedule, late=timedelta(0)):
    schedule.refresh_from_db()
    firing.work(schedule.next_at + late)
    schedule.refresh_from_db()
    return schedule.firings.first()


def complaints():
    return list(Notification.objects.filter(kind="schedule").values_list("body", flat=True))


def answer_a_page():
    Person().work()


def test_a_run_gets_the_local_date_with_its_offset_and_the_parameters(lab, plan, editor):
    blocks = {"one": {"type": "sample", "params": {"size": "{{ params.size }}"}}}
    options = {"time_zone": "Pacific/Auckland", "date_offset": -2, "parameters": {"size": "2"}, "source": "simulated"}
    schedule = plan(blocks, document={"parameters": {"size": 1}}, **options)
    Schedule.objects.update(next_at=datetime(2040, 1, 9, 20, tzinfo=UTC))  # 09:00 on the 10th there
    run = fire(schedule).run
    assert (run.date, run.source, run.started_by) == (date(2040, 1, 8), "simulated", editor)
    assert len(lab.finish(run)["outputs"]["one"]) == 2
    assert schedule.next_at == datetime(2040, 1, 10, 20, tzinfo=UTC)


def test_two_servers_that_prepare_the_same_time_start_one_run(plan):
    schedule = plan(allow_overlap=True)
    batches = [[firing.prepare(Schedule.objects.get(), schedule.next_at)] for _ in range(2)]
    for batch in batches:
        firing.fire(batch)
    assert (Run.objects.count(), schedule.firings.count()) == (1, 1)


def test_an_edit_voids_a_firing_under_way_and_fires_nothing_in_the_past(plan, editor):
    schedule = plan()
    prepared = firing.prepare(Schedule.objects.get(), schedule.next_at)
    save_schedule(schedule, by=editor, source="simulated")
    firing.fire([prepared])
    Schedule.objects.update(next_at=timezone.now() - timedelta(minutes=5))
    save_schedule(schedule, by=editor, is_on=False)
    assert not firing.has_work()
    assert save_schedule(schedule, by=editor, is_on=True).next_at > timezone.now()
    assert (Run.objects.count(), schedule.firings.get().outcome) == (0, "skipped")


def test_of_missed_times_only_the_latest_fires_and_only_within_an_hour(lab, plan):
    schedule = plan()
    first = schedule.next_at
    assert fire(schedule, late=timedelta(days=3, minutes=59)).due_at == first + timedelta(days=3)
    assert [each.outcome for each in schedule.firings.all()] == ["started", "skipped"]
    assert fire(schedule, late=timedelta(minutes=61)).reason.startswith("Missed")
    assert (Run.objects.count(), schedule.next_at) == (1, first + timedelta(days=5))


def test_a_time_is_skipped_while_the_last_run_is_active(lab, plan):
    schedule = plan()
    run = fire(schedule).run
    assert fire(schedule).reason == f"Run {run.pk} was still active."
    lab.work()
    assert fire(schedule).outcome == "started"


def test_workflows_due_together_launch_together_so_that_no_product_is_stale(lab, plan):
    consumer = plan({"use": code("return input['data']", requires="data")}, "Consumer")
    lab.run({"make": code("return 'stale'", produces="data")}, name="Producer", date=consumer.next_at.date())
    plan({"make": code("return 'fresh'", produces="data")}, "Producer")
    assert lab.finish(fire(consumer).run)["outputs"]["use"] == {"Producer.make": "fresh"}


def test_a_refusal_is_kept_and_told_once_and_holds_up_no_other_schedule(lab, plan):
    schedule, other = plan(), plan(name="Other", allow_overlap=True)
    lab.save(ASKING)
    assert [fire(schedule).outcome for _ in range(2)] == ["refused"] * 2
    [complaint] = complaints()
    assert "needs a budget" in complaint
    assert other.firings.filter(outcome="started").count() == 2


def test_a_schedule_stops_when_its_author_is_no_longer_an_editor(lab, plan, editor, admin_user):
    schedule, membership = plan(), editor.memberships.get()
    membership.role = Role.VIEWER
    membership.save()
    schedule.refresh_from_db()
    assert (schedule.is_on, schedule.next_at, complaints()) == (False, None, [schedule.stopped_because])
    save_schedule(schedule, by=admin_user, is_on=True)
    User.objects.filter(pk=admin_user.pk).update(is_active=False)
    assert (fire(schedule).outcome, schedule.is_on, Run.objects.count()) == ("refused", False, 0)


def test_a_live_schedule_that_may_ask_people_needs_a_budget(lab, plan):
    lab.save(FINE, "Part")
    for blocks in (ASKING, {"part": {"type": "workflow", "params": {"workflow": "Part"}}}):
        with pytest.raises(Refusal, match="needs a budget"):
            plan(blocks)
    assert plan(ASKING, source="simulated").is_on


def test_no_job_is_published_past_the_budget(lab, plan, editor):
    schedule = plan(ASKING, budget=5)
    fire(schedule), lab.work(), answer_a_page(), lab.work()
    run = fire(schedule).run
    assert "needs 3 answers, and its schedule's budget has 2 left" in str(lab.finish(run)["blocks"]["ask"]["error"])
    assert not Order.objects.filter(is_open=True).exists()

    save_schedule(schedule, by=editor, budget=6)
    services.retry_run(run), lab.work()
    with pytest.raises(Conflict):
        delete_schedule(schedule, by=editor)
    answer_a_page()
    assert lab.finish(run)["state"] == "finished"
    assert [fire(schedule).outcome for _ in range(2)] == ["skipped"] * 2
    assert complaints() == ["The budget of 6 answers is used up: 6 taken and 0 still open. Raise it to go on."]


def test_open_places_count_until_their_run_is_cancelled(lab, plan):
    schedule = plan(ASKING, budget=3, allow_overlap=True)
    run = fire(schedule).run
    lab.work()
    assert "0 taken and 3 still open" in fire(schedule).reason
    services.cancel_run(run)
    assert fire(schedule).outcome == "started"


def test_an_open_order_keeps_its_places_but_cannot_grow_past_the_budget(lab, plan):
    fire(plan(ASKING, budget=5)), lab.work()
    order = Order.objects.get()
    orders.open_order(order)
    order.votes = 2
    with pytest.raises(BlockError, match="needs 6 answers, and its schedule's budget has 5 left"):
        orders.open_order(order)


def test_excluded_answers_are_not_bought_again_past_the_budget(lab, plan):
    run = fire(plan({"ask": crowd_task(votes=2, per_page=3)}, budget=8)).run
    lab.work(), answer_a_page()

    control.exclude(Study.objects.get(), Participant.objects.get(), reason="")

    assert (lab.finish(run)["state"], Order.objects.get().collected) == ("finished", 3)


def test_a_sub_workflow_draws_on_the_budget_even_after_it_is_deleted(lab, plan):
    part = lab.save(ASKING, "Part")
    schedule = plan({"part": {"type": "workflow", "params": {"workflow": "Part"}}}, budget=4)
    fire(schedule), lab.work(), answer_a_page(), lab.work(), lab.work()
    fire(schedule), lab.work(), lab.work()
    assert "has 1 left" in str(reports.report(part.runs.first().pk)["blocks"]["ask"]["error"])
    delete_workflow(workflow=part, typed_name="Part")
    assert budget.spending_of(Schedule.objects.all())[schedule.pk].taken == 3


def test_the_api_and_the_form_save_a_schedule(lab, editor, client):
    client.force_login(editor)
    workflow = lab.save(FINE, parameters={"size": 1, "tags": ["a"], "strict": True})
    asked = {"workflow": workflow.pk, "cron": "30 6 * * 1", "time_zone": "Europe/Rome", "parameters": {"sise": 2}}
    assert (
        "Did you mean “size”" in client.post("/api/schedules/", asked, content_type="application/json").json()["detail"]
    )
    made = client.post("/api/schedules/", asked | {"parameters": {}}, content_type="application/json").json()
    preview = client.get("/api/schedules/preview/", {"cron": "30 6 * * 1", "time_zone": "Europe/Rome"}).json()
    assert (made["description"], made["next_at"], made["is_on"]) == ("At 06:30 on Monday", preview["times"][0], True)
    form = {"cron": "0 7 * * *", "time_zone": "UTC", "source": "live", "date_offset": 0}
    form |= {"parameter:tags": '["b"]', "parameter:strict": "false"}
    client.post(f"/projects/{lab.project.pk}/schedules/{made['id']}/edit/", form)
    saved = client.get(f"/api/schedules/{made['id']}/").json()
    assert (saved["parameters"], saved["next_at"]) == ({"tags": ["b"], "strict": False}, None)


@pytest.mark.parametrize(("role", "reading", "writing"), [(None, 404, 404), (Role.VIEWER, 200, 403)])
def test_only_members_see_schedules_and_only_editors_change_them(lab, plan, client, role, reading, writing):
    schedule, user = plan(), User.objects.create_user("bo")
    fire(schedule)
    if role:
        lab.project.memberships.create(user=user, role=role)
    client.force_login(user)
    page, route, tab = schedule.get_absolute_url(), f"/api/schedules/{schedule.pk}/", f"/projects/{lab.project.pk}/"
    assert {client.get(each).status_code for each in (page, route, tab + "schedules/")} == {reading}
    tried = [client.post(page + part) for part in ("edit/", "switch/", "delete/")]
    tried += [client.delete(route), client.patch(route, {}, content_type="application/json")]
    tried += [client.post("/api/schedules/", {"workflow": schedule.workflow_id, "cron": "* * * * *"})]
    assert {each.status_code for each in tried} == {writing}
    assert client.get("/api/firings/").json()["count"] == bool(role)


def test_no_page_grows_in_queries(lab, plan, editor, client):
    client.force_login(editor)
    first = plan(allow_overlap=True)

    def queries(name):
        plan(name=name), fire(first)
        with CaptureQueriesContext(connection) as made:
            for page in (f"/projects/{lab.project.pk}/schedules/", first.get_absolute_url(), "/api/schedules/"):
                assert client.get(page).status_code == 200
        return len(made)

    assert queries("Second") == queries("Third")
