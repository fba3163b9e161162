import re

import pytest
from django.contrib.auth.models import User
from django.test import Client

from crowdhub.accounts import recovery
from crowdhub.accounts.tokens import create_token
from tests.installation import PASSWORD, wait_until
from tests.receivers import mail_server
from workflows.models import AuditEntry

NEW = dict.fromkeys(["new_password1", "new_password2"], "another long password")


@pytest.fixture
def mailbox(settings):
    with mail_server() as mailbox:
        settings.SMTP_URL, settings.PUBLIC_URL = mailbox.url, "http://hub.lab.example"
        yield mailbox


def mailed(mailbox, count=1):
    wait_until(lambda: len(mailbox.received) >= count)
    recipients, mail = mailbox.received[count - 1]
    return recipients, re.search(r"http://hub\.lab\.example(/\S+)", mail.get_content())[1]


def test_a_mailed_link_sets_a_password_once_and_ends_sessions_and_tokens(ada, mailbox, client):
    elsewhere = Client()
    elsewhere.force_login(ada)
    create_token(user=ada, name="Notebook")
    unknown, known = (client.post("/password/", {"address": to}) for to in ("who@lab.example", "ADA@lab.example"))
    assert unknown.text == known.text
    recipients, link = mailed(mailbox)
    assert recipients == ["ada@lab.example"]

    assert client.get(link).status_code == 200
    assert "too short" in client.post(link, dict.fromkeys(NEW, "xq1")).text
    assert client.post(link, NEW, follow=True).context["user"] == ada
    assert Client().post(link, NEW).status_code == 410
    assert elsewhere.get("/account/").status_code == 302
    assert not ada.api_tokens.exists()
    assert link.split("/")[-2] not in str(list(AuditEntry.objects.values()))


def test_nobody_is_flooded_and_accounts_without_a_password_get_no_link(ada, mailbox, client, monkeypatch):
    sent = []
    monkeypatch.setattr(recovery, "_mail", lambda address, *_: sent.append(address))
    monkeypatch.setattr(recovery, "REQUESTS_PER_ADDRESS", 7)
    User.objects.create_user("sso", "sso@lab.example")
    User.objects.create_user("gone", "gone@lab.example", PASSWORD, is_active=False)
    names = ["sso", "gone", *["ada"] * 6]
    statuses = [client.post("/password/", {"address": f"{name}@lab.example"}).status_code for name in names]
    assert (sent, statuses) == (["ada@lab.example"] * 3, [200] * 7 + [429])


def test_a_link_is_for_one_user_and_expires(ada, client, settings):
    link, eve = recovery.issue_reset_link(ada), User.objects.create_user("eve", password=PASSWORD)
    assert client.get(link.replace(f"/password/{ada.pk}/", f"/password/{eve.pk}/")).status_code == 410
    assert client.get(link).status_code == 200
    settings.PASSWORD_RESET_TIMEOUT = -1
    assert client.get(link).status_code == 410


def test_a_new_address_takes_the_password_the_mail_and_the_session(ada, mailbox, client, admin_client):
    client.force_login(ada)
    assert "not your password" in client.post("/account/email/", {"address": "a@new.example", "password": "x"}).text
    client.post("/account/email/", {"address": "a@new.example", "password": PASSWORD})
    _, link = mailed(mailbox)
    assert (admin_client.post(link).status_code, client.get(link).status_code) == (410, 200)
    assert User.objects.get(pk=ada.pk).email == "ada@lab.example"
    assert [client.post(link).status_code for _ in range(2)] == [302, 410]
    assert User.objects.get(pk=ada.pk).email == "a@new.example"


def test_without_mail_an_administrator_hands_over_a_link(ada, client, admin_client):
    assert "administrator can give you a link" in client.get("/password/").text
    page = admin_client.post("/admin/auth/user/", {"action": "make_reset_links", "_selected_action": ada.pk})
    client.post(re.search(r"<code>(.*?)</code>", page.text)[1], NEW)
    assert Client().login(username="ada", password=NEW["new_password1"])


def test_the_command_prints_a_link_and_is_logged(installation):
    installation.python("from django.contrib.auth.models import User; User.objects.create_user('ada')")
    assert "/password/1/" in installation.command("reset-password", "ada").stdout
    assert installation.sql("SELECT via, kind FROM workflows_auditentry") == [("command", "account")]
    refused = installation.command("reset-password", "adda")
    assert (refused.returncode, "Did you mean “ada”?" in refused.stderr) == (2, True)
