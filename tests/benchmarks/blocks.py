"""Time and memory of each block that needs no code: python -m tests.benchmarks.blocks [ROWS...]

Each runs in a forked process, on a table of answers; memory is that process's growth at its peak (Linux).
"""

import multiprocessing
import resource
import sys
import time
from random import Random

from workflows.blocks.base import Context
from workflows.blocks.registry import block_types
from workflows.values import Value

SLOW = {"column": "seconds", "operator": "greater_than", "value": 30}
STATISTICS = [{"function": function, "column": "seconds"} for function in ("mean", "median", "sd")]
CASES = [
    ("aggregate", {"method": "majority"}),
    ("aggregate", {"method": "dawid_skene"}),
    ("filter", {"conditions": [SLOW]}),
    ("route", {"rules": [{"port": "slow", "conditions": [SLOW]}]}),
    ("select", {"columns": ["item", "label"]}),
    ("sample", {"size": 10, "unit": "percent"}),
    ("split", {"stratify": "label"}),
    ("join", {"key": "id"}),
    ("concatenate", {}),
    ("summarise", {"group_by": "item", "summaries": STATISTICS}),
    ("deduplicate", {}),
    ("chart", {"kind": "bar", "x": "label", "y": "seconds"}),
    ("chart", {"kind": "line", "x": "item", "y": "seconds"}),
    ("chart", {"kind": "scatter", "x": "id", "y": "seconds"}),
    ("chart", {"kind": "histogram", "x": "seconds", "series": "label"}),
]


def answers(count):
    random = Random(0)
    for number in range(count):
        item = number // 5
        yield {
            "id": number,
            "item": str(item),
            "text": f"The text of item {item}, as it was shown.",
            "worker": f"w{random.randrange(2000)}",
            "label": "abc"[item % 3 if random.random() < 0.6 else random.randrange(3)],
            "seconds": round(random.uniform(1, 60), 2),
        }


def measure(name, params, table):
    block_type = block_types()[name]
    block = block_type(block_type.Params.model_validate(params))
    inputs = {"left": table, "right": table} if name in ("join", "concatenate") else {"rows": table}
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    block.run(Context(inputs))
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    title = f"{name} {params.get('method') or params.get('kind') or ''}"
    print(f"{title:22} {table.row_count:>9,} rows {seconds * 1000:8.1f} ms of CPU {(peak - before) / 1024:5.0f} MB")


if __name__ == "__main__":
    block_types()
    for count in map(int, sys.argv[1:] or [1000, 100_000, 1_000_000]):
        table = Value.of_rows(answers(count))
        for case in CASES:
            process = multiprocessing.get_context("fork").Process(target=measure, args=(*case, table))
            process.start()
            process.join()
