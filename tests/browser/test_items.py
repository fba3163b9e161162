import io
import json

import xlsxwriter
from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.media_files import image, sound, zipped

BIRDS = "code;text;score;constructor\n007;A naïve heron;0,5;x\n008;<b>Wren</b> in the hedge;2;y\n009;Two crows;3;z\n"


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def choose(page, name, content):
    page.locator("input[type=file]").set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})


def new_project(site, page):
    site.sign_in(page, "ada", superuser=False).goto(site.url)
    assert_accessible(page)
    button(page, "New project").click()
    page.get_by_label("Name").fill("Garden birds")
    button(page, "Create project").click()
    expect(page.get_by_text("Bring your items")).to_be_visible()
    assert_accessible(page)


def stored(site):
    return [json.loads(data) for (data,) in site.sql("SELECT data FROM workflows_item ORDER BY id")]


def test_from_an_empty_account_to_edited_and_downloaded_items(site, new_page):
    new_project(site, page := new_page())
    page.get_by_role("link", name="Upload items").click()
    expect(page.get_by_text("No items yet")).to_be_visible()
    assert_accessible(page)

    dropped = page.evaluate_handle(
        "() => { const data = new DataTransfer(); data.items.add(new File(['a,b\\n1,2,3'], 'bad.csv')); return data }"
    )
    page.dispatch_event("main", "drop", {"dataTransfer": dropped})
    expect(page.get_by_role("alert")).to_contain_text("bad.csv, line")
    button(page, "Cancel").click()

    choose(page, "birds.csv", BIRDS.encode("cp1252"))
    expect(page.get_by_role("cell", name="A naïve heron")).to_be_visible()
    page.get_by_label("Encoding").select_option("cp1250")
    expect(page.get_by_role("cell", name="A naďve heron")).to_be_visible()
    page.get_by_label("Encoding").select_option("")
    expect(page.get_by_role("cell", name="A naïve heron")).to_be_visible()
    assert_accessible(page)
    button(page, "Import 3 items").dblclick()
    expect(page.get_by_role("gridcell", name="<b>Wren</b>")).to_be_visible()
    assert_accessible(page)

    other = page.context.new_page()
    other.goto(page.url)
    for each in (page, other):
        each.get_by_text("007").click()
    other.get_by_label("text", exact=True).fill("A grey heron")
    button(other, "Save").click()
    expect(other.get_by_role("gridcell", name="A grey heron")).to_be_visible()
    page.get_by_label("code", exact=True).fill("0070")
    page.get_by_label("score", exact=True).fill("007")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("not a plain number")
    page.get_by_label("score", exact=True).fill("9007199254740993")
    button(page, "Save").click()
    expect(page.get_by_text("They changed this to: A grey heron")).to_be_visible()
    assert_accessible(page)
    button(page, "Save").click()
    expect(page.get_by_role("gridcell", name="0070")).to_be_visible()
    assert stored(site)[0] == {"code": "0070", "text": "A grey heron", "score": 2**53 + 1, "constructor": "x"}

    button(page, "Add item").click()
    page.get_by_label("code", exact=True).fill("010")
    button(page.get_by_role("dialog"), "Add item").click()
    expect(page.get_by_text("4 items")).to_be_visible()
    page.get_by_label("Search items").fill("CROWS")
    expect(page.get_by_text("1 of 4 items")).to_be_visible()
    page.get_by_label("Select row 1").check()
    button(page, "Delete 1 selected").click()
    button(page, "Delete").click()
    expect(page.get_by_text("0 of 3 items")).to_be_visible()
    button(page, "Download").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="All items as JSON").click()
    assert [row["code"] for row in json.loads(download.value.path().read_text())] == ["0070", "008", "010"]

    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as workbook:
        workbook.add_worksheet("Spring").write_column(0, 0, ["text", "Swift"])
        workbook.add_worksheet("Winter").write_column(0, 0, ["text", "Robin", "Redwing"])
    choose(page, "seasons.xlsx", file.getvalue())
    page.get_by_label("Sheet").select_option("Winter")
    expect(page.get_by_role("cell", name="Robin")).to_be_visible()
    expect(page.get_by_label("How the columns differ")).to_contain_text("“code”, “score”")
    page.get_by_label("Replace them").check()
    assert_accessible(page)
    button(page, "Replace with 2 items").click()
    expect(page.get_by_text("Imported 2 items.")).to_be_visible()
    assert stored(site) == [{"text": "Robin"}, {"text": "Redwing"}]


def test_from_a_zip_to_items_and_then_deleting_the_project(site, new_page):
    new_project(site, page := new_page(color_scheme="dark"))
    page.get_by_role("link", name="Media").click()
    expect(page.get_by_text("No images or audio yet")).to_be_visible()
    files = {"jay.png": image(), "owl.jpg": image("tan", "JPEG", (300, 500)), "song.wav": sound(), "logo.svg": "<svg/>"}
    choose(page, "birds.zip", zipped(files))
    expect(page.get_by_label("Skipped files")).to_contain_text("logo.svg")
    assert_accessible(page)
    button(page, "Done").click()
    expect(page.get_by_alt_text("jay.png")).to_have_js_property("naturalWidth", 320)
    assert page.locator("audio").evaluate("async (player) => (await player.play(), player.duration)") == 1
    assert_accessible(page)

    page.get_by_label("Select owl.jpg").check()
    button(page, "Delete 1 selected").click()
    button(page, "Delete").click()
    expect(page.get_by_text("2 files")).to_be_visible()
    button(page, "Make items").click()
    button(page, "Add the items").click()
    expect(page.get_by_role("gridcell", name="song.wav")).to_be_visible()
    assert stored(site) == [{"file": "jay.png"}, {"file": "song.wav"}]

    page.get_by_role("link", name="Settings").click()
    page.get_by_label("Name", exact=True).fill("Birds")
    button(page, "Save").click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    assert_accessible(page)
    button(page, "Delete project").click()
    page.get_by_label("Type the project's name").fill("Birds")
    assert_accessible(page)
    button(page, "Delete for good").click()
    expect(page.get_by_text("Start your first project")).to_be_visible()
