"""From a state's commit to the changed page in Chromium, and to 100 plain sockets: `python -m tests.benchmarks.live`.

An event's `at` is taken just before its commit, so every figure includes the commit itself.
"""

import asyncio
import json
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright
from websockets.asyncio.client import connect

from tests.browser.conftest import CHROMIUM_NAMES, FLAGS
from tests.installation import Installation, wait_until

CLIENTS = 100
QUESTION = {"ask": "choice", "name": "label", "question": "Is it?", "options": ["yes", "no"]}
ASK = {"type": "do", "params": {"task": [{"show": "text", "column": "text"}, QUESTION], "votes_per_item": 1}}

# Notes when each `done / total` first stands in the card, when the run ends, and what blocks the main thread.
WATCH = """() => {
    window.seen = {};
    window.blocked = [0];
    const card = document.querySelector('.run-card:has([title="ask"]) .block-foot .muted');
    const status = document.querySelector("#run-status");
    const note = () => {
        seen[parseInt(card.textContent.replaceAll(",", ""))] ??= Date.now();
        seen[status.textContent] ??= Date.now();
    };
    for (const part of [card, status]) {
        new MutationObserver(note).observe(part, {subtree: true, characterData: true, childList: true});
    }
    const noteTasks = (tasks) => blocked.push(...tasks.getEntries().map((task) => task.duration));
    new PerformanceObserver(noteTasks).observe({type: "longtask"});
}"""


def report_progress(site, run, count, pause):
    site.python(
        "import time\nfrom runs.reports import snapshot\nfrom runs.services import report_progress\n"
        f"progress = snapshot({run})['blocks']['ask']['progress'] | {{'total': {count}}}\n"
        f"for done in range(1, {count + 1}):\n"
        f"    report_progress(run_id={run}, label='ask', progress=progress | {{'done': done}})\n"
        f"    time.sleep({pause})"
    )


def show(name, delays, more=""):
    cuts = statistics.quantiles(delays, n=100)
    print(f"{name:48} p50 {cuts[49]:6.1f} ms   p99 {cuts[98]:6.1f} ms   n={len(delays):,} {more}", flush=True)


def waiting_run(site, followers):
    follower = {"type": "lambda", "after": ["ask"], "params": {"code": "return 1"}}
    blocks = {"ask": ASK} | {f"b{number}": follower for number in range(followers)}
    run = site.detach(blocks, "--items", site.write("items.json", [{"text": "A"}]), name=str(time.time()))
    wait_until(lambda: site.sql("SELECT 1 FROM runs_run WHERE id = ? AND state = 'waiting'", run))
    return run


def to_the_page(site, page, followers, count, pause):
    run = waiting_run(site, followers)
    began = time.perf_counter()
    page.goto(f"{site.url}/runs/{run}/")
    page.get_by_role("button", name="ask Crowd task Waiting").wait_for()
    opened = time.perf_counter() - began
    page.wait_for_timeout(1000)
    page.evaluate(WATCH)
    report_progress(site, run, count, pause)
    page.wait_for_function(f"() => seen[{count}]")
    seen, blocked = page.evaluate("[seen, blocked]")
    events = [json.loads(data) for (data,) in site.sql("SELECT data FROM runs_event WHERE run_id = ? ORDER BY id", run)]
    # An event that a later one overtook counts as shown when that later one is.
    delays, shown_at = [], None
    for done, event in reversed(list(enumerate(events[-count:], 1))):
        shown_at = seen.get(str(done), shown_at)
        delays.append(shown_at - event["at"] * 1000)
    rate = count / (events[-1]["at"] - events[-count]["at"])
    more = f"  opens in {opened:.2f} s, longest task {max(blocked):.0f} ms"
    show(f"page, {followers + 1:,} blocks, {rate:.0f} events a second", delays, more)


def to_the_end(site, page):
    """Answers the open run's task, which lets all its other blocks run while the page watches."""
    page.evaluate("blocked = [0]")
    participant = page.context.browser.new_page()
    participant.goto(page.get_by_label("Participants' link").input_value())
    participant.get_by_role("button", name="Start").click()
    participant.get_by_label("yes").check()
    participant.get_by_role("button", name="Submit").click()
    page.wait_for_function("() => seen.Finished", timeout=120_000, polling=500)
    [(last,)] = site.sql("SELECT data FROM runs_event ORDER BY id DESC LIMIT 1")
    shown_at, blocked = page.evaluate("[seen.Finished, blocked]")
    delay = shown_at - json.loads(last)["at"] * 1000
    print(f"page, all those blocks running: the end shows after {delay:.0f} ms, longest task {max(blocked):.0f} ms")


async def to_sockets(site, cookie, count=200):
    run = await asyncio.to_thread(waiting_run, site, 1)
    url, delays = f"{site.url.replace('http', 'ws')}/ws/runs/{run}/", []
    options = {"origin": site.url, "additional_headers": {"Cookie": cookie}, "proxy": None}

    async def listen(socket):
        async for message in socket:
            for event in json.loads(message):
                if "at" in event:
                    delays.append((time.time() - event["at"]) * 1000)
                    if event["blocks"]["ask"]["progress"]["done"] == count:
                        return await socket.close()
        return None

    sockets = [await connect(url, **options) for _ in range(CLIENTS)]
    await asyncio.gather(asyncio.to_thread(report_progress, site, run, count, 0.05), *map(listen, sockets))
    show(f"{CLIENTS} sockets, 20 events a second", delays)


def main():
    with tempfile.TemporaryDirectory() as folder:
        site = Installation(Path(folder))
        try:
            site.serve()
            with sync_playwright() as playwright:
                executable = next(filter(None, map(shutil.which, CHROMIUM_NAMES)))
                page = site.sign_in(playwright.chromium.launch(executable_path=executable, args=FLAGS).new_page())
                to_the_page(site, page, followers=5, count=200, pause=0.05)
                to_the_page(site, page, followers=5, count=1500, pause=0.002)
                to_the_page(site, page, followers=9999, count=1500, pause=0.002)
                to_the_end(site, page)
                cookie = "; ".join(f"{each['name']}={each['value']}" for each in page.context.cookies())
            asyncio.run(to_sockets(site, cookie))
        finally:
            site.close()


if __name__ == "__main__":
    main()
