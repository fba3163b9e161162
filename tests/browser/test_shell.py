import pytest
from playwright.sync_api import expect

from crowdhub.accounts.links import sign_in_path
from tests.browser.accessibility import assert_accessible


@pytest.mark.parametrize(("system", "other"), [("light", "dark"), ("dark", "light")])
def test_the_shell_is_accessible_remembers_its_theme_and_signs_out(live_server, admin_user, new_page, system, other):
    page = new_page(color_scheme=system)
    page.goto(live_server.url + sign_in_path(admin_user, next="/account/"))
    assert_accessible(page)

    page.get_by_title("Account menu").click()
    page.get_by_role("button", name="Switch theme").click()
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", other)

    page.get_by_title("Account menu").click()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert_accessible(page)

    page.get_by_role("button", name="Sign in").evaluate("button => button.replaceChildren()")
    with pytest.raises(AssertionError, match="button-name"):
        assert_accessible(page)
