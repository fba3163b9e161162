"""Answer-and-next cycles over HTTP: 20 participants with no think time, one item a page, three votes an item.

    python -m tests.benchmarks.tasks 10000 1000000

After ten seconds the server is killed with -9, and the stored answers are compared with the acknowledged ones.
"""

import json
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.installation import Installation, wait_until
from tests.participants import Browser

PEOPLE, SECONDS = 20, 10
TASK = [
    {"show": "text", "column": "text"},
    {"ask": "choice", "name": "label", "options": ["positive", "neutral", "negative"]},
]


def work(browser, until):
    latencies = []
    while (began := time.perf_counter()) < until and (form := browser.form()).get("action") == "answers":
        browser.post(form)
        latencies.append(time.perf_counter() - began)
    return latencies


def measure(site, items):
    rows = "".join(
        f"{n},Review {n}: the parcel came on time and the product works as described.\n" for n in range(items)
    )
    file = site.write("items.csv", "id,text\n" + rows)
    site.serve()
    began = time.perf_counter()
    site.detach(
        {"ask": {"type": "do", "params": {"task": TASK, "votes_per_item": 3, "items_per_page": 1}}}, "--items", file
    )
    wait_until(lambda: site.sql("SELECT 1 FROM runs_run WHERE state = 'waiting'"), timeout=600)
    published = time.perf_counter() - began
    [(link,)] = site.sql("SELECT '/tasks/' || token || '/' FROM crowd_study")
    browsers = [Browser(site.port, link).get() for _ in range(PEOPLE)]
    for browser in browsers:
        browser.post(browser.form())
    began = time.perf_counter()
    with ThreadPoolExecutor(PEOPLE) as pool:
        latencies = [each for some in pool.map(work, browsers, [began + SECONDS] * PEOPLE) for each in some]
    elapsed = time.perf_counter() - began
    site.kill()
    percentiles = statistics.quantiles(latencies, n=100)
    return {
        "items": items,
        "cycles_per_second": round(len(latencies) / elapsed, 1),
        "p50_ms": round(1000 * percentiles[49], 1),
        "p99_ms": round(1000 * percentiles[98], 1),
        "lost_after_kill": len(latencies) - site.sql("SELECT COUNT(*) FROM crowd_answer")[0][0],
        "seconds_from_file_to_open": round(published, 1),
    }


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or ["10000"]):
        with tempfile.TemporaryDirectory() as folder:
            installation = Installation(Path(folder))
            try:
                print(json.dumps(measure(installation, size)), flush=True)
            finally:
                installation.close()
