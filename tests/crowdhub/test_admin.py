import html
import re
import time

import pytest
from django.apps import apps
from django.contrib import admin
from django.contrib.auth.models import Permission, User
from django.contrib.contenttypes.models import ContentType
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from crowdhub.accounts import throttles
from crowdhub.accounts.tokens import create_token
from runs.connections.models import Hold
from runs.crowd.models import Answer, Job, Posting, Study
from runs.crowd.platforms.model.models import Tally
from runs.crowd.platforms.prolific.models import ItemBonus
from runs.models import CacheEntry, Cluster, Queue, Run
from runs.money import budgets, ledger
from runs.notifications import telling
from tests.lab import code, crowd_task, texts
from workflows import members
from workflows.items import add_items
from workflows.models import Draft, MediaContent, Membership, Project, Role, Setting

admin.autodiscover()

OURS = [model for model in apps.get_models() if model.__module__.startswith(("crowdhub.", "workflows.", "runs."))]
FLOW = {"first": code("return input['default']", cache=True), "judge": crowd_task("first")}


def url(model, page="changelist", *arguments):
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{page}", args=arguments)


def act(client, action, *rows):
    chosen = {"action": action, "_selected_action": [row.pk for row in rows]}
    return html.unescape(client.post(url(type(rows[0])), chosen, follow=True).text)


def fill(lab, name):
    """A new project with a row of every model, most of them from a rehearsal."""
    project = lab.project = Project.objects.create(name=name)
    owner = project.memberships.create(user=User.objects.create_user(f"{name} owner"), role=Role.OWNER).user
    members.invite(project_id=project.pk, role=Role.VIEWER, by=owner)
    create_token(user=owner, name=name)
    owner.identities.create(issuer="https://sso.example", subject=name)
    throttles.take([throttles.Limit(1, (name,))])
    add_items(project=project, rows=[row | {"padding": name * 300} for row in texts(4)])
    lab.run(FLOW | {"broken": code("return 1 / 0", retries=1, produces="x")}, name=f"{name} study", simulate=True)
    lab.run(FLOW | {"source": code("return 1", produces="x")}, name=f"{name} study")  # live, so it stays open
    Draft.objects.get_or_create(workflow=project.workflows.get())
    content = MediaContent.objects.create(hash=name, size=3, content_type="image/png", thumbnail=b"abc")
    content.pieces.create(number=0, data=b"abc")
    project.media_files.create(name="a.png", base_name="a.png", content=content)
    Cluster.objects.create(host="elsewhere", pid=1, workers=2)
    Queue.objects.create(name=name)
    Setting.objects.create(name=name, value=name)
    project.personal_links.create(key=name, pseudonym=name)
    live, rehearsal = project.runs.all()
    live.decisions.create(label="check", asked_at=0, approved=True)
    live.rounds.create(label="loop", number=1, child=rehearsal)
    schedule = live.workflow.schedules.create(cron="0 9 * * *", author=owner)
    schedule.firings.create(due_at=live.started_at, outcome="started", run=rehearsal)
    budgets.set_budget(project_id=project.pk, scope="run", owner_id=live.pk, text="£5")
    ledger.reserve(key=name, run=live, label="judge", amount=ledger.Money(300, "GBP"))
    ledger.spend(key=name, reservation=name, kind="reward", amount=ledger.Money(100, "GBP"))
    live.shortfalls.create(key=name, label="judge", currency="GBP", amount=900)
    project.destinations.create(name="Chat", service="Slack", sealed_url="sealed")
    project.connections.create(name="pool", kind="http", url="https://example.invalid", sealed_secret="sealed")
    Hold.objects.create(reason=name)
    answer, tally = Answer.objects.filter(job__workflow__project=project)[0], Tally(order=live.orders.get())
    tally.save()
    tally.exchanges.create(unit=answer.unit, participant=answer.participant, sent={}, seconds=1, received_at=1)
    Posting.objects.create(order=live.orders.get())
    project.participants.first().recruits.create(study=live.orders.get().job.study, external_id="4711")
    order, terms = live.orders.get(), {"reward": "1", "estimated_minutes": 5}
    account = {"connection": project.connections.first(), "currency": "GBP", "markup": 14_000}
    listing = order.job.study.listings.create(number=1, key=name, offer=terms, share=2, codes={}, **account)
    purchase = listing.purchases.create(order=order)
    submission = listing.submissions.create(remote_id=name, status="AWAITING REVIEW", purchase=purchase)
    submission.bonuses.create(reason="rule", amount=10, state="doubtful")
    ItemBonus.objects.create(unit=order.job.units.first(), amount=1)
    telling.set_preference(user=owner)
    telling.Audience(project).notify(kind="failed", title="Failed", workflow=live.workflow, body="", path="/", run=live)
    return project


