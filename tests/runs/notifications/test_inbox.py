from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext

from runs import services
from runs.notifications import outbox
from runs.notifications.models import InboxEntry, Notification, OutboxEntry
from tests.lab import code, crowd_task, texts
from workflows.models import Role

FINE = {"one": code("return 1")}


def told(hold=False):
    """What has been told since the last call."""
    before = list(Notification.objects.values_list("pk", flat=True))
    while outbox.tell_some(hold=hold):
        pass
    return list(Notification.objects.exclude(pk__in=before).order_by("pk"))


def kinds(notifications):
    return [each.kind for each in notifications]


def test_a_live_run_tells_of_its_start_and_end_once_and_a_rehearsal_tells_nothing(lab, owner):
    lab.run({"ask": crowd_task(), "bad": code("return 1 / 0")}, items=texts(2), simulate=True)
    assert not OutboxEntry.objects.exists()
    run = lab.run(FINE)["run"]
    assert [each.title for each in told()] == [f"Run {run} started", f"Run {run} finished"]
    assert told() == []


def test_a_failure_that_ends_the_run_is_told_once_with_its_error(lab, owner):
    lab.run({"bad": code("return 1 / 0", retries=2), "fine": code("return 1"), "later": code("return 2", "fine")})
    _, failed = told(hold=True)
    assert failed.kind == "failed"
    assert failed.body.count("“bad”: ZeroDivisionError") == 1


def test_a_blocks_failure_is_told_while_the_run_goes_on_and_its_error_is_not_repeated(lab, owner):
    blocks = {"ask": crowd_task(), **{f"bad {number}": code("return 1 / 0") for number in range(7)}}
    run = lab.start(blocks, items=texts(1))
    lab.work()
    news = {each.kind: each for each in told()}
    assert set(news) == {"started", "block_failed", "needs_person"}
    assert news["block_failed"].body.endswith("And 2 more.")
    services.skip_block(run, "ask")
    [failed] = told()
    assert (failed.kind, "“bad 0”" in failed.body, "ZeroDivision" in failed.body) == ("failed", True, False)


def test_a_sub_workflow_tells_only_that_it_needs_a_person(lab, owner):
    parent = lab.start(FINE)
    lab.work()
    told()
    child = lab.start({"ask": crowd_task(), "bad": code("return 1 / 0")}, name="Part", items=texts(1), parent=parent)
    lab.work()
    services.cancel_run(child)
    assert kinds(told()) == ["needs_person"]


def test_each_member_has_their_own_inbox_for_as_long_as_they_are_in_the_project(lab, owner, client):
    member = lab.project.memberships.create(user=User.objects.create_user("bo"), role=Role.VIEWER)
    client.force_login(member.user)
    client.patch("/api/inbox/preferences/", {"inbox_kinds": ["finished"]}, content_type="application/json")
    run = lab.run(FINE, name="<b>Study</b>")["run"]
    told()
    page = client.get("/inbox/").text
    assert '/inbox/unread/"><span>1<' in page
    assert client.get("/inbox/unread/").json() == {"text": "1"}
    assert "&lt;b&gt;Study" in page
    [entry] = client.get("/api/inbox/?is_read=false").json()["results"]
    assert client.post(f"/inbox/{InboxEntry.objects.filter(user=owner).first().pk}/open/").status_code == 404
    assert client.post(f"/inbox/{entry['id']}/open/").url == f"/runs/{run}/"
    assert '/inbox/unread/" hidden>' in client.get("/inbox/").text
    assert InboxEntry.objects.filter(user=owner, is_read=False).count() == 2

    lab.run(FINE), lab.run(FINE), told()
    _, seen, _ = client.get("/api/inbox/").json()["results"]
    client.post("/inbox/", {"up_to": seen["id"]})
    assert client.get("/api/inbox/?is_read=false").json()["count"] == 1
    member.delete()
    assert client.get("/api/inbox/").json()["count"] == 0
    assert '/inbox/unread/" hidden>' in client.get("/inbox/").text
    assert client.get("/inbox/unread/").json() == {"text": ""}


def test_administrators_hear_of_a_project_only_while_it_has_no_members(lab, admin_user):
    lab.run(FINE), told()
    lab.project.memberships.create(user=User.objects.create_user("bo"), role=Role.OWNER)
    lab.run(FINE), told()
    assert InboxEntry.objects.filter(user=admin_user).count() == 2


def test_no_page_grows_in_queries(lab, owner, client, settings):
    settings.SMTP_URL, owner.email = "smtp://localhost", "ada@lab.example"
    owner.save()
    client.force_login(owner)

    def queries():
        destination = lab.project.destinations.create(name="Chat", private_by=owner)
        lab.run(FINE), told()
        pages = ["/inbox/", "/inbox/settings/", "/api/inbox/", "/api/deliveries/", "/api/destinations/"]
        pages += [f"/projects/{destination.project_id}/notifications/"]
        with CaptureQueriesContext(connection) as made:
            for page in [*pages, lab.project.destinations.first().get_absolute_url()]:
                assert client.get(page).status_code == 200
        return len(made)

    assert queries() == queries()
