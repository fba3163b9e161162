"""A model job with 64 requests in flight, against a stand-in that takes 200 ms: the ideal is 320 answers a second.

    python -m tests.benchmarks.models [ITEMS]

The connection has prices, so each request is reserved for and each reply is paid for. `share_of_ideal` counts from the
first request until the last answer is stored; `whole_run_share` includes publishing and making the output.
"""

import json
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.tasks import TASK
from tests.installation import Installation
from tests.runs.crowd.model.stand_in import ModelServer, connect

IN_FLIGHT, DELAY = 64, 0.2
BLOCK = {"type": "do", "params": {"platform": "model", "model": "tiny", "concurrency": IN_FLIGHT, "task": TASK}}


def measure(installation, items):
    with ModelServer(delay=DELAY) as server:
        connect(installation, server.url, prices="tiny 0.15 0.60")
        file = installation.write("study.json", {"name": "Study", "blocks": {"ask": BLOCK}})
        rows = installation.write(
            "items.json", [{"id": n, "text": f"Review {n}: it came on time."} for n in range(items)]
        )
        report = installation.report("run", file, "--items", rows, "--budget", "100 USD")
    assert len(report["outputs"]["ask"]) == len(server.requests) == items, report["blocks"]
    [(last,)] = installation.sql("SELECT MAX(submitted_at) FROM crowd_answer")
    rate, ideal = items / (last - server.times[0]), IN_FLIGHT / DELAY
    return {
        "items": items,
        "most_in_flight": server.most_in_flight,
        "answers_per_second": round(rate, 1),
        "share_of_ideal": round(rate / ideal, 3),
        "whole_run_share": round(items / report["seconds"] / ideal, 3),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        installation = Installation(Path(folder))
        try:
            print(json.dumps(measure(installation, int(sys.argv[1]) if sys.argv[1:] else 6400)))
        finally:
            installation.close()
