"""The editor, used with mouse and keyboard."""

import csv
import json

from playwright.sync_api import expect


def make_workflow(site, blocks, items=()):
    """In a new project. Gives the editor's address."""
    document = site.write("made.json", {"document": {"name": "Study", "blocks": blocks}, "items": list(items)})
    return site.url + site.python(
        "import json, pathlib\n"
        "from workflows import items, models, validation, versions\n"
        f"given = json.loads(pathlib.Path({str(document)!r}).read_text())\n"
        "project = models.Project.objects.create(name='Lab')\n"
        "if given['items']: items.add_items(project=project, rows=given['items'])\n"
        "spec = validation.parse_spec(given['document'])\n"
        "print(versions.save_workflow(project=project, spec=spec).workflow.get_absolute_url() if spec.blocks\n"
        "      else f'{project.get_absolute_url()}workflows/new/')"
    )


def card(page, label):
    return page.locator(".react-flow__node-block").filter(has=page.get_by_title(label, exact=True))


def centre(locator):
    locator.hover()  # waits until it has stopped moving
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=6)
    page.mouse.up()


def pick(page, text):
    """In the search dialog that is opening."""
    expect(page.get_by_role("dialog").get_by_role("combobox")).to_be_focused()
    page.keyboard.type(text)
    page.keyboard.press("Enter")
    expect(page.locator("#canvas")).to_be_focused()


def find(page, label):
    page.locator("#canvas").press("f")
    pick(page, label)


def rename(page, label):
    page.keyboard.press("F2")
    expect(page.get_by_label("Block label")).to_be_focused()
    page.keyboard.type(label)
    page.keyboard.press("Enter")


def stored_blocks(page, workflow=1):
    """The server's draft by label, once the page has stored its changes."""
    expect(page.locator("#draft-status")).not_to_contain_text("Storing")
    origin = "/".join(page.url.split("/")[:3])
    draft = json.loads(page.request.get(f"{origin}/api/workflows/{workflow}/draft/").text())
    return {block["label"]: block for block in draft["drawing"]["blocks"]}


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def downloaded_rows(page, within):
    within.get_by_role("button", name="Download").first.click()
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
