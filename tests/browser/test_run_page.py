import json
import re

from playwright.sync_api import expect

from crowdhub.accounts.links import sign_in_path
from tests.browser.accessibility import assert_accessible
from tests.installation import wait_until
from tests.lab import code, crowd_task, texts

SLOW = {"timeout": 30_000}


def save(site, blocks, items, **document):
    """Saves a workflow in a new project, and gives its id."""
    return site.python(
        "from workflows.items import add_items\n"
        "from workflows.models import Project\n"
        "from workflows.validation import parse_spec\n"
        "from workflows.versions import save_workflow\n"
        "project = Project.objects.create(name='Lab')\n"
        f"add_items(project=project, rows={items!r})\n"
        f"spec = parse_spec({ {'name': 'Study', 'blocks': blocks, **document}!r})\n"
        "print(save_workflow(project=project, spec=spec).workflow_id)"
    )


def card(page, label, state):
    return page.get_by_role("button", name=re.compile(f"^{label} .*{state}"))


def answer(page, link):
    page.goto(link)
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_role("button", name="Submit")).to_be_visible()
    for choice in page.get_by_label("yes").all():
        choice.check()
    page.get_by_role("button", name="Submit").click()
    expect(page.get_by_role("button", name="Submit")).to_be_hidden()


def watch_loads(page):
    loads = []
    page.on("load", loads.append)
    return loads


def test_a_live_run_finishes_on_the_page_as_somebody_answers(site, new_page):
    blocks = {"ask": crowd_task(votes=1), "labels": {"type": "aggregate", "after": ["ask"]}}
    workflow = save(site, blocks, texts(2))
    page = site.sign_in(new_page())
    listing = page.context.new_page()
    listing.goto(f"{site.url}/runs/")
    expect(listing.get_by_text("No runs yet")).to_be_visible()

    page.goto(f"{site.url}/workflows/{workflow}/")
    page.get_by_role("button", name="Run", exact=True).click()
    dialog = page.locator("#start-run")
    dialog.get_by_label("Replay").check()
    recording = {"name": "answers.csv", "mimeType": "text/csv", "buffer": b"item,worker\n1,a\n"}
    dialog.get_by_label("Recording").set_input_files(recording)
    dialog.get_by_role("button", name="Start rehearsal").click()
    expect(dialog.get_by_role("alert")).to_contain_text("ask: The recorded answers have no column “label”")
    assert_accessible(page)
    dialog.get_by_label("Live").check()
    dialog.get_by_role("button", name="Start live run").dblclick()
    expect(card(page, "ask", "Waiting")).to_be_visible(**SLOW)
    assert site.sql("SELECT source FROM runs_run") == [("live",)]
    expect(listing.get_by_role("row", name="Study")).to_contain_text("Waiting")
    assert_accessible(page)

    loads, requests = watch_loads(page), []
    page.on("request", lambda request: requests.append(request.url))
    answer(new_page(), page.get_by_label("Participants' link").input_value())
    expect(card(page, "labels", "Finished")).to_be_visible(**SLOW)
    expect(page.get_by_role("heading", name="Results")).to_be_visible()
    assert not loads and not [url for url in requests if "/static/" not in url]

    expect(listing.get_by_role("row", name="Study")).to_contain_text("Finished")
    assert_accessible(listing)
    listing.get_by_label("State").select_option("failed")
    expect(listing.get_by_text("No run matches")).to_be_visible()


def test_the_page_catches_up_after_a_kill_and_a_silent_loss_and_stops_when_signed_out(site, new_page):
    items = site.write("items.json", texts(2))
    run = site.detach({"ask": crowd_task(votes=2), "count": code('return len(input["ask"])', "ask")}, "--items", items)
    page = site.sign_in(new_page())
    page.clock.install()
    sockets = []
    page.on("websocket", lambda socket: sockets.append(socket))
    page.goto(f"{site.url}/runs/{run}/")
    link = page.get_by_label("Participants' link").input_value()
    loads, status = watch_loads(page), page.locator("#run-status")

    site.kill()
    expect(status).to_contain_text("Reconnecting")
    # With its timers stopped the page cannot reconnect, so the answer comes while it is away.
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 1)
    site.serve()
    answer(new_page(), link)
    expect(card(page, "ask", "Waiting")).to_contain_text("0 / 4")
    page.clock.resume()
    expect(card(page, "ask", "Waiting")).to_contain_text("2 / 4", **SLOW)
    expect(status).to_have_text("Waiting")

    with page.expect_websocket():
        page.clock.fast_forward(40_000)  # as if two heartbeats had not come

    page.get_by_role("button", name="Cancel run").click()
    page.get_by_role("alertdialog").get_by_role("button", name="Cancel run").click()
    page.get_by_role("button", name="Retry", exact=True).click()
    expect(card(page, "ask", "Waiting")).to_be_visible(**SLOW)
    answer(new_page(), link)
    expect(card(page, "count", "Finished")).to_be_visible(**SLOW)
    assert not loads

    site.sql("DELETE FROM django_session")
    page.clock.fast_forward(40_000)
    expect(status).to_contain_text("No longer live")
    opened = len(sockets)
    page.clock.run_for(60_000)
    page.wait_for_timeout(200)
    assert len(sockets) == opened


