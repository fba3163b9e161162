"""docs/tutorial.md, step by step."""

import re

from playwright.sync_api import expect

from tests.browser.editing import card, downloaded_rows, press
from tests.docs.pages import DOCS, examples, read
from tests.installation import PASSWORD

TUTORIAL = DOCS / "tutorial.md"
FEELINGS = {"scarf": "positive", "Forty": "negative", "coast": "neutral", "Clean": "positive", "heating": "negative"}


def named(words):
    """What the test looks for on a page is what the tutorial tells its reader to look for."""
    assert f"**{words}**" in re.sub(r"\s+", " ", read(TUTORIAL))
    return words


def answer(page, link):
    page.goto(link)
    press(page, named("Start"))
    for word, feeling in FEELINGS.items():
        page.locator(".item").filter(has_text=word).get_by_role("radio", name=feeling).check()
    press(page, named("Submit"))
    expect(page.get_by_role("heading", name="Thank you")).to_be_visible()


def test_from_a_spreadsheet_to_labels_and_a_report(site, new_page):
    page = new_page()
    page.goto(site.printed_link())
    page.get_by_label("Username").fill("ada")
    for field in page.locator("[type=password]").all():
        field.fill(PASSWORD)
    page.keyboard.press("Enter")

    press(page, named("New project"))
    page.get_by_label("Name").fill("Trains")
    page.keyboard.press("Enter")
    page.get_by_role("link", name=named("Upload items")).click()
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Upload").first.click()
    chooser.value.set_files(site.write("messages.csv", examples(TUTORIAL, "csv")[0]))
    expect(page.get_by_role("cell", name="001", exact=True)).to_be_visible()
    press(page, named("Import 5 items"))

    page.get_by_role("link", name=named("New workflow")).click()
    press(page, f"Use {named('Label texts')}")
    expect(page.locator(".has-problem")).to_have_count(1)
    card(page, "ask").click()
    expect(page.get_by_role("link", name=named("Design with a live preview"))).to_be_visible()
    expect(page.get_by_label("Column", exact=True)).to_have_accessible_description(re.compile("no column “text”"))
    page.get_by_label(named("Column"), exact=True).fill("message")
    expect(page.locator(".has-problem")).to_have_count(0)

    press(page, named("Run"))
    press(page, named("Start rehearsal"))
    expect(card(page, "counts")).to_contain_text(named("Finished"))

    press(page, named("Run again"))
    page.get_by_role("radio", name=named("Live")).check()
    expect(page.get_by_role("dialog")).to_contain_text(re.compile("buys 15", re.I))
    press(page, named("Start live run"))
    banners = page.get_by_role("region", name="What needs your attention")
    for given in 0, 5, 10:
        expect(banners).to_contain_text(f"has {given} of 15 answers")
        answer(new_page(), banners.get_by_label("Participants' link").input_value())
    expect(card(page, "counts")).to_contain_text("Finished")
    expect(banners.get_by_role("button", name="Download labels")).to_be_visible()

    card(page, "labels").click()
    labels = downloaded_rows(page, page.get_by_role("complementary"))
    assert [(row["item"], row["label"], row["votes"]) for row in labels] == [
        (f"00{number}", feeling, "3") for number, feeling in enumerate(FEELINGS.values(), 1)
    ]
    assert set(labels[0]) == {"item", "label", "confidence", "votes", "tie", "answered_by", "id", "message"}

    press(page, "Run again")
    expect(page.get_by_role("dialog")).to_contain_text("Reuses 15 answers")
    press(page, "Cancel")
    page.get_by_role("link", name=named("Report")).click()
    expect(page.get_by_role("heading", name="Methods", exact=True)).to_be_visible()
