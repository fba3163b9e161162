"""Times graphs of sandboxed lambdas through a real server, from the request to start until the end is committed.

    python -m tests.benchmarks.engine chain 200 fan 500 layered 20 table 10 cached 200

Prints one JSON line for each SHAPE SIZE: the median of three runs after a warm-up, with the outputs checked.
"""

import json
import os
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.installation import Installation

MODULUS = 1_000_003
ROWS = 100_000
BUILD_TABLE = f"""return [
    {{"id": i, "worker": f"w{{i % 997}}", "item": f"item{{i % 10007}}", "label": i % 5, "seconds": i % 600 / 10,
      "accepted": i % 7 != 0}}
    for i in range({ROWS})
]"""
CHANGE_ONE_ROW = """rows = list(input.values())[0]
rows[0]["label"] += 1
return rows"""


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
        (BUILD_TABLE, CHANGE_ONE_ROW)
        if shape == "table"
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
    if shape == "table":
        [rows] = outputs.values()
        assert (len(rows), rows[0]["label"], rows[-1]["id"]) == (ROWS, len(parents) - 1, ROWS - 1)
        return
    values = {}
    for label, after in parents.items():
        values[label] = (sum(values[parent] for parent in after) + 1) % MODULUS
    read = {parent for after in parents.values() for parent in after}
    assert outputs == {label: value for label, value in values.items() if label not in read}


def measure(shape, size):
    from runs import reports
    from runs.models import Run
    from runs.services import RunOptions, start_run
    from workflows.models import Project
    from workflows.validation import parse_spec
    from workflows.versions import save_workflow

    parents = graph(shape, size)
    spec = parse_spec({"name": f"{shape} {size}", "blocks": blocks(shape, parents)})
    workflow = save_workflow(project=Project.objects.get_or_create(name="Benchmark")[0], spec=spec).workflow
    seconds = []
    for _ in range(4):
        run = start_run(workflow=workflow, options=RunOptions())
        while not Run.objects.get(pk=run.pk).has_ended:
            time.sleep(0.05)
        report = reports.report(run.pk)
        check(shape, parents, report["outputs"])
        seconds.append(report["seconds"])
    median = statistics.median(seconds[1:])
    return {
        "shape": shape,
        "size": size,
        "seconds": round(median, 4),
        "ms_per_block": round(1000 * median / len(parents), 3),
        "first_run_seconds": round(seconds[0], 4),
    }


def main(arguments):
    from crowdhub.startup import open_home

    with tempfile.TemporaryDirectory() as folder:
        site = Installation(Path(folder))
        try:
            site.serve()
            os.environ["CROWDHUB_HOME"] = str(site.home)
            open_home()
            for shape, size in zip(arguments[::2], arguments[1::2], strict=True):
                print(json.dumps(measure(shape, int(size))), flush=True)
        finally:
            site.close()


if __name__ == "__main__":
    main(sys.argv[1:] or ["chain", "200", "fan", "500", "layered", "20", "table", "10", "cached", "200"])
