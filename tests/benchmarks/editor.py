"""Frame times in the editor with many blocks: python -m tests.benchmarks.editor [BLOCKS]"""

import shutil
import statistics
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.browser.conftest import CHROMIUM_NAMES, FLAGS
from tests.browser.editing import card, centre, make_workflow
from tests.installation import Installation

MOVES = 60
RECORD = """() => {
    const times = (window.frameTimes = []);
    const tick = (now) => times === window.frameTimes && times.push(now) && requestAnimationFrame(tick);
    requestAnimationFrame(tick);
}"""


def grid(count, rows=25):
    """Each block comes after two in the column before it."""
    return {
        f"b{n}": {
            "type": "concatenate",
            "after": [f"b{n - rows}", f"b{n - n % rows - rows + (n + 1) % rows}"] if n >= rows else [],
            "position": [n // rows * 300, n % rows * 120],
        }
        for n in range(count)
    }


def measure_drag(page, name, x, y):
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def cpu():
        return next(m["value"] for m in devtools.send("Performance.getMetrics")["metrics"] if m["name"] == "ThreadTime")

    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 5, y + 5)
    page.evaluate(RECORD)
    before = cpu()
    page.mouse.move(x + 150, y + 80, steps=MOVES)
    spent = (cpu() - before) * 1000 / MOVES
    times = page.evaluate("() => { const times = frameTimes; frameTimes = null; return times; }")
    page.mouse.up()
    page.keyboard.press("Control+z")
    frames = [later - earlier for earlier, later in pairwise(times)]
    median, slow = statistics.median(frames), statistics.quantiles(frames, n=20)[-1]
    print(f"{name}: frames of {median:.1f} ms (median), {slow:.1f} ms (95th percentile); {spent:.1f} ms CPU a move")


def main(count):
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        site = Installation(Path(folder))
        try:
            site.serve("--workers", 1)
            url = make_workflow(site, grid(count))
            executable = next(filter(None, map(shutil.which, CHROMIUM_NAMES)))
            browser = playwright.chromium.launch(executable_path=executable, args=FLAGS)
            page = site.sign_in(browser.new_page(viewport={"width": 1280, "height": 720}))
            started = time.perf_counter()
            page.goto(url)
            block = card(page, f"b{count // 2 + 12}")
            block.wait_for()
            print(f"{count} blocks open in {time.perf_counter() - started:.1f} s")
            measure_drag(page, "One block, all in view", *centre(block))
            page.keyboard.press("Control+a")
            measure_drag(page, "Every block at once", *centre(block))
            page.keyboard.press("Escape")
            for _ in range(10):
                page.keyboard.press("+")
                page.wait_for_timeout(200)
            measure_drag(page, "One block, zoomed in", *centre(card(page, f"b{count // 2 + 13}")))
        finally:
            site.close()


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 500)
