"""Times graphs of sandboxed lambdas through `crowdhub run` beside a server, by the `seconds` that it reports.

    python -m tests.benchmarks.engine chain 200 fan 500 layered 20 table 10 rewrite 10 cached 200

Prints one JSON line for each SHAPE SIZE: the median of three runs after a warm-up, with the outputs checked.
`table` changes one row of 100,000 in each block, and `rewrite` all. With no shape, it compares two cores with one.
With `--postgres` first, it starts PostgreSQL, which waits for the disk at each commit, and Redis, and runs on those.
"""

import json
import os
import random
import statistics
import sys
import tempfile
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import psutil

from tests.installation import Installation
from tests.servers import on_servers

MODULUS = 1_000_003
ROWS = 100_000
RUNS = 3
BUILD_TABLE = f"""return [
    {{"id": i, "worker": f"w{{i % 997}}", "item": f"item{{i % 10007}}", "label": i % 5, "seconds": i % 600 / 10,
      "accepted": i % 7 != 0}}
    for i in range({ROWS})
]"""
CHANGE_ONE_ROW = """rows = list(input.values())[0]
rows[0]["label"] += 1
return rows"""
CHANGE_EVERY_ROW = 'return [{**row, "label": row["label"] + 1} for row in list(input.values())[0]]'
TABLE_CODE = {"table": CHANGE_ONE_ROW, "rewrite": CHANGE_EVERY_ROW}


def graph(shape, size):
    """Each block's parents. SIZE is a chain's length, a fan's width, or the number of layers of 25."""
    if shape == "fan":
        leaves = [f"n{number}" for number in range(size)]
        return {"source": []} | {leaf: ["source"] for leaf in leaves} | {"sink": leaves}
    if shape == "layered":
        draw = random.Random(1)
        layers = [[f"n{depth}_{place}" for place in range(25)] for depth in range(size)]
        return {
            name: draw.sample(layers[depth - 1], 3) if depth else []
            for depth, layer in enumerate(layers)
            for name in layer
        }
    return {f"n{number}": [f"n{number - 1}"][:number] for number in range(size)}


def blocks(shape, parents):
    first, later = (
        (BUILD_TABLE, TABLE_CODE[shape])
        if shape in TABLE_CODE
        else ("return 1", f"return (sum(input.values()) + 1) % {MODULUS}")
    )
    return {
        label: {
            "type": "lambda",
            "after": after,
            "cache": shape == "cached",
            "params": {"code": later if after else first},
        }
        for label, after in parents.items()
    }


def check(shape, parents, outputs):
    if shape in TABLE_CODE:
        [rows] = outputs.values()
        assert (len(rows), rows[0]["label"], rows[-1]["id"]) == (ROWS, len(parents) - 1, ROWS - 1)
        return
    values = {}
    for label, after in parents.items():
        values[label] = (sum(values[parent] for parent in after) + 1) % MODULUS
    read = {parent for after in parents.values() for parent in after}
    assert outputs == {label: value for label, value in values.items() if label not in read}


def measure(site, shape, size):
    parents = graph(shape, size)
    file = site.write("graph.json", {"name": f"{shape} {size}", "blocks": blocks(shape, parents)})
    seconds = []
    for _ in range(1 + RUNS):
        report = site.report("run", file)
        check(shape, parents, report["outputs"])
        seconds.append(report["seconds"])
    median = statistics.median(seconds[1:])
    return {
        "shape": shape,
        "size": size,
        "seconds": round(median, 4),
        "ms_per_block": round(1000 * median / len(parents), 3),
        "runs": [round(each, 4) for each in seconds],
    }


def two_cores(site):
    """How many times quicker eight CPU-bound branches are on two cores than on one."""
    busy = {"type": "lambda", "params": {"code": "n = 0\nfor i in range(5_000_000): n = (n + i) % 7\nreturn n"}}
    file = site.write("busy.json", {"name": "busy", "blocks": {f"n{number}": busy for number in range(8)}})
    cores, seconds = psutil.Process().cpu_affinity(), {}
    for count in (1, 2):
        for process in (site.server, *site.server.children(recursive=True)):
            with suppress(psutil.NoSuchProcess, ProcessLookupError):
                for thread in process.threads():
                    os.sched_setaffinity(thread.id, cores[:count])
        seconds[count] = statistics.median(site.report("run", file)["seconds"] for _ in range(RUNS))
    return round(seconds[1] / seconds[2], 2)


@contextmanager
def server(*, postgres=False):
    with on_servers(durable=True) if postgres else nullcontext(), tempfile.TemporaryDirectory() as folder:
        site = Installation(Path(folder))
        try:
            site.serve()
            measure(site, "fan", 200)  # every worker starts its sandbox, which a narrow graph's warm-up leaves undone
            yield site
        finally:
            site.close()


if __name__ == "__main__":
    pairs = [argument for argument in sys.argv[1:] if argument != "--postgres"]
    with server(postgres="--postgres" in sys.argv) as site:
        for shape, size in zip(pairs[::2], pairs[1::2], strict=True):
            print(json.dumps(measure(site, shape, int(size))), flush=True)
        if not pairs:
            print(json.dumps({"two_cores_against_one": two_cores(site)}))
