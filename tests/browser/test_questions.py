"""Every kind of question, answered in a live run, and the designer in which it is made."""

import base64

import pytest
from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.editing import card, drag, make_workflow, stored_blocks
from tests.installation import wait_until
from tests.lab import crowd_task, texts
from tests.media_files import image, sound, zipped
from tests.runs.crowd.designs import ITEM, QUESTIONS, SHOWS, span

PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}
RECORD_A_CLIP = """async () => {
  const canvas = document.createElement("canvas"), pen = canvas.getContext("2d");
  const recorder = new MediaRecorder(canvas.captureStream(), {mimeType: "video/webm;codecs=vp8"}), parts = [];
  const painting = setInterval(() => pen.fillRect(parts.length, 0, 9, 9), 20);
  recorder.ondataavailable = ({data}) => parts.push(data) && new Blob(parts).size > 400 && recorder.stop();
  await new Promise((done) => ((recorder.onstop = done), recorder.start(100)));
  clearInterval(painting);
  return btoa(String.fromCharCode(...new Uint8Array(await new Blob(parts).arrayBuffer())));
}"""


def publish(site, blocks, items, files=None):
    """Gives the run and its link."""
    if files:
        (path := site.folder / "media.zip").write_bytes(zipped(files))
        site.python(
            "from pathlib import Path\nfrom workflows import media, models\n"
            "project = models.Project.objects.create(name='Study')\n"
            f"assert not media.add_media(project=project, files=[('media.zip', Path({str(path)!r}))]).skipped"
        )
    run = site.detach(blocks, "--items", site.write("items.json", items))
    [(token,)] = wait_until(lambda: site.sql("SELECT token FROM crowd_study"))
    return run, f"{site.url}/tasks/{token}/"


def begin(page, link):
    def is_open():
        page.goto(link)
        return page.get_by_role("button", name="Start").count()

    wait_until(is_open)
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#answers")).to_be_visible()
    return page


def question(page, name):
    return page.get_by_role("group", name=name).and_(page.locator(".question"))


def word(page, text):
    return page.locator(".passage").get_by_text(text, exact=True)


def point(locator, x=0.5, y=0.5):
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    return box["x"] + box["width"] * x, box["y"] + box["height"] * y


def swipe(page, start, end):
    screen = page.context.new_cdp_session(page)
    for kind, points in (("touchStart", [start]), ("touchMove", [end]), ("touchEnd", [])):
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y} for x, y in points]})


def box(x, y, width, height, label, within=0):
    sides = {"x": x, "y": y, "width": width, "height": height}
    return {side: pytest.approx(value, abs=within) for side, value in sides.items()} | {"label": label}


def answer_by_hand(page, *, touch):
    press = (lambda target: target.tap()) if touch else (lambda target: target.click())
    pull = swipe if touch else drag
    expect(question(page, "Why not?")).to_be_hidden()
    press(page.get_by_label("no", exact=True))
    page.get_by_role("textbox", name="Why not?").fill("=It bites 🐈")
    press(page.get_by_label("small, round"))
    press(page.get_by_label("=fast"))
    press(page.get_by_label("5 Very"))
    page.get_by_role("textbox", name="Praise").fill("Given, then hidden")
    press(page.get_by_label("1 Not at all"))
    page.get_by_role("spinbutton", name="Weight").fill("4.3")
    press(page.get_by_role("slider", name="How sure?"))  # in the middle, where an untouched one rests
    for food in ("milk", "fish", "milk", "grass", "milk"):
        press(page.get_by_role("button", name=food))
    press(page.locator(".side", has_text="The new caption").locator("label"))
    for label, first, last in (("person", "Zoë", "👩‍👩‍👧"), ("place", "في", "東京"), ("person", "𝒳", "𝒳")):
        press(page.get_by_role("radio", name=label))
        if touch:
            press(word(page, first))
            press(word(page, last))
        else:
            drag(page, point(word(page, first)), point(word(page, last)))
    press(page.get_by_role("radio", name="dog"))
    picture = page.locator(".picture")
    pull(page, point(picture, 0.5, 0.75), point(picture, 0.25, 0.25))
    down = picture.bounding_box()["height"] / 4
    x, y = point(page.locator(".box .tag"))
    pull(page, (x, y), (x, y + down))
    pull(page, point(page.locator(".box .corner")), point(picture, 0.75, 0.75))
    expect(page.locator(".box")).to_have_count(1)


