import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from workflows import members
from workflows.errors import Refusal
from workflows.models import Invitation, Membership, Project, Role

NEWCOMER = {"username": "newcomer", "password1": "seven quiet herons", "password2": "seven quiet herons"}
JSON = {"content_type": "application/json"}


class Team:
    def __init__(self):
        self.project = Project.objects.create(name="Birds")
        self.page = f"/projects/{self.project.pk}/people/"
        self.owner, self.editor, self.viewer = (self.add(role.name.lower(), role) for role in sorted(Role)[::-1])
        self.outsider = User.objects.create_user("outsider")

    def add(self, name, role):
        return self.project.memberships.create(user=User.objects.create_user(name), role=role)

    def client(self, name):
        client = Client()
        client.force_login(User.objects.get(username=name))
        return client

    def invite(self, role=Role.EDITOR):
        invitation, key = members.invite(project_id=self.project.pk, role=role, by=self.owner.user, note="For a friend")
        return invitation, f"/invitations/{key}/"

    def roles(self):
        return dict(self.project.memberships.values_list("user__username", "role"))


@pytest.fixture
def team(db):
    return Team()


def at_once(*calls):
    """How many of the calls went through."""
    start = Barrier(len(calls))

    def attempt(call):
        start.wait()
        try:
            call()
        except Refusal:
            return False
        finally:
            connection.close()
        return True

    with ThreadPoolExecutor(len(calls)) as pool:
        return sum(pool.map(attempt, calls))


@pytest.mark.parametrize(("name", "status"), [("outsider", 404), ("viewer", 403), ("editor", 403)])
def test_only_owners_manage_people(team, name, status):
    client, target = team.client(name), team.add("target", Role.VIEWER)
    invitation, _ = team.invite()
    before = team.roles()
    responses = [
        client.post(team.page, {"role": 3, "days": 1}),
        client.post(f"{team.page}{target.pk}/role/", {"role": 3}),
        client.post(f"{team.page}{target.pk}/remove/"),
        client.post(f"{team.page}invitations/{invitation.pk}/revoke/"),
        client.patch(f"/api/members/{target.pk}/", {"role": "owner"}, **JSON),
        client.delete(f"/api/members/{target.pk}/"),
        client.post("/api/invitations/", {"project": team.project.pk, "role": "owner"}, **JSON),
    ]
    assert {response.status_code for response in responses} == {status}
    assert client.delete(f"/api/invitations/{invitation.pk}/").status_code == 404
    assert client.get("/api/invitations/").json()["count"] == 0
    assert client.get("/api/members/").json()["count"] == (0 if name == "outsider" else 4)
    assert "For a friend" not in client.get(team.page).text
    assert (team.roles(), list(members.open_invitations())) == (before, [invitation])


def test_a_member_cannot_promote_themselves_but_can_leave(team):
    client, own = team.client("viewer"), f"/api/members/{team.viewer.pk}/"
    assert client.patch(own, {"role": "owner"}, **JSON).status_code == 403
    assert client.post(f"{team.page}{team.viewer.pk}/remove/").url == "/"
    assert client.get(team.page).status_code == 404


def test_the_last_active_owner_stays(team):
    client, own = team.client("owner"), f"/api/members/{team.owner.pk}/"
    User.objects.filter(pk=team.add("gone", Role.OWNER).user_id).update(is_active=False)
    assert "last owner" in client.delete(own).json()["detail"]
    assert "last owner" in client.post(f"{team.page}{team.owner.pk}/role/", {"role": 1}, follow=True).text
    assert client.patch(f"/api/members/{team.editor.pk}/", {"role": "owner"}, **JSON).json()["role"] == "owner"
    assert client.get("/api/members/?role=owner").json()["count"] == 3
    assert client.delete(own).status_code == 204
    assert "owner" not in team.roles()


def test_of_two_owners_who_leave_at_once_one_stays(transactional_db):
    team = Team()
    owners = [team.owner, team.add("second", Role.OWNER)]
    assert at_once(*[lambda m=m: members.remove_member(membership=m, by=m.user) for m in owners]) == 1
    assert Membership.objects.filter(role=Role.OWNER).count() == 1


