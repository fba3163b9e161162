"""Importing and paging items through a real server's API: python -m tests.benchmarks.items [ROWS[.FORMAT] ...]

"wait" is the longest that another writer had to wait for the database meanwhile. Memory is the web process's peak,
with its children.
"""

import fcntl
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from tests.benchmarks.tables import write
from tests.installation import Installation


def web_process(site):
    children = site.server.children(recursive=True)
    return next(child for child in children if any(c.laddr.port == site.port for c in child.net_connections()))


@contextmanager
def measured(label, site):
    web, done, waits, sizes = web_process(site), threading.Event(), [0], [0]

    def take_turns():
        with (site.home / "crowdhub.sqlite3.lock").open("ab") as turnstile:
            while not done.wait(0.005):
                asked = time.perf_counter()
                fcntl.flock(turnstile, fcntl.LOCK_EX)
                fcntl.flock(turnstile, fcntl.LOCK_UN)
                waits.append(time.perf_counter() - asked)

    def weigh():
        while not done.wait(0.05):
            with suppress(psutil.Error):
                sizes.append(sum(process.memory_info().rss for process in [web, *web.children()]))

    watchers = [threading.Thread(target=watch) for watch in (take_turns, weigh)]
    for watcher in watchers:
        watcher.start()
    start = time.perf_counter()
    try:
        yield
        seconds = time.perf_counter() - start
    finally:
        done.set()
        for watcher in watchers:
            watcher.join()
    waits.sort()
    wait = f"wait {waits[-1] * 1000:4.0f} ms (99%: {waits[len(waits) * 99 // 100] * 1000:3.0f})"
    memory = f"{max(sizes) / 2**20:4.0f} MB" if max(sizes) else ""
    print(f"  {label:20}{seconds:7.3f} s   {wait}   {memory}", flush=True)


def measure(site, api, path, count):
    def call(method, url, **options):
        return api.request(method, url, **options).raise_for_status().json()

    project = f"projects/{call('POST', 'projects/', json={'name': path.name})['id']}/"
    for label, replace in (("upload and import", False), ("upload and replace", True)):
        with measured(label, site), path.open("rb") as file:
            upload = call("POST", f"{project}uploads/", files={"file": file})
            call("POST", f"{project}uploads/{upload['id']}/import/", json={"replace": replace})
    with measured("last page", site):
        page = call("GET", f"{project}items/", params={"offset": count - 100})
    assert page["results"][-1]["data"]["id"] == count - 1
    for label, text in (("rare search", f"/{count - 1}.jpg"), ("common search", "DOG"), ("accented search", "ÉÉ")):
        with measured(label, site):
            found = call("GET", f"{project}items/", params={"search": text})["count"]
    with measured("its last page", site):
        call("GET", f"{project}items/", params={"search": text, "offset": max(found - 100, 0)})
    with measured("edit", site):
        call("PATCH", f"{project}items/{page['results'][-1]['id']}/", json={"revision": 1, "cells": {"label": "ox"}})
    with measured("delete all", site):
        assert call("POST", f"{project}items/delete/", json={"all": True})["deleted"] == count


def main(cases):
    with tempfile.TemporaryDirectory() as folder:
        site = Installation(Path(folder))
        try:
            site.serve()
            key = site.python(
                "from django.contrib.auth.models import User\n"
                "from crowdhub.accounts.tokens import create_token\n"
                "print(create_token(user=User.objects.create_user('ada'), name='Benchmark')[1])"
            )
            headers = {"Authorization": f"Bearer {key}"}
            api = httpx.Client(base_url=f"{site.url}/api/", headers=headers, timeout=600, trust_env=False)
            for case in cases:
                count, _, format = case.partition(".")
                path = Path(folder, f"{count}.{format or 'csv'}")
                write(path, int(count))
                print(f"{int(count):,} rows, {path.suffix}, {path.stat().st_size / 2**20:.0f} MB")
                measure(site, api, path, int(count))
        finally:
            site.close()


if __name__ == "__main__":
    main(sys.argv[1:] or ["100000", "1000000"])
