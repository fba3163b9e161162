from playwright.sync_api import expect

from tests.browser.editing import card, find, make_workflow, pick, stored_blocks
from tests.lab import code, crowd_task


def test_a_side_port_is_drawn_once_it_is_connected(site, new_page):
    blocks = {"ask": crowd_task(), "labels": {"type": "aggregate", "after": ["ask"]}, "next": code("return 1")}
    page = new_page()
    site.sign_in(page)
    page.goto(make_workflow(site, blocks))
    expect(card(page, "labels").locator(".source")).to_have_count(1)

    for choice in "unsure", "next":
        find(page, "labels")
        page.keyboard.press("c")
        pick(page, choice)

    expect(card(page, "labels").locator(".block-port")).to_have_text(["out", "unsure"])
    assert stored_blocks(page)["next"]["after"] == ["labels.unsure", "labels"]

    page.keyboard.press("Escape")
    find(page, "labels")
    page.keyboard.press("Control+d")
    expect(card(page, "labels 2")).to_be_visible()
    for _ in "as pasted", "as laid out":
        upper, lower = sorted((stored_blocks(page)[label]["position"][1], label) for label in ("labels", "labels 2"))
        assert lower[0] - upper[0] >= card(page, upper[1]).evaluate("card => card.offsetHeight")
        page.keyboard.press("l")
