"""A newcomer's first study. After the setup link, nothing is typed into the address bar or a terminal."""

from collections import Counter, defaultdict

from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.editing import card, centre, downloaded_rows, drag, pick, press, rename
from tests.installation import PASSWORD

REVIEWS = {f"{number:03}": f"Café {number}, “naïvely” reviewed" for number in range(1, 13)}
SPREADSHEET = "id;review\r\n" + "".join(f"{key};{text}\r\n" for key, text in REVIEWS.items())


def test_from_the_setup_link_to_downloaded_labels_with_mouse_and_keyboard(site, new_page):
    page = new_page()
    keys = page.keyboard
    page.goto(site.printed_link())
    expect(page.get_by_label("Username")).to_be_focused()
    for text in "ada", PASSWORD, PASSWORD:
        keys.type(text)
        keys.press("Tab")
    keys.press("Enter")

    press(page, "New project")
    expect(page.get_by_label("Name")).to_be_focused()
    keys.type("Cafés")
    keys.press("Enter")

    page.get_by_role("link", name="Upload items").click()
    spreadsheet = site.folder / "reviews.csv"
    spreadsheet.write_bytes(SPREADSHEET.encode("cp1252"))
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Upload").first.click()
    chooser.value.set_files(spreadsheet)
    expect(page.get_by_role("cell", name=REVIEWS["001"])).to_be_visible()
    press(page, "Import 12 items")
    expect(page.get_by_role("gridcell", name=REVIEWS["001"])).to_be_visible()

    page.get_by_role("link", name="New workflow").click()
    page.get_by_label("Name").click()
    keys.type("Sentiment")
    keys.press("Enter")

    page.get_by_role("option", name="Crowd task").drag_to(page.locator("#canvas"), target_position={"x": 150, "y": 200})
    page.get_by_label("Column", exact=True).press_sequentially("review")
    page.get_by_label("Question", exact=True).press_sequentially("Did they like it?")
    for number, answer in enumerate(["liked", "disliked"], 1):
        page.get_by_role("group", name=f"Option {number}").get_by_label("Value").press_sequentially(answer)
    page.get_by_label("Votes per item", exact=True).select_text()
    keys.type("5")

    x, y = centre(card(page, "do").locator(".source"))
    drag(page, (x, y), (x + 60, y + 150))
    pick(page, "aggregate")
    rename(page, "labels")
    expect(page.locator(".react-flow__edge")).to_have_count(1)
    expect(page.locator(".has-problem")).to_have_count(0)

    press(page, "Run")
    press(page, "Start rehearsal")
    for label in "do", "labels":
        block = page.locator(".react-flow__node").filter(has=page.get_by_title(label, exact=True))
        expect(block).to_contain_text("Finished", timeout=30_000)
    assert_accessible(page)

    labels = downloaded_rows(page, page)
    assert {row["item"]: row["review"] for row in labels} == REVIEWS
    assert [row["votes"] for row in labels] == ["5"] * 12

    page.get_by_title("do", exact=True).click()
    answers = defaultdict(dict)
    for row in downloaded_rows(page, page.get_by_role("complementary")):
        answers[row["item"]][row["worker"]] = row["label"]
    assert {item: len(given) for item, given in answers.items()} == dict.fromkeys(REVIEWS, 5)
    clear = {item: label for item, given in answers.items() for label, n in Counter(given.values()).items() if n > 3}
    assert set(clear.values()) == {"liked", "disliked"}
    assert clear.items() <= {row["item"]: row["label"] for row in labels}.items()
