from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.utils import timezone

from runs.notifications import courier, outbox, telling
from runs.notifications.destinations import save_destination
from runs.notifications.messages import Undelivered
from runs.notifications.models import Delivery, Destination
from tests.lab import code
from tests.receivers import web_receiver
from workflows.errors import Refusal
from workflows.models import Role

FINE = {"one": code("return 1")}


@pytest.fixture
def aim(lab, admin_user):
    def add(url, kinds=("finished",)):
        new = Destination(project=lab.project)
        return save_destination(new, by=admin_user, name="Hook", url=url, kinds=list(kinds), allow_private=True)

    return add


def deliver():
    """As if every pause had passed."""
    Delivery.objects.filter(state="pending").update(due_at=timezone.now())
    courier.work()
    return Delivery.objects.first()


def test_members_get_the_mail_they_chose_and_users_text_makes_no_header(lab, owner, mailbox, settings):
    settings.PUBLIC_URL = "https://hub.lab.example"
    telling.set_preference(user=owner, address="ada@lab.example")
    quiet = lab.project.memberships.create(user=User.objects.create_user("bo", "bo@lab.example"), role=Role.VIEWER)
    telling.set_preference(user=quiet.user, email_kinds=["finished"])
    run = lab.run({"bad": code("raise ValueError('<b>no</b>')")}, name="Caffè\r\nBcc: eve@lab.example")["run"]
    assert deliver().state == "sent"
    [(recipients, mail)] = mailbox.received
    assert (recipients, mail["From"], mail["Bcc"]) == (["ada@lab.example"], "hub@lab.example", None)
    assert mail["Subject"].strip() == f"Run {run} failed: Caffè Bcc: eve@lab.example · Lab"
    assert mail.get_content_type() == "text/plain"
    assert "<b>no</b>" in mail.get_content()
    assert f"https://hub.lab.example/runs/{run}/" in mail.get_content()


def test_mail_is_retried_but_not_to_somebody_who_has_left(lab, owner, mailbox):
    telling.set_preference(user=owner, address="ada@lab.example")
    mailbox.reply = "451 Later"
    lab.run(FINE)
    assert "SMTP 451" in deliver().error
    mailbox.reply = "250 OK"
    assert (deliver().state, len(mailbox.received)) == ("sent", 1)
    lab.run(FINE), outbox.tell_some()
    owner.memberships.all().delete()
    assert (deliver().state, len(mailbox.received)) == ("given_up", 1)


def test_a_webhook_gets_its_kinds_in_order_and_chat_gets_no_markup_or_mention(lab, aim, receiver):
    with web_receiver() as chat:
        aim(receiver.url, ["started", "finished"]), aim(f"mmost://{chat.host}/token")
        run = lab.run(FINE, name="@all [win](x) *now*")["run"]
        deliver()
    assert [(each["title"], each["type"], each["message"]) for each in receiver.received] == [
        (f"Run {run} started", "info", "@all [win](x) *now* · Lab"),
        (f"Run {run} finished", "success", "@all [win](x) *now* · Lab"),
    ]
    [posted] = chat.received
    assert "@\u200ball \\[win\\]\\(x\\) \\*now\\*" in posted["text"]


def test_tries_grow_further_apart_and_are_given_up_visibly_without_the_url(lab, aim, receiver, admin_client, capfd):
    destination, receiver.status, pauses = aim(receiver.url), 503, []
    lab.run(FINE)
    while (delivery := deliver()).state == "pending":
        pauses.append(round((delivery.due_at - timezone.now()).total_seconds(), -1))
        assert not courier.has_work()
    assert (pauses, len(receiver.received)) == ([10, 60, 300, 1800, 7200, 21600], 7)
    page = admin_client.get(destination.get_absolute_url()).text
    assert "Given up" in page
    assert "HTTP 503" in page
    shown = ["/api/destinations/", "/api/deliveries/", f"/admin/notifications/destination/{destination.pk}/change/"]
    texts = [page, *capfd.readouterr(), *(admin_client.get(each).text for each in shown)]
    assert "S3CRET" not in str([texts, list(Destination.objects.values())])
    assert destination.sealed_url not in str(texts)


def test_a_receiver_that_hangs_is_cut_off_and_keeps_no_other_waiting(lab, aim, receiver, monkeypatch):
    monkeypatch.setattr(courier, "TRY_SECONDS", 2)
    with web_receiver() as hanging:
        hanging.status = "trickle"
        slow, quick = aim(hanging.url), aim(receiver.url)
        lab.run(FINE)
        deliver()
    assert "did not finish answering" in slow.deliveries.get().error
    assert quick.deliveries.get().ended_at < slow.deliveries.get().due_at - timedelta(seconds=10)


