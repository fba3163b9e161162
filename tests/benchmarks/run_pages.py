"""Pages of a million-row output, and the list of 10,000 runs, over HTTP: `python -m tests.benchmarks.run_pages`."""

import random
import statistics
import tempfile
import time
from pathlib import Path

import httpx

from tests.installation import Installation

ROWS, RUNS = 1_000_000, 10_000

PREPARE = f"""
import random
from django.contrib.auth.models import User
from crowdhub.accounts.links import sign_in_path
from runs.models import Run
from tests.lab import Lab
from runs.services import RunOptions, start_run
from workflows.values import Value

chance = random.Random(0)
words = ["".join(chance.choices("abcdefghijklmnop", k=6)) for _ in range(5000)]
items = Value.of_rows(
    {{"item": str(n), "text": " ".join(chance.choices(words, k=25)), "score": chance.random() if n % 9 else None}}
    for n in range({ROWS})
)
lab = Lab()
start_run(workflow=lab.save({{"all": {{"type": "concatenate"}}}}), options=RunOptions(items=items))
lab.work()
copied = Run.objects.values(*(field.attname for field in Run._meta.fields if not field.primary_key)).get()
Run.objects.bulk_create(Run(**copied) for _ in range({RUNS - 1}))
user = User.objects.create(username="viewer")
lab.project.memberships.create(user=user, role=1)
print(sign_in_path(user, next="/runs/"))
"""


def main():
    with tempfile.TemporaryDirectory() as folder:
        site = Installation(Path(folder))
        try:
            link = site.python(PREPARE)
            site.serve()
            with httpx.Client(base_url=site.url, trust_env=False, timeout=120) as client:
                client.get(link)
                measure(client, [site.server, *site.server.children(recursive=True)])
        finally:
            site.close()


def measure(client, processes):
    def show(name, urls):
        times = []
        for url in urls:
            began = time.perf_counter()
            with client.stream("GET", url) as response:
                response.raise_for_status()
                for _ in response.iter_raw():
                    pass
            times.append((time.perf_counter() - began) * 1000)
        memory = max(process.memory_info().rss for process in processes) / 2**20
        print(
            f"{name:34} median {statistics.median(times):7.0f} ms  worst {max(times):7.0f} ms  server {memory:.0f} MB"
        )

    rows, offsets = "/api/runs/1/rows/?label=all", random.Random(0).sample(range(ROWS), 30)
    show("run page", ["/runs/1/"] * 5)
    show("block details", ["/api/runs/1/block/?label=all"] * 5)
    show("page of rows", [f"{rows}&offset={offset}" for offset in offsets])
    for column in ("score", "text"):
        show(f"first sort by {column}", [f"{rows}&sort={column}"])
        show(f"page sorted by {column}", [f"{rows}&sort={column}&offset={at}&descending={at % 2}" for at in offsets])
    show("CSV download", ["/api/runs/1/download/?label=all"])
    show("list page", [f"/runs/?page={page}" for page in range(1, RUNS // 50, 20)])
    show("list page, filtered", ["/runs/?state=finished&source=live&page=150"] * 5)
    show("list in the API", [f"/api/runs/?offset={offset}" for offset in range(0, RUNS, 1000)])


if __name__ == "__main__":
    main()
