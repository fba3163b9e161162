"""The analysis blocks: python -m tests.benchmarks.analysis [speed [ROWS] | errors [TRIALS] | coverage [TRIALS]]

`speed` runs each block in a forked process. `errors` is how often `compare` rejects at 5% where there is no effect, and
`coverage` its power, and how often its 95% interval holds a real effect.
"""

import multiprocessing
import sys
from itertools import product

import numpy as np

from tests.benchmarks.blocks import answers, measure
from tests.workflows.inference.experiments import Design
from workflows.values import Value

CASES = [
    ("agreement", {}),
    ("agreement", {"label": "seconds"}),
    ("evaluate", {}),
    ("evaluate", {"label": "seconds", "truth": "id", "kind": "numbers"}),
    ("compare", {"measures": ["correct"]}),
    ("compare", {"measures": ["seconds"]}),
]
SIZES = [(5, 5), (6, 30), (40, 4), (30, 20), (100, 30)]
KINDS = ("between", "within", "counterbalanced")
EFFECTS = {"participants": (1.5, 0, 0), "all": (1.5, 1, 0.5), "items by condition": (0.3, 1, 1)}


def speed(count=1_000_000):
    table = Value.of_rows(
        row | {"truth": "abc"[int(row["item"]) % 3], "condition": "xy"[int(row["worker"][1:]) % 2]}
        for row in answers(count)
    )
    for case in CASES:
        process = multiprocessing.get_context("fork").Process(target=measure, args=(*case, table))
        process.start()
        process.join()


def errors(trials=1000):
    print("For each of", ", ".join(KINDS), "in turn: numbers and binary when balanced, then when unbalanced.")
    for size, (name, spreads) in product(SIZES, EFFECTS.items()):
        designs = (Design(*size, *layout, *spreads) for layout in product(KINDS, (False, True), (False, True)))
        rates = (f"{design.rejections(trials, seed=seed):5.1%}" for seed, design in enumerate(designs))
        print(f"{size[0]:3} people {size[1]:2} items, {name:18}", *rates, flush=True)


def coverage(trials=1000, effect=1.0):
    for size, kind, unbalanced in product(SIZES, KINDS, (False, True)):
        random, design = np.random.default_rng(0), Design(*size, kind, unbalanced)
        ends = [design.difference(random, effect).interval(0.95) or (-np.inf, np.inf) for _ in range(trials)]
        low, high = np.array(ends).T
        title = f"{size[0]:3} people {size[1]:2} items, {kind}{', unbalanced' * unbalanced}"
        print(f"{title:50} power {(low > 0).mean():6.1%} coverage {((low < effect) & (effect < high)).mean():6.1%}")


if __name__ == "__main__":
    part, *numbers = sys.argv[1:] or ["speed"]
    {"speed": speed, "errors": errors, "coverage": coverage}[part](*map(int, numbers))
