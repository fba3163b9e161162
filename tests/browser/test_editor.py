import re

from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.editing import card, centre, drag, find, make_workflow, pick, rename, stored_blocks
from tests.lab import code, texts


def test_a_workflow_is_drawn_configured_tried_saved_and_run(site, new_page):
    page = site.sign_in(new_page())
    page.goto(make_workflow(site, {}, texts(6)))
    page.get_by_label("Name").fill("Cats")
    page.keyboard.press("Enter")
    canvas, keys = page.locator("#canvas"), page.keyboard

    page.get_by_role("option", name="Crowd task").drag_to(canvas, target_position={"x": 150, "y": 200})
    expect(card(page, "do").locator(".has-problem")).to_be_visible()
    page.get_by_label("Column", exact=True).fill("txt")
    page.get_by_label("Question", exact=True).fill("Is it a cat?")
    for number, answer in enumerate(["yes", "no"], 1):
        page.get_by_role("group", name=f"Option {number}").get_by_label("Value").fill(answer)
    expect(page.locator(".side-panel")).to_contain_text("Did you mean “text”?")
    assert_accessible(page)
    page.get_by_label("Column", exact=True).fill("text")
    expect(page.locator(".has-problem")).to_have_count(0)

    x, y = centre(card(page, "do").locator(".source"))
    drag(page, (x, y), (x + 60, y + 150))
    pick(page, "lambda")
    page.locator(".cm-content").click()
    keys.press("Control+End")
    keys.type("x = = 1")
    expect(page.locator(".cm-lintRange-error")).to_have_text("x = = 1")
    keys.press("Shift+Home")
    keys.press("Backspace")
    keys.press("Escape")

    answers_hang_on = stored_blocks(page)["do"]["id"]
    keys.press("ArrowLeft")
    rename(page, 'the "crowd"')
    blocks = stored_blocks(page)
    assert blocks['the "crowd"']["id"] == answers_hang_on
    assert r'return input["the \"crowd\""]' in blocks["lambda"]["params"]["code"]

    keys.press("ArrowRight")
    page.get_by_text("General settings").click()
    page.get_by_label("Kind of For each").select_option("A list")
    page.get_by_role("button", name="Add to For each").click()
    page.get_by_role("textbox", name="For each 1").fill("x")
    keys.press("Control+Enter")
    for side in "Input", "Output":
        expect(page.get_by_role("region", name=side, exact=True)).to_contain_text("18 rows", timeout=30_000)
    assert_accessible(page)

    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.locator("#draft-status")).to_have_text("Version 1")
    page.get_by_role("button", name="Start rehearsal").click()
    expect(page).to_have_url(re.compile(r"/runs/\d+/"))


def test_editing_keeps_arcs_their_order_and_a_files_shorthand(site, new_page):
    rule = {"port": "low", "conditions": {"column": "id", "operator": "<", "value": 1.0}}
    blocks = {
        "10": {"type": "route", "params": {"rules": [rule]}},
        "2": code("return input['10.low']", "10.low"),
        "__proto__": {"type": "join", "after": ["2"], "params": {"key": "id"}},
    }
    blocks["__proto__"]["after"].append("10.rest")
    page = site.sign_in(new_page())
    page.goto(make_workflow(site, blocks, texts(3)))
    keys, arcs = page.keyboard, page.locator(".react-flow__edge")

    card(page, "10").click()
    expect(page.get_by_label("Value")).to_have_value("1.0")
    page.get_by_role("group", name="Rule 1").get_by_label("Port").fill("")
    expect(card(page, "10").locator(".has-problem")).to_be_visible()
    expect(arcs).to_have_count(3)
    keys.type("small")
    expect(card(page, "10").locator(".block-ports")).to_contain_text("small")
    keys.press("Escape")
    find(page, "__proto__")
    page.get_by_label("Move input 2 down").click()
    stored = stored_blocks(page)
    assert list(stored) == ["10", "2", "__proto__"]
    assert (stored["2"]["after"], stored["2"]["params"]["code"]) == (["10.small"], "return input['10.small']")
    assert (stored["__proto__"]["after"], stored["__proto__"]["params"]) == (["10.rest", "2"], {"key": "id"})
    assert stored["10"]["params"]["rules"][0]["conditions"]["value"] == {"$number": "1.0"}

    page.get_by_label("Remove input 2").click()
    expect(arcs).to_have_count(2)
    find(page, "2")
    keys.press("c")
    pick(page, "proto")
    expect(arcs).to_have_count(3)

    for shortcut in "Control+a", "Control+c", "Control+v":
        keys.press(shortcut)
    expect(arcs).to_have_count(6)
    stored = stored_blocks(page)
    assert stored["__proto__ 2"]["after"] == ["10 2.rest", "2 2"]
    assert len({block["id"] for block in stored.values()}) == 6
    for shortcut, count in ("Delete", 3), ("Control+z", 6), ("Control+Shift+z", 3):
        keys.press(shortcut)
        expect(arcs).to_have_count(count)

    keys.press("n")
    expect(page.get_by_label("Text of the note")).to_be_focused()
    keys.type("Pilot")
    keys.press("Control+s")
    expect(page.locator("#draft-status")).to_have_text("Version 2")
    page.get_by_role("button", name="History").click()
    expect(page.get_by_label("Differences")).to_contain_text("Changed the inputs of “__proto__”")
    assert_accessible(page)
    page.get_by_role("button", name="Version 1").click()
    page.get_by_role("button", name="Restore").click()
    expect(page.locator(".note-card")).to_have_count(0)

    site.python(
        "from django.contrib.auth.models import User\n"
        "User.objects.create_user('reader').memberships.create(project_id=1, role=1)"
    )
    viewer = site.sign_in(new_page(color_scheme="dark"), "reader")
    viewer.goto(page.url)
    card(viewer, "10").click()
    viewer.keyboard.press("Delete")
    expect(viewer.get_by_label("Value")).to_be_disabled()
    expect(viewer.get_by_role("button", name="Save")).to_have_count(0)
    assert_accessible(viewer)