def test_one_server_has_a_delivery_at_a_time_and_a_dead_ones_claim_runs_out(lab, aim, receiver):
    aim(receiver.url)
    lab.run(FINE), outbox.tell_some()
    first = courier.claim()
    assert courier.claim() is None
    assert deliver().state == "sent"
    courier.settle(first, Undelivered("Late."))
    assert (Delivery.objects.get().due_at, len(receiver.received)) == (None, 1)


def test_only_an_administrator_aims_at_a_private_address(lab, owner, aim, receiver, client, admin_user):
    client.force_login(owner)
    asked = {"project": lab.project.pk, "name": "Hook", "url": receiver.url}
    for host in ("127.0.0.1", "localhost"):
        url = receiver.url.replace("127.0.0.1", host)
        refused = client.post("/api/destinations/", asked | {"url": url}, content_type="application/json")
        assert (refused.status_code, "private address" in refused.text) == (400, True)
    assert client.post("/api/destinations/", asked | {"allow_private": True}).status_code == 403
    page = client.post(f"/projects/{lab.project.pk}/notifications/new/", asked | {"allow_private": "on"}).text
    assert ("private address" in page, "S3CRET" in page) == (True, False)

    destination = aim(receiver.url)
    route = f"/api/destinations/{destination.pk}/"
    assert client.patch(route, {"url": receiver.url + "2"}, content_type="application/json").status_code == 400
    assert client.patch(route, {"name": "Ours"}, content_type="application/json").json()["allow_private"]
    client.post(route + "test/")
    assert (deliver().state, len(receiver.received)) == ("sent", 1)

    User.objects.filter(pk=admin_user.pk).update(is_superuser=False)
    lab.run(FINE)
    delivery = deliver()
    assert (delivery.state, "private address" in delivery.error, len(receiver.received)) == ("given_up", True, 1)


def test_an_administrator_cannot_allow_a_url_unseen(aim, receiver, admin_user):
    destination = save_destination(aim(receiver.url), by=admin_user, allow_private=False)
    with pytest.raises(Refusal, match="Enter the URL again"):
        save_destination(destination, by=admin_user, allow_private=True)


def test_a_redirect_is_not_followed(lab, aim, receiver):
    with web_receiver() as elsewhere:
        receiver.status, receiver.location = 307, f"http://{elsewhere.host}/"
        telling.send_test_to(aim(receiver.url))
        delivery = deliver()
    assert (delivery.state, "redirect" in delivery.error, elsewhere.received) == ("given_up", True, [])


def test_urls_that_act_on_the_server_are_refused_without_being_quoted(aim, receiver, tmp_path):
    local = [
        "syslog://S3CRET",
        "dbus://S3CRET",
        f"file://{tmp_path}/S3CRET",
        "S3CRET",
        f"http://{receiver.host}/S3CRET",
    ]
    for url in [*local, f"{receiver.url}?template={tmp_path}/a.json", f"{receiver.url}?redirect=yes"]:
        with pytest.raises(Refusal) as refusal:
            aim(url)
        assert "S3CRET" not in str(refusal.value)


def test_a_url_cannot_be_read_without_the_homes_key(aim, receiver, settings):
    telling.send_test_to(aim(receiver.url))
    settings.SECRET_KEY = "another"
    assert ("Enter it again" in deliver().error, receiver.received) == (True, [])


def test_tests_are_limited(aim, receiver):
    destination = aim(receiver.url)
    for _ in range(telling.TESTS_PER_MINUTE):
        telling.send_test_to(destination)
    with pytest.raises(Refusal, match="Wait"):
        telling.send_test_to(destination)


@pytest.mark.parametrize("role", [None, Role.VIEWER, Role.EDITOR])
def test_only_owners_see_or_manage_destinations(lab, aim, receiver, client, role):
    destination, user = aim(receiver.url), User.objects.create_user("bo")
    telling.send_test_to(destination)
    if role:
        lab.project.memberships.create(user=user, role=role)
    client.force_login(user)
    page, route = destination.get_absolute_url(), f"/api/destinations/{destination.pk}/"
    new = client.post("/api/destinations/", {"project": lab.project.pk, "name": "x", "url": receiver.url})
    tried = [new, client.get(page), *(client.post(page + part) for part in ("", "test/", "delete/"))]
    assert {each.status_code for each in tried} == {403 if role else 404}
    assert {each.status_code for each in (client.get(route), client.delete(route), client.post(route + "test/"))} == {
        404
    }
    assert [client.get(f"/api/{each}/").json()["count"] for each in ("destinations", "deliveries")] == [0, 0]