def sign_in_staff(client, project, role):
    user = User.objects.create_user("staff", is_staff=True)
    user.user_permissions.set(Permission.objects.all())  # which must open nothing
    client.force_login(user)
    return project.memberships.create(user=user, role=role)


def test_every_model_of_ours_is_registered_and_none_of_django_q():
    assert [model for model in OURS if not admin.site.is_registered(model)] == []
    assert not any(map(admin.site.is_registered, apps.get_app_config("django_q").get_models()))


def test_every_list_search_filter_and_detail_page_opens(lab, admin_client, monkeypatch):
    project = fill(lab, "Birds")
    links = set()
    for model in [*OURS, User]:
        row = model.objects.first()
        assert row, f"fill() makes no {model.__name__}"
        monkeypatch.setattr(admin.site.get_model_admin(model), "list_per_page", 2)
        listed, detail = admin_client.get(url(model)), admin_client.get(url(model, "change", row.pk))
        assert (listed.status_code, detail.status_code) == (200, 200), model
        assert listed.context["cl"].result_count == model.objects.count()
        assert len(listed.context["cl"].result_list) == min(2, model.objects.count())
        links |= {f"{url(model)}?q={term}" for term in ("judge", "9" * 30, "%25'%00")}
        filters = "".join(re.findall(r'id="changelist-filter".*?</(?:nav|search)>', listed.text, re.S))
        links |= {url(model) + html.unescape(link) for link in re.findall(r'href="(\?[^"]*=[^"]*)"', filters)[:4]}
        links |= set(re.findall(r'href="(/admin/[^"]*__exact=[^"]*)"', detail.text))
    assert f"{url(Run)}?project__exact={project.pk}" in links
    assert f"{url(Answer)}?source=simulated" in links
    assert [link for link in links if admin_client.get(link).status_code != 200] == []


def test_search_filters_and_pages_find_the_right_rows(lab, admin_client, monkeypatch):
    birds, _ = fill(lab, "Birds"), fill(lab, "Fish")
    monkeypatch.setattr(admin.site.get_model_admin(Answer), "list_per_page", 5)

    def found(**query):
        return admin_client.get(url(Answer), query).context["cl"]

    person = birds.participants.first().name
    assert found(q=person).result_count == Answer.objects.filter(participant__name=person).count() > 0
    assert [found(source=source).result_count for source in ("simulated", "live")] == [24, 0]
    in_birds = Answer.objects.filter(participant__project=birds).order_by("-pk")
    assert list(found(project=birds.pk, p=2).result_list) == list(in_birds[5:10])


def test_no_list_grows_in_queries_or_reads_blobs(lab, admin_client):
    def queries():
        counts = {}
        for model in OURS:
            with CaptureQueriesContext(connection) as made:
                admin_client.get(url(model))
            counts[model] = len(made)
            blobs = r'"runs_chunk"\."data"|"workflows_mediapiece"\."data"|"inline"|"thumbnail"|"log"'
            assert not re.search(blobs, str(made.captured_queries)), model
        return counts

    fill(lab, "Birds")
    few = queries()
    fill(lab, "Fish")
    assert queries() == few


def test_not_even_a_superuser_can_add_change_or_delete_records(lab, admin_client):
    fill(lab, "Birds")
    for model in OURS:
        key, count = model.objects.first().pk, model.objects.count()
        pages = [url(model, "change", key), url(model, "delete", key), *[url(model, "add")] * (model is not Membership)]
        assert {admin_client.post(page, {"post": "yes"}).status_code for page in pages} == {403}, model
        admin_client.post(url(model), {"action": "delete_selected", "_selected_action": key, "post": "yes"})
        assert model.objects.count() == count
    assert admin_client.post(url(User, "delete", User.objects.last().pk), {"post": "yes"}).status_code == 403


