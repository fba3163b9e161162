from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.editing import card, make_workflow, stored_blocks
from tests.installation import wait_until
from tests.lab import crowd_task, texts


def confirm(page, action):
    page.locator("dialog[open]").get_by_role("button", name=action).click()
    expect(page.locator("dialog[open]")).to_have_count(0)


def test_a_researcher_draws_a_group_watches_it_live_steers_it_and_erases_somebody(site, new_page):
    blocks = {"cats": crowd_task(votes=2), "dogs": crowd_task(votes=2, question="Is it a dog?")}
    page = site.sign_in(new_page())
    page.goto(make_workflow(site, blocks, texts(2)))
    page.locator("#canvas").press("Control+a")
    page.get_by_role("button", name="Make a group").click()
    expect(page.locator(".group-frame")).to_have_text("experiment2 conditions")
    page.keyboard.press("g")
    expect(page.locator(".group-frame")).to_have_count(0)
    page.keyboard.press("g")

    card(page, "cats").click()
    page.locator("summary", has_text="Consent, screening").click()
    page.get_by_label("Consent", exact=True).fill("Please agree.")
    page.get_by_label("Add to Words").select_option(label="I agree")
    page.get_by_label("Value of agree").fill("Accetto")
    page.get_by_role("button", name="Add to Windows").click()
    page.get_by_label("First date").fill("2020-02-03")
    assert_accessible(page)
    assert stored_blocks(page)["cats"]["params"]["study"]["windows"] == [{"first_date": "2020-02-03"}]
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_role("radio", name="Live").check()
    expect(page.locator(".start-forecast p")).to_have_text([f"{name}: Reuses 0 answers, buys 4." for name in blocks])
    page.get_by_role("button", name="Start live run").click()
    expect(page.get_by_role("link", name="Monitor the study")).to_have_count(2, timeout=20_000)
    expect(page.locator(".group-frame")).to_be_visible()
    page.get_by_role("link", name="Monitor the study of cats").click()

    person = new_page()
    person.goto(page.get_by_label("Participants' link").input_value())
    person.get_by_role("button", name="Accetto").click()
    expect(page.get_by_role("region", name="Participants")).to_contain_text("1 in progress")
    for option in person.get_by_role("radio", name="yes").all():
        option.check()
    person.get_by_role("button", name="Submit").click()
    expect(page.get_by_role("region", name="Progress")).to_contain_text("2 of 8")
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_role("region", name="Link")).to_contain_text("Paused")
    page.get_by_role("button", name="Extend cats").click()
    confirm(page, "Extend")
    expect(page.get_by_role("region", name="Progress")).to_contain_text("2 of 10")
    page.get_by_role("button", name="Make personal links").click()
    confirm(page, "Make links")
    expect(page.get_by_role("link", name="Download 20 links")).to_be_visible()
    assert_accessible(page)
    for name in blocks:
        page.get_by_role("button", name=f"Close early: {name}").click()
        confirm(page, "Close early")
    expect(page.get_by_role("region", name="Link")).to_contain_text("Closed")

    page.get_by_role("link", name="Participants").click()
    assert_accessible(page)
    [(worker, label)] = site.sql(
        "SELECT name, label FROM crowd_participant, crowd_enrolment JOIN crowd_job job ON job.id = job_id"
    )
    page.get_by_role("link", name=worker).click()
    expect(page.get_by_role("region", name="Answers").get_by_text("Counted")).to_have_count(2)
    wait_until(lambda: site.sql("SELECT 1 FROM runs_run WHERE state = 'finished'"))
    page.get_by_role("button", name="Exclude").click()
    page.get_by_label("Reason").fill("<b>Rushed</b>")
    confirm(page, "Exclude")
    expect(page.get_by_role("region", name="Answers").get_by_text("<b>Rushed</b>")).to_have_count(2)
    assert_accessible(page)
    page.get_by_role("button", name="Erase", exact=True).click()
    page.get_by_label("Type their pseudonym").fill(worker)
    confirm(page, "Erase for good")
    expect(page.get_by_text("Nobody has begun yet")).to_be_visible()
    page.goto(f"{site.url}/runs/1/?block={label}")
    expect(page.get_by_text("This was erased with a participant's answers")).to_be_visible()
