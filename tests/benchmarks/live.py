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
from tests.lab import code, crowd_task, texts

CLIENTS = 100

# Notes when each `done / total` first stands in the card, and each time the main thread is blocked.
WATCH = """() => {
    window.seen = {};
    window.blocked = [0];
    const card = document.querySelector('.run-card:has([title="ask"])');
    const note = () => (seen[parseInt(card.querySelector(".block-foot .muted").textContent.replaceAll(",", ""))] ??= Date.now());
    new MutationObserver(note).observe(card, {subtree: true, characterData: true, childList: true});
    new PerformanceObserver((tasks) => blocked.push(...tasks.getEntries().map((task) => task.duration))).observe({type: "longtask"});
}"""


def report_progress(site, run, count, pause):
    site.python(
        "import time\nfrom runs.services import report_progress\n"
        f"for done in range(1, {count + 1}):\n"
        f"    report_progress(run_id={run}, label='ask', progress={{'done': done, 'total': {count}}})\n"
        f"    time.sleep({pause})"
    )


def show(name, delays, more=""):
    cuts = statistics.quantiles(delays, n=100)
    print(f"{name:48} p50 {cuts[49]:6.1f} ms   p99 {cuts[98]:6.1f} ms   n={len(delays):,} {more}", flush=True)


def waiting_run(site, followers):
    blocks = {"ask": crowd_task()} | {f"b{number}": code("return 1", "ask") for number in range(followers)}
    run = site.detach(blocks, "--items", site.write("items.json", texts(2)), name=f"Fan of {followers}")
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
    page.wait_for_function(f"seen[{count}]")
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
                cookie = "; ".join(f"{each['name']}={each['value']}" for each in page.context.cookies())
            asyncio.run(to_sockets(site, cookie))
        finally:
            site.close()


if __name__ == "__main__":
    main()