def test_staff_see_only_their_own_projects(lab, client):
    fill(lab, "Secret")
    secret = {model: set(model.objects.all()) for model in OURS}
    sign_in_staff(client, fill(lab, "Birds"), Role.OWNER)
    for model in OURS:
        listed = client.get(url(model))
        if not admin.site.get_model_admin(model).project_field:
            assert listed.status_code == 403
            continue
        rows = set(listed.context["cl"].result_list)
        assert rows, model
        assert rows.isdisjoint(secret[model]), model
        assert "Secret" not in listed.text
        for page in ("change", "history"):
            assert client.get(url(model, page, secret[model].copy().pop().pk)).status_code == 302
    choices = {"app_label": "workflows", "model_name": "membership", "field_name": "project"}
    assert "Secret" not in client.get(reverse("admin:autocomplete"), choices).text
    for page in (url(User), url(User, "add"), url(Membership, "add"), "/admin/auth/user/1/password/", "/admin/health/"):
        assert client.get(page).status_code == 403

    job = Job.objects.last()
    assert job.study.token not in client.get(url(Study, "change", job.study_id)).text
    assert client.get(url(Study), {"token__startswith": "a"}).status_code == 400
    assert client.get(f"/admin/r/{ContentType.objects.get_for_model(Job).pk}/{job.pk}/").status_code == 404


def test_actions_cancel_retry_and_clear_for_editors_only(lab, client):
    membership = sign_in_staff(client, fill(lab, "Birds"), Role.VIEWER)
    live, ended = Run.objects.all()
    reusable = CacheEntry.objects.exclude(key="")
    assert "needs the editor role" in act(client, "cancel", live)
    assert "needs the editor role" in act(client, "clear", *reusable.all())
    assert "needs the owner role" in act(client, "make_owner", membership)
    assert (Run.objects.first().state, reusable.count()) == ("waiting", 3)

    Membership.objects.filter(pk=membership.pk).update(role=Role.EDITOR)
    outcome = act(client, "cancel", live, ended)
    assert "Cancelled: 1 of 2" in outcome
    assert f"Run {ended.pk} has already ended" in outcome
    assert Run.objects.first().state == "cancelled"
    assert "Retried: 1 of 1" in act(client, "retry", live)
    assert lab.finish(live)["state"] == "waiting"
    assert "Cleared: 3" in act(client, "clear", *reusable.all())
    assert (reusable.count(), Answer.objects.count()) == (0, 12)


def test_a_superuser_manages_people_within_the_same_rules(lab, admin_client, admin_user):
    project = fill(lab, "Birds")
    owner = project.memberships.get()
    assert "last owner" in act(admin_client, "remove", owner)
    act(admin_client, "revoke", project.invitations.get())
    act(admin_client, "revoke", owner.user.api_tokens.get())
    assert not members.open_invitations()
    assert not owner.user.api_tokens.exists()
    admin_client.post(url(Membership, "add"), {"project": project.pk, "user": admin_user.pk, "role": Role.OWNER})
    assert "Made viewer: 1 of 1" in act(admin_client, "make_viewer", owner)

    admin_client.post(url(User, "change", admin_user.pk), {"username": "renamed"})
    assert User.objects.filter(username="renamed", is_superuser=True, is_active=True).exists()


def test_health_says_what_waits_and_why(lab, admin_client):
    run = lab.start({"a": code("return 1"), "b": code("return 2")})
    Run.objects.update(ready_since=time.time() - 100)
    page = admin_client.get("/admin/health/")
    assert "No workers are serving" in page.text
    assert dict(page.context["steps"]) == {"ready": 2, "running": 0, "waiting": 0}
    assert (page.context["longest_wait"], list(page.context["queues"])) == (
        pytest.approx(130, abs=30),
        [("queue default", 1)],
    )
    Cluster.objects.create(host="elsewhere", pid=1, workers=2, queues=["gpu"])
    assert f"Run {run.pk} is waiting. No worker serves the queue “default”" in admin_client.get("/admin/health/").text
    lab.work()
    assert "keeping up" in admin_client.get("/admin/health/").text


def test_the_admin_uses_the_sites_sign_in_page(db, client):
    assert client.get("/admin/runs/run/", follow=True).redirect_chain[-1][0] == "/sign-in/?next=/admin/runs/run/"
    client.force_login(User.objects.create_user("member"))
    assert client.get("/admin/", follow=True).status_code == 403
