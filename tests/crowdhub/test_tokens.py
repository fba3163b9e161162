import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.utils import timezone

from crowdhub.accounts.models import ApiToken
from crowdhub.accounts.tokens import MAX_TOKENS, create_token


@pytest.fixture
def user(db, client):
    user = User.objects.create_user("researcher")
    client.force_login(user)
    return user


def script(key):
    return Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {key}"})


def test_a_token_is_shown_once_stored_hashed_and_works_until_revoked(user, client):
    created = client.post("/account/tokens/", {"name": "Notebook"})
    key = re.search(r"crowdhub_[\w-]{43}", created.text)[0]
    assert "no-store" in created["Cache-Control"]
    page = client.get("/account/").text
    assert "Notebook" in page
    assert key not in page + str(ApiToken.objects.values().get()) + client.get("/api/tokens/").text
    [token] = script(key).get("/api/tokens/").json()["results"]
    client.post(f"/account/tokens/{token['id']}/revoke/")
    assert script(key).get("/api/tokens/").status_code == 401


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", "Bearer é é", "Basic eDp5"])
def test_a_missing_or_wrong_token_gives_401(db, header):
    response = Client().get("/api/members/", headers={"Authorization": header})
    assert (response.status_code, response["WWW-Authenticate"]) == (401, 'Bearer realm="CrowdHub"')


def test_a_token_dies_with_its_user_and_opens_no_page(user):
    client = script(create_token(user=user, name="Old")[1])
    assert client.get("/account/").status_code == 302
    User.objects.update(is_active=False)
    assert client.get("/api/tokens/").status_code == 401


def test_last_use_is_written_only_now_and_then(user):
    client = script(create_token(user=user, name="Poller")[1])

    def use():
        client.get("/api/members/")
        return ApiToken.objects.get().last_used_at

    first = use()
    assert use() == first is not None
    ApiToken.objects.update(last_used_at=timezone.now() - timedelta(minutes=6))
    assert use() > first


def test_a_token_can_revoke_itself_but_make_no_other(user, client):
    token = client.post("/api/tokens/", {"name": "First"}).json()
    assert script(token["token"]).post("/api/tokens/", {"name": "Second"}).status_code == 403
    assert script(token["token"]).delete(f"/api/tokens/{token['id']}/").status_code == 204
    assert not ApiToken.objects.exists()


def test_nobody_reaches_the_tokens_of_another(user, admin_client):
    token, _ = create_token(user=user, name="Mine")
    assert admin_client.get("/api/tokens/").json()["count"] == 0
    assert admin_client.delete(f"/api/tokens/{token.pk}/").status_code == 404
    assert admin_client.post(f"/account/tokens/{token.pk}/revoke/").status_code == 404


def test_tokens_need_a_name_and_are_limited(user, client):
    assert client.post("/api/tokens/", {"name": " "}).status_code == 400
    for number in range(MAX_TOKENS):
        create_token(user=user, name=str(number))
    assert "Revoke one first" in client.post("/account/tokens/", {"name": "More"}).text
