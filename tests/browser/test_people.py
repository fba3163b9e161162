import pytest
from playwright.sync_api import expect

from crowdhub.accounts.links import sign_in_path
from tests.browser.accessibility import assert_accessible
from tests.lab import crowd_task, texts
from workflows.models import Role


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_inviting_a_newcomer_who_makes_a_token_and_tries_the_api(live_server, lab, admin_user, new_page, scheme):
    lab.project.memberships.create(user=admin_user, role=Role.OWNER)
    owner, guest = new_page(color_scheme=scheme), new_page(color_scheme=scheme)
    owner.goto(live_server.url + sign_in_path(admin_user, next=f"/projects/{lab.project.pk}/people/"))
    owner.get_by_role("button", name="Invite someone").click()
    owner.get_by_label("For", exact=True).fill("The new student")
    assert_accessible(owner)
    owner.get_by_role("button", name="Create link").click()
    guest.goto(owner.get_by_label("Invitation link").input_value())
    assert_accessible(owner)
    assert owner.reload().request.method == "GET"
    assert lab.project.invitations.count() == 1

    guest.get_by_label("Username").fill("student")
    for label in ("Password", "Password confirmation"):
        guest.get_by_label(label, exact=True).fill("seven quiet herons")
    assert_accessible(guest)
    guest.get_by_role("button", name="Create account and join").click()
    expect(guest.get_by_text("You have the editor role")).to_be_visible()

    owner.get_by_role("link", name="People").click()
    owner.get_by_role("button", name="change the role of student").click()
    owner.get_by_role("button", name="Make viewer").click()
    expect(owner.get_by_text("student now has the viewer role")).to_be_visible()

    guest.goto(f"{live_server.url}/account/")
    guest.get_by_label("Name of a new token").fill("Notebook")
    guest.get_by_role("button", name="Create token").click()
    assert guest.get_by_label("New token", exact=True).input_value().startswith("crowdhub_")
    assert_accessible(guest)
    assert guest.reload().request.method == "GET"
    expect(guest.get_by_role("cell", name="Notebook")).to_have_count(1)

    requested = []
    guest.on("request", lambda request: requested.append(request.url))
    guest.goto(f"{live_server.url}/api/docs/")
    guest.get_by_placeholder("Filter by tag").fill("tokens")
    guest.get_by_text("Create an API token").click()
    guest.get_by_role("button", name="Try it out").click()
    guest.get_by_role("button", name="Execute").click()
    expect(guest.locator(".live-responses-table")).to_contain_text("crowdhub_")
    assert_accessible(guest)
    assert all(url.startswith((live_server.url, "blob:")) for url in requested)

    lab.run({"judge": crowd_task()}, items=texts(3), simulate=True)
    for path in ("", "health/", "runs/run/", "crowd/answer/", f"runs/run/{lab.project.runs.get().pk}/change/"):
        owner.goto(f"{live_server.url}/admin/{path}")
        assert_accessible(owner)
    owner.get_by_role("link", name="Back to the dashboard").click()
    expect(owner.get_by_role("heading", name="Projects")).to_be_visible()
