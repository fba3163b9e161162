import re
from pathlib import Path

import pytest
from playwright.sync_api import TimeoutError, expect

import crowdhub
from tests.browser import editing
from tests.browser.accessibility import assert_accessible
from tests.browser.test_run_page import SLOW, card, save, watch_loads
from tests.lab import code, texts

EXAMPLE = Path(crowdhub.__file__).with_name("examples") / "products"


def test_patriots_example_is_seen_on_the_map_without_a_reload(site, new_page):
    def register(*paths):
        site.report("register", *paths, "--project", "products", "--date", "2027-03-01", "--detach")

    def party(name):
        return page.get_by_role("group", name=name, exact=True)

    site.sql("INSERT INTO runs_queue VALUES ('default', 0)")
    register(EXAMPLE)
    page = site.sign_in(new_page())
    page.goto(f"{site.url}/projects/1/products/")
    loads, other = watch_loads(page), page.context.new_page()
    all_data = page.locator(".product-pill", has_text="all data")
    expect(all_data).to_contain_text("0 of 2 done", **SLOW)
    expect(party("report.processAll")).to_contain_text("Waiting")

    third = str(EXAMPLE / "later" / "source3.yaml")
    site.python(
        "import pathlib\nfrom workflows import files, models, versions\n"
        f"spec = files.read_workflow(pathlib.Path({third!r})).spec\n"
        "versions.save_workflow(project=models.Project.objects.get(), spec=spec)"
    )
    expect(all_data).to_contain_text("0 of 3 done")
    expect(party("source3.import3")).to_contain_text("No run for this date")
    register(third)

    with other.expect_request("**/ready-steps/*"):
        other.goto(f"{site.url}/runs/4/")
    expect(other.get_by_role("region", name="attention")).to_contain_text("The queue “default” is paused")
    with pytest.raises(TimeoutError), other.expect_request("**/api/**", timeout=2500):
        pass  # the page does not poll
    other.get_by_role("link", name="See the workers").click()
    expect(other.get_by_role("row", name="import1")).to_contain_text("is paused")
    assert_accessible(other)
    other.get_by_role("button", name="Set limit of default").click()
    other.get_by_label("Steps at once").fill("")
    other.get_by_role("button", name="Save").click()
    expect(all_data).to_contain_text("2 of 3 done", **SLOW)
    expect(party("source1.process1")).to_contain_text("Finished")

    other.goto(f"{site.url}/runs/4/")
    other.get_by_role("button", name="Review check").click()
    other.get_by_label("Comment").fill("The file is late")
    assert_accessible(other)
    other.get_by_role("button", name="Stop", exact=True).click()
    expect(card(other, "check", "Failed")).to_be_visible()
    other.get_by_role("button", name="Retry block").click()
    expect(other.get_by_role("heading", name="delivered its data for 2027-03-01")).to_be_visible()
    # A fault that a retry mends: the engine is told that the import lost its process, until it gives up.
    site.python(
        "from runs import services\nfrom runs.engine import store\nfrom runs.models import Run\n"
        "from django.db import transaction\n"
        "with transaction.atomic():\n"
        "    services.skip_block(Run.objects.get(pk=4), 'check')\n"
        "    with store.changing(4) as (machine, steps):\n"
        "        for _ in range(3):\n"
        "            machine.claim(1, '0:0')\n"
        "            machine.lose(1, blamed=True)"
    )
    expect(party("source3.import3")).to_contain_text("Failed")
    expect(page.get_by_text("all data is held up")).to_contain_text("source3.import3 has failed in run 4")
    expect(party("report.processAll")).to_contain_text("Waiting")
    assert_accessible(page)
    other.goto(f"{site.url}/runs/1/")
    expect(other.locator(".product-pill.outside")).to_have_count(3)
    expect(other.get_by_role("region", name="attention").get_by_role("link", name="run 4")).to_be_visible()
    page.get_by_role("button", name="List").click()
    assert_accessible(page)
    page.get_by_role("button", name="Map").click()

    party("source3.import3").get_by_role("button", name="Retry").click()
    expect(all_data).to_contain_text("Available", **SLOW)
    expect(party("report.processAll")).to_contain_text("Finished", **SLOW)
    assert not loads
    assert len(site.report("status", 1)["outputs"]["processAll"]) == 3
    assert site.sql("SELECT MAX(number) FROM workflows_version") == [(1,)]

    party("source1.import1").get_by_role("link").click()
    page.get_by_role("button", name="Rerun from here").click()
    expect(page.get_by_role("dialog")).to_contain_text("report (run 1), from “processAll”")
    page.get_by_role("button", name="With dependants: 2 runs").click()
    page.wait_for_url("**/runs/5/")
    assert site.sql("SELECT rerun_of_id FROM runs_run WHERE id > 4 ORDER BY id") == [(2,), (1,)]