def test_no_work_is_lost_to_another_tab_a_dropped_connection_or_a_new_version(site, new_page):
    url = make_workflow(site, {"start": code("return 1")})
    first, second = site.sign_in(new_page()), site.sign_in(new_page())
    for page in first, second:
        page.goto(url)
        card(page, "start").click()
    second.context.set_offline(True)
    rename(second, "mine")
    expect(second.get_by_text("kept in this browser")).to_be_visible()
    rename(first, "theirs")
    assert list(stored_blocks(first)) == ["theirs"]

    context = second.context
    second.close()
    context.set_offline(False)
    second = context.new_page()
    second.goto(url)
    expect(card(second, "mine")).to_be_visible()
    second.get_by_role("button", name="Take theirs, keep mine as a copy").click()
    expect(card(second, "theirs")).to_be_visible()
    assert (list(stored_blocks(second)), list(stored_blocks(second, workflow=2))) == (["theirs"], ["mine"])
    second.close()

    rename(first, "left at once")
    first.get_by_role("link", name="Lab").click()
    first.wait_for_url("**/projects/1/")
    site.detach({"from a file": code("return 2")}, "--project", "Lab")
    first.go_back()
    expect(card(first, "left at once")).to_be_visible()
    first.get_by_role("button", name="Go on with the draft").click()
    first.keyboard.press("Control+s")
    expect(first.locator("#draft-status")).to_have_text("Version 3")


def test_the_mouse_rearranges_and_the_menu_exports_imports_renames_and_deletes(site, new_page, tmp_path):
    blocks = {"a": code("return []", position=[0, 0]), "b": code("return input['a']", "a", position=[400, 0])}
    page = site.sign_in(new_page())
    page.goto(make_workflow(site, blocks))

    def choose(name):
        page.get_by_role("button", name="More").click()
        page.get_by_role("button", name=name).click()

    (x, y), (far, _) = centre(card(page, "a")), centre(card(page, "b"))
    page.keyboard.down("Shift")
    drag(page, (x, y - 100), (far, y + 100))
    page.keyboard.up("Shift")
    drag(page, (x, y), (x, y + 80))
    first, second = (block["position"] for block in stored_blocks(page).values())
    assert first[1] == second[1] > 0
    page.keyboard.press("Control+z")
    page.keyboard.press("Escape")

    page.mouse.click((x + far) / 2, y)
    page.get_by_role("button", name="Insert a block here").click()
    pick(page, "sample")
    page.get_by_text("General settings").click()
    page.get_by_label("Retries").fill("2")
    choose("Workflow settings")
    page.get_by_role("button", name="Add to Parameters").click()
    page.get_by_label("Value of name").fill("5")
    edited = stored_blocks(page)
    assert (edited["b"]["params"]["code"], edited["sample"]["retries"]) == ("return input['sample']", 2)

    with page.expect_download() as download:
        choose("Export the file")
    download.value.save_as(tmp_path / "study.yaml")
    assert "parameters:\n  name: 5\n" in (tmp_path / "study.yaml").read_text()
    page.get_by_label("Close the panel").click()
    page.keyboard.press("1")
    page.wait_for_timeout(400)  # the view glides
    drag(page, centre(card(page, "a").locator(".source")), centre(card(page, "b")))
    assert stored_blocks(page)["b"]["after"] == ["sample", "a"]
    for option in page.get_by_label("Palette").get_by_role("option").all():  # every type's form can be drawn
        option.click()
        expect(page.locator(".panel-body")).to_contain_text(option.inner_text())
    with page.expect_file_chooser() as chooser:
        choose("Import a file")
    chooser.value.set_files(tmp_path / "study.yaml")
    page.get_by_role("alertdialog").get_by_role("button", name="Import").click()
    expect(page.locator(".react-flow__edge")).to_have_count(2)
    assert stored_blocks(page) == edited

    choose("Rename")
    page.get_by_role("dialog").get_by_label("Name", exact=True).fill("Pilot")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Pilot")
    choose("Delete")
    expect(page.get_by_role("dialog")).to_contain_text("0 live answers")
    page.get_by_label("to confirm").fill("Pilot")
    page.keyboard.press("Enter")
    page.wait_for_url("**/projects/1/")
    assert page.request.get(f"{site.url}/workflows/1/").status == 404