def answer_by_keys(page):
    keys = page.keyboard
    keys.press(page.locator(".option", has_text="yes").get_attribute("data-key"))
    keys.type("1")
    keys.press("Enter")
    keys.type("4Soft\nand warm")
    keys.press("Tab")
    keys.type("0\n7\n\n")
    for food in ("grass", "milk", "fish"):
        keys.press(page.get_by_role("button", name=food).get_attribute("data-key"))
    keys.type("32")
    for key in ("End", "ArrowLeft", "Shift+ArrowRight", "Space", "Enter"):
        keys.press(key)
    page.get_by_role("button", name="Add a box").press("Enter")
    for key in ("ArrowLeft", "Shift+ArrowDown", "Shift+ArrowDown", "Enter"):
        keys.press(key)


def test_every_type_is_answered_by_mouse_touch_and_keys_and_exported_exactly(site, new_page):
    researcher = site.sign_in(new_page())
    clip = base64.b64decode(researcher.evaluate(RECORD_A_CLIP))
    files = {"cats/tabby.png": image(), "miaow.wav": sound(), "pounce.webm": clip}
    run, link = publish(site, {"ask": {"type": "do", "params": {"task": SHOWS + QUESTIONS}}}, [ITEM], files)

    for touch in (False, True):
        page = begin(new_page(**PHONE) if touch else new_page(color_scheme="dark"), link)
        page.get_by_role("button", name="Submit").evaluate("(button) => (button.form.noValidate = true)")
        page.get_by_role("button", name="Submit").click()
        expect(question(page, "Foods")).to_contain_text("This question needs an answer.")
        page.wait_for_function(
            "() => [...document.querySelectorAll('audio, video')].filter((m) => m.readyState).length == 2"
        )
        answer_by_hand(page, touch=touch)
        page.reload()
        expect(page.locator(".marks li")).to_have_count(4)
        assert "tabby" not in page.content()
        assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
        assert_accessible(page)
        page.get_by_role("button", name="Submit").click()
        expect(page.get_by_role("heading", name="Thank you")).to_be_focused()
    page = begin(new_page(), link)
    answer_by_keys(page)
    expect(page.get_by_role("heading", name="Thank you")).to_be_visible()

    site.report("status", run, "--wait")
    rows = researcher.request.get(f"{site.url}/api/runs/{run}/download/?label=ask&format=json").json()
    answers = sorted(([row[q["name"]] for q in QUESTIONS] for row in rows), key=lambda answer: answer[0])
    names = [span("Zoë 👩‍👩‍👧", "person"), span("في 東京", "place"), span("𝒳", "person")]
    by_hand = [
        "no",
        "=It bites 🐈",
        ["=fast", "small, round"],
        1,
        None,
        4.3,
        50,
        None,
        ["fish", "grass", "milk"],
        "new",
    ]
    by_hand += [names, [box(0.25, 0.5, 0.5, 0.25, "dog", within=0.005)]]
    by_keys = ["yes", None, ["furry"], 4, "Soft\nand warm", 0, 7, None, ["grass", "milk", "fish"], "tie"]
    by_keys += [[span("today.", "place")], [box(0.39, 0.4, 0.2, 0.22, "cat")]]
    assert answers == [by_hand, by_hand, by_keys]


