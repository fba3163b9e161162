"""Answer-and-next cycles over HTTP: 20 participants with no think time, one item a page, three votes an item.

    python -m tests.benchmarks.tasks [--alone] [--adaptive] 10000 1000000

A chain of 10,000 lambdas runs throughout, and another begins as each ends, unless `--alone` is given. With `--adaptive`
an item gets two to five votes. After ten seconds the server is killed with -9, and the stored answers are compared with
the acknowledged ones.
"""

import argparse
import json
import multiprocessing
import os
import random
import selectors
import socket
import statistics
import tempfile
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path
from urllib.parse import urlencode

import psutil

from tests.benchmarks import engine
from tests.installation import Installation, wait_until
from tests.participants import Browser

PEOPLE, SECONDS = 20, 10
BLOCKS, RUNS = 10_000, 8
TASK = [
    {"show": "text", "column": "text"},
    {"ask": "choice", "name": "label", "options": ["positive", "neutral", "negative"]},
]


class HastyBrowser(Browser):
    """On a bare socket, with no thread of its own, since it shares the processor with the server."""

    def connect(self, port):
        self.socket, self._received = socket.create_connection(("127.0.0.1", port)), b""
        headers = "".join(f"{name}: {value}\r\n" for name, value in self.headers.items())
        self._head = f"POST {self._link} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n{headers}"

    def answer(self, option):
        form = self.form(option)
        assert form["action"] == "answers", "The items have run out."
        body, self.sent_at = urlencode(form), time.perf_counter()
        self.socket.sendall(f"{self._head}Content-Length: {len(body)}\r\n\r\n{body}".encode())

    def has_next_page(self):
        self._received += (piece := self.socket.recv(2**16))
        assert piece, "The server hung up."
        if not self._received.rstrip().endswith(b"</body>"):
            return False
        self.html, self._received = self._received.decode(), b""
        assert self.html.startswith("HTTP/1.1 200"), self.html[:500]
        return True


def answer_for(seconds, browsers, port):
    """Gives each cycle's latency. Four answers in five agree."""
    latencies, draw, until = [], random.Random(1), time.perf_counter() + seconds
    with selectors.DefaultSelector() as waiting:
        for browser in browsers:
            browser.connect(port)
            browser.answer(0)
            waiting.register(browser.socket, selectors.EVENT_READ, browser)
        while waiting.get_map():
            events = waiting.select(timeout=60)
            assert events, "The server has stopped answering."
            for browser in [key.data for key, _ in events if key.data.has_next_page()]:
                latencies.append((now := time.perf_counter()) - browser.sent_at)
                if now < until:
                    browser.answer(draw.choices(range(3), (8, 1, 1))[0])
                else:
                    waiting.unregister(browser.socket).fileobj.close()
    return latencies


def run_in_turn(environment, file, pipe):
    """Starts every run with its first block suspended, so that no start is timed, then lets one go at a time."""
    os.environ |= environment
    from crowdhub.startup import open_home

    open_home()
    from runs import services
    from tests.lab import Lab

    lab = Lab("Busy")
    runs = [lab.start(json.loads(file.read_text()))]
    runs += [services.start_run(workflow=runs[0].workflow, options=services.RunOptions()) for _ in range(RUNS - 1)]
    for run in runs:
        services.suspend_run(run, "n0")
    pipe.send("queued")
    pipe.recv()
    for run in runs:
        services.resume_run(run, "n0")
        while not run.has_ended:
            time.sleep(0.05)
            run.refresh_from_db(fields=["state", "ended_at"])


@contextmanager
def queued_runs(site):
    """Enter before the server starts. Gives what sets them going."""
    file = site.write("chain.json", engine.blocks("chain", engine.graph("chain", BLOCKS)))
    ours, theirs = multiprocessing.Pipe()
    starter = multiprocessing.get_context("spawn").Process(target=run_in_turn, args=(site.env, file, theirs))
    starter.start()
    theirs.close()

    def begin():
        ours.send("go")
        wait_until(lambda: blocks_finished(site), timeout=120)

    try:
        ours.recv()
        yield begin
        assert blocks_finished(site) < BLOCKS * RUNS and starter.is_alive(), "The runs ended before the answers did."
    finally:
        starter.kill()
        starter.join()


def blocks_finished(site):
    return sum(json.loads(counts).get("finished", 0) for (counts,) in site.sql("SELECT counts FROM runs_run"))


def web_process(site):
    """The supervisor's child that holds the participants' connections."""
    return next(
        child
        for child in site.server.children()
        if any(each.raddr and each.laddr.port == site.port for each in child.net_connections())
    )


def publish(site, items, votes):
    rows = "".join(
        f"{n},Review {n}: the parcel came on time and the product works as described.\n" for n in range(items)
    )
    file = site.write("items.csv", "id,text\n" + rows)
    began = time.perf_counter()
    params = {"task": TASK, "votes_per_item": votes, "items_per_page": 1}
    run = site.detach({"ask": {"type": "do", "params": params}}, "--items", file)
    wait_until(lambda: site.sql("SELECT 1 FROM runs_run WHERE state = 'waiting' AND id = ?", run), timeout=600)
    return time.perf_counter() - began


def measure(site, items, *, alone=False, adaptive=False):
    with nullcontext(lambda: None) if alone else queued_runs(site) as begin_runs:
        site.serve()
        published = publish(site, items, {"min": 2, "max": 5} if adaptive else 3)
        [(link,)] = site.sql("SELECT '/tasks/' || token || '/' FROM crowd_study")
        browsers = [HastyBrowser(site.port, link) for _ in range(PEOPLE)]
        for browser in browsers:
            browser.post(browser.get().form())
        web = web_process(site)
        begin_runs()

        def gauges():
            spent = (sum(process.cpu_times()[:2]) for process in (web, psutil.Process()))
            return time.perf_counter(), blocks_finished(site), *spent

        before = gauges()
        latencies = answer_for(SECONDS, browsers, site.port)
        seconds, blocks, web_cpu, own_cpu = (now - then for now, then in zip(gauges(), before, strict=True))
        site.kill()
    percentiles = statistics.quantiles(latencies, n=100)
    return {
        "items": items,
        "cycles_per_second": round(len(latencies) / seconds, 1),
        "blocks_per_second": round(blocks / seconds),
        "p50_ms": round(1000 * percentiles[49], 1),
        "p99_ms": round(1000 * percentiles[98], 1),
        "web_cpu_ms_per_cycle": round(1000 * web_cpu / len(latencies), 2),
        "load_cpu_ms_per_cycle": round(1000 * own_cpu / len(latencies), 2),
        "lost_after_kill": len(latencies) - site.sql("SELECT COUNT(*) FROM crowd_answer")[0][0],
        "seconds_from_file_to_open": round(published, 1),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[10_000])
    parser.add_argument("--alone", action="store_true")
    parser.add_argument("--adaptive", action="store_true")
    options = vars(parser.parse_args())
    for size in options.pop("sizes"):
        with tempfile.TemporaryDirectory() as folder:
            installation = Installation(Path(folder))
            try:
                print(json.dumps(measure(installation, size, **options)), flush=True)
            finally:
                installation.close()