def test_a_newcomer_creates_an_account_through_a_link_that_then_dies(team, client):
    owner = team.client("owner")
    link = re.search(r"/invitations/[\w-]{43}/", owner.post(team.page, {"role": 2, "days": 3}).text)[0]
    assert link not in owner.get(team.page).text
    assert link.split("/")[2] not in str(Invitation.objects.values().get())
    assert "match" in client.post(link, NEWCOMER | {"password2": "other"}).text

    assert client.post(link, NEWCOMER).url == team.project.get_absolute_url()
    assert client.get(team.page).status_code == 200
    assert team.roles()["newcomer"] == Role.EDITOR
    assert not User.objects.get(username="newcomer").is_staff
    assert Client().post(link, NEWCOMER | {"username": "second"}).status_code == 410
    assert not User.objects.filter(username="second").exists()


def test_a_signed_in_user_joins_by_posting_not_by_looking(team):
    client, (_, link) = team.client("outsider"), team.invite(Role.VIEWER)
    assert "Join as outsider" in client.get(link).text
    assert "outsider" not in team.roles()
    client.post(link)
    assert team.roles()["outsider"] == Role.VIEWER


def test_a_link_raises_a_role_but_never_lowers_one(team):
    _, link = team.invite(Role.EDITOR)
    team.client("owner").post(link)
    team.client("viewer").post(link)
    assert team.roles() == {"owner": Role.OWNER, "editor": Role.EDITOR, "viewer": Role.EDITOR}


@pytest.mark.parametrize("cause", ["expired", "revoked", "demoted", "promoted again", "deactivated", "deleted"])
def test_a_dead_link_admits_nobody(team, client, cause):
    (invitation, link), other = team.invite(), team.add("other", Role.OWNER).user
    if cause == "expired":
        Invitation.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    elif cause == "revoked":
        team.client("other").post(f"{team.page}invitations/{invitation.pk}/revoke/")
    elif cause == "demoted":
        Membership.objects.filter(pk=team.owner.pk).update(role=Role.EDITOR)
    elif cause == "promoted again":
        for role in (Role.VIEWER, Role.OWNER):
            members.change_role(membership=team.owner, role=role, by=other)
    elif cause == "deactivated":
        User.objects.filter(username="owner").update(is_active=False)
    else:
        team.owner.user.delete()
    assert client.post(link, NEWCOMER).status_code == team.client("outsider").post(link).status_code == 410
    assert {"newcomer", "outsider"}.isdisjoint(team.roles())


def test_of_many_who_accept_at_once_one_gets_an_account(transactional_db):
    team = Team()
    key = team.invite()[1].split("/")[2]
    rivals = [User(username=f"rival{number}") for number in range(6)]
    assert at_once(*[lambda user=user: members.accept_invitation(key=key, user=user) for user in rivals]) == 1
    assert User.objects.filter(username__startswith="rival").count() == 1


def test_the_api_invites_lists_revokes_and_accepts(team, settings):
    settings.PUBLIC_URL = "https://hub.example.org"
    owner, outsider = team.client("owner"), team.client("outsider")
    wanted = {"project": team.project.pk, "role": "viewer"}
    first, second = (owner.post("/api/invitations/", wanted, **JSON).json() for _ in range(2))
    assert first["url"].startswith("https://hub.example.org/invitations/")
    assert owner.post("/api/invitations/", wanted | {"days": 91}, **JSON).status_code == 400
    assert owner.delete(f"/api/invitations/{first['id']}/").status_code == 204
    assert outsider.post("/api/invitations/accept/", first, **JSON).status_code == 400
    assert outsider.post("/api/invitations/accept/", second, **JSON).json()["role"] == "viewer"
    listed = owner.get(f"/api/invitations/?project={team.project.pk}").json()["results"]
    assert [(row["state"], row["accepted_by"], "url" in row) for row in listed] == [
        ("accepted", "outsider", False),
        ("revoked", None, False),
    ]
    assert owner.get("/api/invitations/?state=revoked").json()["count"] == 1


def test_queries_do_not_grow_with_people(team, django_assert_num_queries):
    client, urls = team.client("owner"), [team.page, "/api/members/", "/api/invitations/"]
    team.invite()
    with CaptureQueriesContext(connection) as few:
        assert {client.get(url).status_code for url in urls} == {200}
    count = len(few)
    for number in range(5):
        team.add(f"more{number}", Role.VIEWER)
        team.invite()
    with django_assert_num_queries(count):
        for url in urls:
            client.get(url)