def test_a_lost_reply_a_double_click_and_no_script_each_count_once(site, new_page):
    task = [
        {"show": "text", "column": "text"},
        *(q | {"required": False} for q in QUESTIONS[:7] if q["name"] != "traits"),
    ]
    blocks = {"ask": {"type": "do", "params": {"task": task, "votes_per_item": 1, "items_per_page": 1}}}
    run, link = publish(site, blocks, texts(3))
    page = begin(new_page(), link)
    page.get_by_label("yes", exact=True).check()
    page.route(link, lambda route: (route.fetch(), route.abort()))  # it arrives, and the reply does not
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("trying again")
    page.unroute_all(behavior="wait")
    page.route(link, lambda route: route.fulfill(status=502), times=1)
    expect(page.get_by_text("Items saved: 1")).to_be_visible(timeout=15_000)
    expect(page.locator(".question :checked")).to_have_count(0)
    assert page.evaluate("localStorage.length") == 0

    page.get_by_label("2", exact=True).check()
    page.get_by_role("button", name="Submit").click()
    expect(page.get_by_text("Items saved: 2")).to_be_visible()
    page.mouse.move(*point(page.get_by_role("button", name="Submit")))
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)

    plain = new_page(java_script_enabled=False, storage_state=page.context.storage_state())
    plain.goto(link)
    plain.get_by_label("no", exact=True).check()
    plain.get_by_label("5 Very").check()
    plain.get_by_role("textbox", name="Why not?").fill("Wild")
    plain.get_by_role("spinbutton", name="Weight").fill("2.5")
    plain.get_by_role("spinbutton", name="How sure?").fill("30")
    plain.get_by_role("button", name="Submit").click()
    rows = site.report("status", run, "--wait")["outputs"]["ask"]
    assert {tuple(row[name] for name in ("pet", "why", "cute", "weight", "sure")) for row in rows} == {
        ("yes", None, None, None, None),
        (None, None, 2, None, None),
        ("no", "Wild", 5, 2.5, 30),
    }


def test_the_designer_previews_each_change_on_real_items(site, new_page):
    page = site.sign_in(new_page())
    page.goto(make_workflow(site, {"ask": crowd_task()}, texts(3)))
    card(page, "ask").click()
    page.get_by_role("link", name="Design with a live preview").click()
    designer, frame = page.get_by_role("dialog"), page.frame_locator("dialog iframe")
    expect(frame.get_by_text("Animal 1")).to_be_visible()
    designer.get_by_label("Next item").click()
    expect(frame.get_by_text("Animal 2")).to_be_visible()

    designer.get_by_role("button", name="Ask something").click()
    designer.get_by_role("button", name="Ask for highlights").last.click()
    expect(designer).to_contain_text("Part 3 is left out")
    part = designer.get_by_role("group", name="3. Ask for highlights")
    part.get_by_label("Column", exact=True).fill("text")
    part.get_by_text("More settings").click()
    part.get_by_role("group", name="Only when").get_by_label("Question").fill("label")
    designer.get_by_role("button", name="2. Ask a choice Is it a cat?").click()
    choice = designer.get_by_role("group", name="2. Ask a choice")
    choice.get_by_label("Name", exact=True).fill("cat")
    choice.get_by_label("Question", exact=True).fill("A cat, then?")
    expect(frame.get_by_text("A cat, then?")).to_be_visible()
    expect(frame.locator(".passage")).to_be_hidden()
    designer.get_by_role("button", name="Phone").click()
    frame.get_by_label("yes").check()
    frame.locator(".passage").get_by_text("Animal").click()
    frame.get_by_role("button", name="Submit").click()
    expect(designer.get_by_label("What would be stored")).to_contain_text('[{"start":0,"end":6,"text":"Animal"}]')
    assert frame.locator("html").evaluate("(html) => html.offsetWidth") <= 375
    assert_accessible(page)

    designer.get_by_label("Move 1. Show text down").click()
    designer.get_by_role("button", name="Close").click()
    choice, text, highlight = stored_blocks(page)["ask"]["params"]["task"]
    assert (choice["name"], text["show"], highlight["when"]) == ("cat", "text", {"question": "cat"})
    assert site.sql("SELECT COUNT(*) FROM crowd_answer") == [(0,)]