def test_a_run_is_started_with_parameters_watched_and_mended_on_its_page(site, new_page):
    talk = "import time\nfor n in range(100):\n    print('tick', n)\n    time.sleep(0.2)"
    blocks = {
        "talk": code(talk),
        "flaky": code("return 1 / 0", retries=2, retry_delay=0.2),
        "end": code("return 1", "talk"),
    }
    workflow = save(site, blocks, texts(1), parameters={"size": 1, "tag": "a", "sites": ["x"], "strict": False})
    page = site.sign_in(new_page())
    page.goto(f"{site.url}/workflows/{workflow}/")
    page.get_by_role("button", name="Run", exact=True).click()
    dialog = page.locator("#start-run")
    for label, text in {"Date": "2027-03-01", "size": "12345678901234567", "tag": "007", "sites": "p, q"}.items():
        dialog.get_by_label(label, exact=True).fill(text)
    dialog.get_by_role("button", name="Start rehearsal").click()

    card(page, "talk", "Running").click(**SLOW)
    page.get_by_role("tab", name="Log").click()
    ticks = expect(page.locator(".log.live"))
    ticks.to_contain_text("tick")
    ticks.to_contain_text(f"tick {page.locator('.log.live').inner_text().count('tick') + 1}")
    page.get_by_role("button", name="Suspend", exact=True).click()
    expect(card(page, "end", "Suspended")).to_be_visible()
    page.get_by_role("button", name="Resume", exact=True).click()
    page.get_by_role("button", name="Skip block").click()
    page.get_by_role("alertdialog").get_by_role("button", name="Skip block").click()
    expect(card(page, "end", "Finished")).to_be_visible(**SLOW)
    page.get_by_role("button", name="Close the panel").click()
    page.get_by_role("tab", name="Timeline").click()
    expect(page.get_by_role("img", name=re.compile("Attempt 1 failed.*Attempt 2 failed.*Attempt 3"))).to_be_visible()

    page.get_by_role("button", name="Run again").click()
    dialog.get_by_role("button", name="Start rehearsal").click()
    page.wait_for_url("**/runs/2/")
    again = page.request.get(f"{site.url}/api/runs/2/").json()
    assert again["date"] == "2027-03-01"
    assert again["parameters"] == {"size": 12345678901234567, "tag": "007", "sites": ["p", "q"], "strict": False}


def test_the_editor_draws_products_and_levels_and_fills_in_what_orchestrates(site, new_page):
    site.report("register", EXAMPLE, "--date", "2027-03-01", "--detach")
    page = site.sign_in(new_page())
    page.goto(f"{site.url}/workflows/2/")
    panel = page.get_by_role("complementary", name="Settings")

    def add_to(name, field, text):
        panel.get_by_role("button", name=f"Add to {name}").click()
        panel.get_by_label(field, exact=True).fill(text)

    def add_entry(name, key, text):
        add_to(name, f"Name 1 in {name}", key)
        page.keyboard.press("Tab")
        panel.get_by_label(f"Value of {key}").fill(text)

    def add_block(title):
        page.locator("#canvas").press("a")
        editing.pick(page, title)

    page.get_by_role("button", name="More").click()
    page.get_by_role("button", name="Workflow settings").click()
    add_entry("Parameters", "sites", '["a", "b"]')
    editing.find(page, "process1")
    add_entry("Values", "site", "{{ each }}")
    panel.get_by_text("General settings").click()
    panel.get_by_label("Kind of For each").select_option("A list")
    add_to("For each", "For each 1", "7")
    assert editing.stored_blocks(page, 2)["process1"]["for_each"] == [7]
    panel.get_by_label("Kind of For each").select_option("Text")
    panel.get_by_label("For each", exact=True).fill("{{ params.sites }}")
    panel.get_by_label("Start after").fill("09:30")
    add_to("Produces", "Produce 1", "peak")
    add_to("Requires", "Require 2", "data")
    expect(page.locator(".product-pill", has_text="Nobody produces it")).to_have_count(1)
    expect(panel.locator("datalist").last.locator("option[value=data2]")).to_have_count(1)
    panel.get_by_label("Require 2", exact=True).fill("data2")
    expect(page.locator(".product-pill.outside")).to_contain_text("source2.import2")
    add_block("Delay")
    panel.get_by_label("Until").fill("9:00")
    panel.get_by_role("button", name="Add to Days").click()
    add_block("Approval")
    panel.get_by_label("Question").fill("Go on?")
    add_block("Sub-workflow")
    panel.get_by_label("Workflow", exact=True).fill("report")
    add_to("Until", "Column", "visits")
    panel.get_by_label("Value", exact=True).fill("3")
    panel.get_by_label("Max rounds").fill("4")
    page.get_by_role("button", name="Close the panel").click()
    page.get_by_role("button", name="Tidy the layout").click()
    page.get_by_role("button", name="Show levels").click()
    expect(page.locator(".levels-note")).to_contain_text("5 levels")
    expect(editing.card(page, "process1")).to_contain_text("Level 1 · critical")
    assert_accessible(page)

    page.get_by_role("button", name="Save").click()
    expect(page.locator("#draft-status")).to_have_text("Version 2")
    saved = page.request.get(f"{site.url}/api/workflows/2/document/?version=2").json()
    _, process, delay, approval, inner = saved["blocks"].values()
    assert saved["parameters"] == {"sites": ["a", "b"]}
    assert [process[key] for key in ("for_each", "start_after", "produces", "requires")] == [
        *("{{ params.sites }}", "09:30"),
        *(["peak"], ["data1", "data2"]),
    ]
    assert process["params"]["values"] == {"site": "{{ each }}"}
    assert (delay["params"], approval["params"]) == ({"until": "9:00", "days": ["mon"]}, {"question": "Go on?"})
    assert (inner["params"]["max_rounds"], inner["params"]["until"][0]["value"]) == (4, "3")
