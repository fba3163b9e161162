from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.editing import card, make_workflow, stored_blocks
from tests.lab import crowd_task, texts
from tests.runs.crowd.platforms.drivers.recruiters import TOKEN, SonaServer


def answer(page, link):
    page.goto(link)
    page.get_by_role("button", name="Start").click()
    page.get_by_text("yes", exact=True).click()
    page.get_by_role("button", name="Submit").click()


def test_a_sona_study_from_its_connection_to_its_credit(site, new_page):
    page, person = site.sign_in(new_page()), new_page()
    editor = site.url + make_workflow(site, {"ask": crowd_task(votes=1)}, texts(1)).removeprefix(site.url)
    with SonaServer() as sona:
        page.goto(f"{site.url}/connections/")
        page.get_by_role("button", name="Add a connection").click()
        page.get_by_role("link", name="SONA").click()
        for label, text in {"Name": "pool", "URL": sona.url, "Key or token": TOKEN, "Experiment id": "123"}.items():
            page.get_by_label(label, exact=True).fill(text)
        page.get_by_label("private networks").check()
        assert_accessible(page)
        page.get_by_role("button", name="Save and test").click()
        expect(page.get_by_text("did not object to the token")).to_be_visible()

        page.goto(editor)
        card(page, "ask").click()
        page.get_by_role("combobox", name="Platform").select_option(label="CloudResearch Connect")
        page.get_by_label("Address after completing").fill("https://example.invalid/")
        page.get_by_role("combobox", name="Platform").select_option(label="SONA")
        expect(page.get_by_label("Address after completing")).to_have_count(0)
        page.get_by_label("Connection", exact=True).select_option("pool")
        assert_accessible(page)
        params = stored_blocks(page)["ask"]["params"]
        assert (params["platform"], params["connection"], "completed_url" in params) == ("sona", "pool", False)

        run = site.detach({"ask": {"type": "do", "params": params}}, "--items", site.write("items.json", texts(1)))
        page.goto(f"{site.url}/runs/{run}/")
        expect(page.get_by_text("Give the recruiter this link")).to_be_visible()
        page.get_by_role("link", name="Monitor").click()
        link = page.get_by_label("Link for the recruiter").input_value()
        page.get_by_role("link", name="Recruits").click()
        answer(person, link.replace("%SURVEY_CODE%", "4711001"))
        expect(person.get_by_text("Your credit is being sent")).to_be_visible()
        expect(page.get_by_role("row", name="4711001")).to_contain_text("Granted", timeout=30_000)
        assert_accessible(page)
        assert sona.granted == ["4711001"] and TOKEN not in site.log

    done = {"platform": "connect", "completed_url": f"{site.url}/healthz?from={{id}}"}
    page.goto(
        f"{site.url}/runs/{site.detach({'ask': crowd_task(votes=1, **done)}, '--items', site.folder / 'items.json')}/"
    )
    answer(person, page.get_by_label("Participants' link").input_value() + "?participantId=AB12")
    expect(person).to_have_url(f"{site.url}/healthz?from=AB12")
