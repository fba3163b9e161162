from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client

from crowdhub.accounts import links
from workflows.models import AuditEntry

pytestmark = pytest.mark.django_db
PASSWORD = "plum-tractor-91"


@pytest.fixture
def demo():
    return User.objects.create_superuser("demo")


def new_account(username):
    return {"username": username, "password1": PASSWORD, "password2": PASSWORD}


def at_once(request, count=4):
    barrier = Barrier(count)

    def send(number):
        barrier.wait()
        try:
            return request(number).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(count) as pool:
        return sorted(pool.map(send, range(count)))


def test_signing_in_returns_to_the_page_that_asked_and_signing_out_needs_a_post(client):
    User.objects.create_user("ada", password=PASSWORD)
    form = client.get("/account/").url
    assert "correct username and password" in client.post(form, {"username": "ada", "password": "no"}).text
    assert client.post(form, {"username": "ada", "password": PASSWORD}).url == "/account/"
    assert client.get("/sign-out/").status_code == 405
    client.post("/sign-out/")
    assert get_user(client).is_anonymous


def test_a_sign_in_link_works_once_and_a_later_link_works_too(client, demo):
    link = links.sign_in_path(demo, next="/runs/1/")
    assert client.get(link).url == "/runs/1/"
    assert get_user(client) == demo
    assert Client().get(link).status_code == 410
    assert Client().get(links.sign_in_path(demo)).status_code == 302


def test_altered_swapped_and_expired_links_are_refused(client, demo, monkeypatch):
    sign_in, setup = links.sign_in_path(demo), links.setup_path()
    assert client.get(sign_in[:-2] + "/").status_code == 410
    assert client.get(setup.replace("/setup/", "/sign-in/")).status_code == 410
    monkeypatch.setattr(links, "LIFETIME", timedelta(seconds=-1))
    assert client.get(sign_in).status_code == client.get(setup).status_code == 410


def test_the_setup_link_creates_one_administrator_and_stays_dead(client, demo):
    link = links.setup_path()
    client.post(link, new_account("ada"))
    ada = get_user(client)
    assert (ada.username, ada.is_staff, ada.is_superuser) == ("ada", True, True)
    assert links.setup_path() is None
    assert AuditEntry.objects.filter(what__startswith="Became the administrator").count() == 1
    assert Client().post(link, new_account("bo")).status_code == 410

    User.objects.filter(pk=ada.pk).update(is_active=False)
    assert Client().get(link).status_code == 410
    assert Client().get(links.setup_path()).status_code == 200


@pytest.mark.django_db(transaction=True)
def test_requests_at_once_spend_a_link_once(demo):
    sign_in, setup = links.sign_in_path(demo), links.setup_path()
    assert at_once(lambda _: Client().get(sign_in)) == [302, 410, 410, 410]
    assert at_once(lambda number: Client().post(setup, new_account(f"user{number}"))) == [302, 410, 410, 410]
    assert User.objects.count() == 2


def test_only_a_first_password_is_set_without_the_old_one(client, demo):
    client.force_login(demo)
    client.post("/account/", {"new_password1": PASSWORD, "new_password2": PASSWORD})
    change = {"new_password1": "other-walrus-17", "new_password2": "other-walrus-17"}
    client.post("/account/", change)
    assert get_user(client).check_password(PASSWORD)
    client.post("/account/", change | {"old_password": PASSWORD})
    assert get_user(client).check_password("other-walrus-17")


def test_error_pages_say_what_happened():
    client = Client(enforce_csrf_checks=True)
    assert "Page not found" in client.get("/nowhere/").text
    assert "This form has expired" in client.post("/sign-in/").text
    assert "CROWDHUB_URL" in client.get("/sign-in/", headers={"host": "elsewhere.example"}).text
