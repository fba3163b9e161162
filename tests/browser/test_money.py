import csv

from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.editing import make_workflow
from tests.lab import texts
from tests.runs.crowd.model.jobs import model_task
from tests.runs.crowd.model.stand_in import ModelServer, connect

SLOW = {"timeout": 60_000}


def test_a_researcher_sees_the_cost_meets_the_budget_raises_it_and_exports_the_ledger(site, new_page):
    with ModelServer() as server:
        connect(site, server.url, prices="tiny 0 1000")  # a cent for each answer
        page = site.sign_in(new_page())
        page.goto(make_workflow(site, model_task(max_tokens=10), texts(30)))
        page.get_by_role("button", name="Run", exact=True).click()
        page.get_by_role("radio", name="Live").check()
        expect(page.locator(".start-forecast")).to_contain_text("Reuses 0 answers, buys 30. Costs about $", **SLOW)
        page.get_by_label("Budget").fill("0.10")
        assert_accessible(page)
        page.get_by_role("button", name="Start live run").click()

        expect(page.get_by_text("At the cost so far, finishing takes about $0.31.")).to_be_visible(**SLOW)
        assert_accessible(page)
        page.get_by_label("New budget").fill("0.20")
        page.get_by_role("button", name="Set budget").click()
        expect(page.get_by_text("$0.20 spent, of $0.20")).to_be_visible(**SLOW)
        page.get_by_role("button", name="Finish with what there is").click()
        page.get_by_role("alertdialog").get_by_role("button", name="Finish with what there is").click()
        expect(page.get_by_text("finished with 10 answers missing")).to_be_visible(**SLOW)

        page.get_by_role("button", name="ask", exact=True).first.click()
        page.get_by_role("button", name="Rerun from here").click()
        expect(page.get_by_role("dialog")).to_contain_text("Reuses 20 answers, buys 10.", **SLOW)
        page.get_by_role("dialog").get_by_label("Budget").fill("1")
        page.get_by_role("button", name="Rerun", exact=True).click()
        expect(page.get_by_text("$0.10 spent, of $1.00")).to_be_visible(**SLOW)

    page.get_by_role("link", name="Spending").click()
    page.get_by_role("button", name="Set budget").click()
    page.get_by_label("The most that it may ever spend").fill("2")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("region", name="In USD")).to_contain_text("$1.70")
    page.get_by_role("link", name="By block").click()
    page.get_by_role("button", name="Adjust").first.click()
    page.get_by_role("dialog").get_by_label("Amount in USD").fill("-0.05")
    page.get_by_role("dialog").get_by_label("Reason").fill("Credit")
    page.get_by_role("button", name="Book it").click()
    expect(page.get_by_role("region", name="In USD")).to_contain_text("$1.75")
    assert_accessible(page)
    page.get_by_role("button", name="Export ledger").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    with download.value.path().open(encoding="utf-8-sig") as file:
        assert sum(int(row["amount_minor"]) for row in csv.DictReader(file)) == 25
