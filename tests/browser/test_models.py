from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.editing import card, make_workflow
from tests.lab import texts
from tests.runs.crowd.model.jobs import model_task
from tests.runs.crowd.model.stand_in import ModelServer, completion, connect, item_of


def test_a_researcher_previews_the_prompt_and_reads_what_the_model_replied(site, new_page):
    page, blocks = site.sign_in(new_page()), model_task(instructions="Lions count as cats.")
    with ModelServer() as server:
        server.answer = lambda request: completion({"label": "yes"}, refusal="No." if item_of(request) == 2 else None)
        connect(site, server.url, prices="tiny 0.15 0.60")
        page.goto(make_workflow(site, blocks, texts(3)))
        card(page, "ask").click()
        page.get_by_role("link", name="Design with a live preview").click()
        designer = page.get_by_role("dialog")
        designer.get_by_label("Next item").click()
        expect(designer.get_by_role("region", name="Prompt")).to_contain_text('text: "Animal 2"')
        assert_accessible(page)
        designer.get_by_role("tab", name="As people see it").click()
        expect(page.frame_locator("dialog iframe").get_by_text("Animal 2")).to_be_visible()
        assert not server.requests

        run = site.detach(blocks, "--items", site.write("items.json", texts(3)), "--budget", "$1", name="Pilot")
        assert site.report("status", run, "--wait")["blocks"]["ask"]["answers_missing"] == 1
    page.goto(f"{site.url}/studies/1/")
    page.get_by_role("link", name="Replies").click()
    page.get_by_role("link", name="The model refused: 1").click()
    assert_accessible(page)
    page.get_by_role("region", name="Replies").get_by_role("link").click()
    expect(page.get_by_role("main")).to_contain_text("Lions count as cats.")
    assert_accessible(page)
