from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.db.models import F
from django.test import Client

from crowdhub.accounts import guessing, recovery
from crowdhub.accounts.models import Throttle
from crowdhub.accounts.tokens import create_token
from tests.installation import PASSWORD

CLASSROOM, ELSEWHERE = "192.0.2.1", "192.0.2.2"  # only labels: Django's test client opens no connection


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    limits = {"PASSWORDS_PER_PLACE": 3, "PASSWORDS_PER_ACCOUNT": 5, "PASSWORDS_PER_ADDRESS": 8, "KEYS_PER_ADDRESS": 3}
    for name, most in limits.items():
        monkeypatch.setattr(guessing, name, most)


def sign_in(password, name="ada", at=CLASSROOM, client=None):
    return (client or Client()).post("/sign-in/", {"username": name, "password": password}, REMOTE_ADDR=at).status_code


def let_time_pass(minutes):
    Throttle.objects.update(ends_at=F("ends_at") - timedelta(minutes=minutes))


@pytest.mark.parametrize("name", ["ada", "nobody"])
def test_wrong_passwords_stop_even_the_right_one_for_a_while(ada, name):
    assert [sign_in("wrong", name) for _ in range(4)] == [200, 200, 200, 429]
    let_time_pass(10)
    assert sign_in(PASSWORD, name) == 429
    let_time_pass(5)  # the refused tries have not prolonged it
    assert sign_in(PASSWORD) == 302
    assert Throttle.objects.filter(tries__gt=0).count() == 0


def test_a_class_behind_one_address_signs_in_whatever_one_of_them_types(ada):
    for _ in range(12):
        sign_in("wrong")
    names = [User.objects.create_user(f"student{number}", password=PASSWORD).username for number in range(12)]
    assert {sign_in(PASSWORD, name) for name in names} == {302}
    assert sign_in(PASSWORD, at=ELSEWHERE) == 302


def test_one_address_gets_few_tries_over_all_accounts_and_an_ipv6_network_is_one_address(db):
    statuses = [sign_in("wrong", f"user{number}", f"2001:db8::{number + 1}") for number in range(9)]
    assert statuses == [200] * 8 + [429]


def test_strangers_cannot_keep_out_a_known_browser_or_a_reset_link(ada):
    laptop, others_laptop = Client(), Client()
    sign_in(PASSWORD, client=laptop)
    sign_in(PASSWORD, User.objects.create_user("eve", password=PASSWORD).username, client=others_laptop)
    for client in laptop, others_laptop:
        client.post("/sign-out/")
    assert [sign_in("wrong", at=f"192.0.2.{number}") for number in range(10, 16)] == [200] * 5 + [429]

    assert sign_in(PASSWORD) == sign_in(PASSWORD, client=others_laptop) == 429
    assert sign_in(PASSWORD, client=laptop) == 302
    ada.refresh_from_db()
    phone, new = Client(), "another long password"
    phone.post(recovery.issue_reset_link(ada), {"new_password1": new, "new_password2": new})
    assert phone.get("/account/").status_code == 200


def test_tries_sent_at_once_over_many_connections_share_one_count(transactional_db):
    def try_once(_):
        try:
            return sign_in("wrong")
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(try_once, range(8))) == [200] * 3 + [429] * 5


def test_a_session_gives_few_guesses_at_its_password(ada, client):
    client.force_login(ada)
    new = dict.fromkeys(["new_password1", "new_password2"], "another long password")
    for old in "abc":
        assert "not your password" in client.post("/account/", {"old_password": old, **new}).text
    assert "too many tries" in client.post("/account/", {"old_password": PASSWORD, **new}).text


def test_wrong_tokens_stop_new_ones_at_that_address_but_no_script_at_work(ada):
    def call(key, at=CLASSROOM):
        return Client().get("/api/projects/", headers={"Authorization": f"Bearer {key}"}, REMOTE_ADDR=at).status_code

    at_work, unused = (create_token(user=ada, name=name)[1] for name in "ab")
    assert {call("revoked") for _ in range(6)} == {401}
    assert call(at_work) == 200
    assert [call(guess) for guess in "xyz"] == [401, 401, 429]
    assert (call(unused), call(at_work), call(unused, ELSEWHERE)) == (429, 200, 200)


def test_dead_links_are_counted_too(ada, client):
    paths = ["/invitations/a/", "/sign-in/b/", f"/password/{ada.pk}/c/", recovery.issue_reset_link(ada)]
    assert [client.get(path).status_code for path in paths] == [410, 410, 410, 429]
    let_time_pass(15)
    assert client.get(paths[-1]).status_code == 200