def test_a_researcher_reads_an_error_sorts_downloads_reruns_and_compares(site, new_page):
    forged = {
        "usermeta": {"embedOptions": {"actions": True, "config": f"{site.url}/healthz?config"}},
        "layer": [
            {"data": {"url": f"{site.url}/healthz?data"}, "mark": "point"},
            {
                "data": {"values": [{"to": f"{site.url}/healthz?mark"}]},
                "layer": [
                    {"mark": {"type": "image", "width": 9, "height": 9}, "encoding": {"url": {"field": "to"}}},
                    {"mark": {"type": "text", "text": "Go", "cursor": f"url({site.url}/healthz?cursor), auto"}},
                ],
                "encoding": {"href": {"field": "to"}},
            },
        ],
    }
    blocks = {
        "__proto__": code('return [{"n": row["id"] * 7 % 300, "constructor": "<b>"} for row in input["default"]]'),
        "broken": code('print("about to divide")\nreturn 1 / 0', "__proto__"),
        "plot": {"type": "chart", "after": ["__proto__"], "params": {"kind": "histogram", "x": "n"}},
        "forged": code(f"return {{'chart': {forged!r}}}"),
    }
    run = site.detach(blocks, "--items", site.write("items.json", texts(300)), "--simulate")
    page = site.sign_in(new_page(expected_breach="/healthz?cursor", color_scheme="dark"))
    page.goto(f"{site.url}/runs/{run}/")
    panel = page.get_by_role("complementary")
    expect(page.get_by_text("Rehearsal: simulated, seed 0")).to_be_visible()
    expect(page.locator("#run-status")).to_have_text("Failed", **SLOW)

    card(page, "broken", "Failed").press("Enter")
    expect(panel.locator(".callout")).to_contain_text("Line 2 return 1 / 0")
    expect(panel.locator("mark")).to_have_text("return 1 / 0")
    assert_accessible(page)
    page.get_by_role("button", name="Retry", exact=True).click()
    panel.get_by_role("tab", name="Log").click()
    expect(panel.get_by_text("about to divide")).to_have_count(2, **SLOW)
    page.reload()
    expect(panel.get_by_role("heading", name="Attempt 2")).to_be_visible()
    panel.press("Escape")

    fetched = []
    page.context.on("requestfinished", lambda request: fetched.append(request.url))
    card(page, "plot", "Finished").click()
    expect(page.frame_locator("iframe").locator(".mark-rect path").first).to_be_visible(**SLOW)
    page.goto(f"{site.url}/runs/{run}/?block=forged")
    page.frame_locator("iframe").get_by_text("Go", exact=True).click(**SLOW)
    page.wait_for_timeout(300)
    assert not [url for url in fetched if "healthz" in url] and len(page.context.pages) == 1

    page.get_by_role("tab", name="Timeline").click()
    page.get_by_role("gridcell", name="__proto__").click()
    for first in ("0", "299"):
        panel.get_by_role("button", name="n", exact=True).click()
        expect(panel.get_by_role("gridcell").first).to_have_text(first)
    assert_accessible(page)
    for name, suffix in (("Excel", "xlsx"), ("JSON", "json")):
        panel.get_by_role("button", name="Download").click()
        with page.expect_download() as download:
            panel.get_by_role("link", name=name).click()
        assert download.value.suggested_filename == f"run-{run}-simulated-__proto__.{suffix}"
    assert json.loads(download.value.path().read_text())[0] == {"n": 7, "constructor": "<b>"}

    panel.get_by_role("button", name="Rerun from here").dblclick()
    expect(page).to_have_url(re.compile(f"/runs/{run + 1}/$"))
    expect(card(page, "forged", "Finished")).to_contain_text("cached")
    assert wait_until(lambda: site.sql("SELECT state FROM runs_run") == [("failed",)] * 2)
    page.get_by_role("link", name="Compare").click()
    expect(page.get_by_role("row", name="__proto__")).to_contain_text(re.compile(r"Same\s*Same"))
    page.get_by_role("link", name="__proto__").click()
    for each in (run, run + 1):
        expect(page.get_by_role("grid", name=f"in run {each}").get_by_role("gridcell").first).to_have_text("7")
    assert_accessible(page)


def test_a_large_graph_is_drawn_in_part_and_any_block_can_be_found(live_server, lab, admin_user, new_page):
    run = lab.start({"root": code("return 1")} | {f"b{number}": code("return 1", "root") for number in range(400)})
    page = new_page()
    page.goto(live_server.url + sign_in_path(admin_user, next=f"/runs/{run.pk}/?view=timeline"))
    page.get_by_role("searchbox").fill("b399")
    page.get_by_role("gridcell", name="b399").click()
    page.get_by_role("tab", name="Graph").click()
    expect(card(page, "b399", "Not started")).to_be_in_viewport(ratio=1)
    expect(page.get_by_label("root to b399")).to_be_attached()
    assert page.locator(".run-card").count() < 50
