import pytest
from django.contrib.auth import get_user
from django.contrib.auth.models import User
from django.test import Client

from tests.installation import PASSWORD, free_port
from tests.sign_on_provider import new_key, sign_on_provider
from workflows import members
from workflows.models import Project, Role


@pytest.fixture
def provider(db, settings, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with sign_on_provider() as provider:
        for name, value in provider.settings.items():
            setattr(settings, name, value)
        yield provider


def sign_on(provider, client=None, **query):
    client = client or Client()
    response = client.get(provider.authorize(client.get("/sso/", query).url))
    response.user = get_user(client)
    return response


def connect(provider, client):
    leaving = client.post("/sso/connect/", {"password": PASSWORD})
    return client.get(provider.authorize(leaving["Refresh"].removeprefix("0; url=")))


def test_by_default_nobody_gets_an_account(provider):
    assert "ask for an invitation" in sign_on(provider).text
    assert not User.objects.exists()


def test_a_verified_address_at_a_named_domain_gets_an_account_that_follows_its_subject(provider, settings):
    settings.OIDC_DOMAINS = ["lab.example"]
    first = sign_on(provider, next="/runs/")
    assert (first.url, first.user.username, first.user.is_staff) == ("/runs/", "ada", False)
    provider.claims["email"] = "countess@elsewhere.example"
    again = sign_on(provider, next="//elsewhere.example/")
    assert (again.url, again.user) == ("/", first.user)

    again.client.post("/account/", dict.fromkeys(["new_password1", "new_password2"], PASSWORD))
    assert not User.objects.get().has_usable_password()
    assert again.client.post("/sso/disconnect/").status_code == 400
    User.objects.update(is_active=False)
    assert "deactivated" in sign_on(provider).text


@pytest.mark.parametrize(
    "claims", [{"email_verified": False}, {"email_verified": "false"}, {"email": "ada@notlab.example"}]
)
def test_other_addresses_get_none(provider, settings, claims):
    settings.OIDC_DOMAINS = ["lab.example"]
    provider.claims |= claims
    assert sign_on(provider).status_code == 400
    assert not User.objects.exists()


@pytest.mark.parametrize("is_verified", [True, False])
def test_an_address_or_a_name_never_opens_an_existing_account(provider, ada, settings, is_verified):
    settings.OIDC_DOMAINS = ["lab.example"]
    provider.claims |= {"email_verified": is_verified, "preferred_username": "ada"}
    assert sign_on(provider).user.is_anonymous


def test_an_invitation_gives_an_account_under_a_free_name(provider, ada):
    project = Project.objects.create(name="Birds")
    project.memberships.create(user=ada, role=Role.OWNER)
    _, key = members.invite(project_id=project.pk, role=Role.VIEWER, by=ada)
    assert sign_on(provider, next="/invitations/wrong/").user.is_anonymous
    joined = sign_on(provider, next=f"/invitations/{key}/").user
    assert (joined.username, joined.memberships.get().role) == ("ada2", Role.VIEWER)


def test_a_user_connects_their_own_account_with_its_password(provider, ada, client):
    client.force_login(ada)
    assert "Refresh" not in client.post("/sso/connect/", {"password": "wrong"})
    connect(provider, client)
    assert sign_on(provider).user == ada

    other = Client()
    other.force_login(User.objects.create_user("eve", password=PASSWORD))
    assert "already opens another account" in connect(provider, other).text
    client.post("/sso/disconnect/")
    assert sign_on(provider).user.is_anonymous


def test_the_same_subject_at_another_issuer_is_somebody_else(provider, ada):
    ada.identities.create(issuer="https://earlier.example", subject=provider.claims["sub"])
    assert sign_on(provider).user.is_anonymous


def test_a_token_that_does_not_check_out_signs_nobody_in(provider, ada):
    ada.identities.create(issuer=provider.issuer, subject=provider.claims["sub"])
    good = provider.claims
    assert sign_on(provider).user == ada
    for fault in {"nonce": "other"}, {"aud": "other"}, {"iss": "https://other.example"}, {"exp": 1}, {"sub": ""}:
        provider.claims = good | fault
        refused = sign_on(provider)
        assert (refused.status_code, refused.user.is_anonymous) == (400, True), fault
    provider.claims, provider.signing_key = good, new_key()
    assert sign_on(provider).status_code == 400


def test_an_answer_works_once_and_only_in_the_browser_that_asked(provider, ada, client):
    ada.identities.create(issuer=provider.issuer, subject=provider.claims["sub"])
    back, other = provider.authorize(client.get("/sso/").url), Client()
    other.get("/sso/")
    assert [each.get(back).status_code for each in (other, Client(), client, client)] == [400, 400, 302, 400]


def test_a_provider_that_is_down_gives_a_plain_message(provider, client, settings):
    settings.OIDC_ISSUER = f"http://127.0.0.1:{free_port()}"
    assert "could not be reached" in client.get("/sso/").text
