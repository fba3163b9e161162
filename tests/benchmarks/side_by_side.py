"""CrowdHub and each peer in turn, on the same work: python -m tests.benchmarks.side_by_side PEERS [PART...]

PEERS is the folder of the peers' own benchmark scripts, which are not part of this project. Each peer is installed
once, under .peers/. Without that folder, only CrowdHub's figures are given. The parts are sqlite, postgres and tasks.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks import engine, tasks
from tests.installation import Installation

PACKAGES = {
    "dbos": ["dbos==3.9.0"],
    "prefect": ["prefect==3.10.0"],
    "potato": ["potato-annotation==2.12.1", "gunicorn"],
}
GRAPHS = [("chain", 20), ("chain", 200), ("fan", 500), ("layered", 20), ("chain", 10_000), ("fan", 9998)]
TABLES = [("table", 10), ("rewrite", 10)]
SLOW_PEER_GRAPHS = GRAPHS[:4]
# The peers' scripts have no shape that changes every row, so their `table` is given that work.
AS_REWRITE = """
import runpy, shapes, sys
shapes.work = lambda _, inputs: [{**r, "label": r["label"] + 1} for r in inputs[0]] if inputs else shapes.make_table()
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


def python_of(peer):
    folder = Path(".peers", peer).absolute()
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", "psutil", *PACKAGES[peer]], check=True)
        (folder / "installed").touch()
    return folder / "bin/python"


def ask(scripts, peer, *arguments, prologue=()):
    command = [python_of(peer), *prologue, f"{peer}_peer.py", *map(str, arguments)]
    printed = subprocess.run(command, cwd=scripts, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [json.loads(line) for line in printed.splitlines() if line.startswith("{")]


def dbos_seconds(scripts, shape, size, mode):
    shape, prologue = ("table", ["-c", AS_REWRITE]) if shape == "rewrite" else (shape, [])
    return ask(scripts, "dbos", shape, size, "--mode", mode, prologue=prologue)[0]["seconds"]


def show(work, ours, **peers):
    ratios = {f"times_{peer}": round(theirs / ours, 2) for peer, theirs in peers.items()}
    print(json.dumps({"work": work, "ms_per_block": round(ours, 3), **peers, **ratios}), flush=True)


def graphs(scripts, *, postgres):
    slow = {}
    if scripts and not postgres:
        found = ask(scripts, "prefect", *(part for pair in SLOW_PEER_GRAPHS for part in pair))
        slow = {(each["shape"], each["size"]): each["seconds"] for each in found}
    with engine.server(postgres=postgres) as site:
        for shape, size in GRAPHS if postgres else [*GRAPHS, *TABLES, ("cached", 200)]:
            ours, seconds = engine.measure(site, shape, size)["ms_per_block"], {}
            if scripts and shape != "cached":
                seconds["dbos"] = dbos_seconds(scripts, shape, size, "steps-postgres" if postgres else "steps-wal")
            if (shape, size) in slow:
                seconds["prefect"] = slow[shape, size]
            peers = {peer: round(1000 * each / len(engine.graph(shape, size)), 3) for peer, each in seconds.items()}
            show(f"{shape} {size}{' on PostgreSQL' * postgres}", ours, **peers)
        if not postgres:
            print(json.dumps({"two_cores_against_one": engine.two_cores(site)}), flush=True)


def task_pages(scripts):
    with tempfile.TemporaryDirectory() as folder:
        site = Installation(Path(folder))
        try:
            print(json.dumps(tasks.measure(site, 10_000)), flush=True)
        finally:
            site.close()
    if scripts:
        print(json.dumps(ask(scripts, "potato", 10_000, tasks.PEOPLE)[0]), flush=True)


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if Path(sys.argv[1]).is_dir() else None
    if not folder:
        print(f"{sys.argv[1]} is not a folder, so no peer is timed.", file=sys.stderr)
    for part in sys.argv[2:] or ["sqlite", "postgres", "tasks"]:
        task_pages(folder) if part == "tasks" else graphs(folder, postgres=part == "postgres")
