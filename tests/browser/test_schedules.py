from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.installation import wait_until
from tests.lab import code
from tests.receivers import web_receiver


def test_the_unread_count_follows_the_inbox_on_a_page_that_stays_open(site, new_page):
    page = new_page()
    page.clock.install()
    site.sign_in(page)
    count = page.locator(".nav-count")
    expect(count).to_be_hidden()

    site.detach({"bad": code("return 1 / 0")})
    wait_until(lambda: len(site.sql("SELECT 1 FROM notifications_inboxentry")) == 2)
    page.clock.fast_forward(30_000)
    expect(page.get_by_role("link", name="Inbox 2 unread")).to_be_visible()

    site.sql("UPDATE notifications_inboxentry SET is_read = true")
    page.clock.fast_forward(30_000)
    expect(count).to_be_hidden()


def test_a_researcher_reads_the_inbox_schedules_a_workflow_and_tries_a_webhook(site, new_page):
    page = site.sign_in(new_page())
    site.detach({"bad": code("return 1 / 0")})
    wait_until(lambda: site.sql("SELECT 1 FROM notifications_notification WHERE kind = 'failed'"))
    page.reload()
    page.get_by_role("link", name="Inbox 2 unread").click()
    assert_accessible(page)
    page.get_by_role("button", name="Run 1 failed").click()
    expect(page).to_have_url(f"{site.url}/runs/1/")

    page.goto(f"{site.url}/projects/1/schedules/")
    page.get_by_role("button", name="New schedule").click()
    page.get_by_role("button", name="Continue").click()
    page.get_by_label("Cron expression").fill("61 9 * * *")
    expect(page.locator("#preview")).to_contain_text("Bad minute")
    page.get_by_label("Cron expression").fill("30 6 1 1 *")
    page.get_by_label("Time zone").fill("Europe/Rome")
    expect(page.locator("#preview li")).to_contain_text(["06:30 CET"] * 5)
    assert_accessible(page)
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Switch off").click()
    expect(page.get_by_role("button", name="Switch on")).to_be_visible()

    with web_receiver() as receiver:
        page.goto(f"{site.url}/projects/1/notifications/new/")
        page.get_by_label("Name").fill("Hook")
        page.get_by_label("URL").fill(receiver.url)
        page.get_by_label("private networks").check()
        page.get_by_role("button", name="Save").click()
        page.get_by_role("button", name="Send a test").click()
        expect(page.locator("#deliveries .badge")).to_have_text("Sent", timeout=30_000)
    assert [each["title"] for each in receiver.received] == ["A test from CrowdHub"]
    assert_accessible(page)
