"""Accuracy, time and memory of each aggregation method: python -m tests.benchmarks.aggregation [DIR...]

Each DIR holds answers.csv (item, worker, label) and truth.csv (item, label). Made-up crowds follow. Times start from
lists of text, so they include encoding, and are the best of a few tries.
"""

import csv
import sys
import timeit
import tracemalloc
from pathlib import Path

import numpy as np

from workflows.inference.dawid_skene import dawid_skene
from workflows.inference.majority import majority
from workflows.inference.votes import Votes

# items, votes for each, workers, classes
CROWDS = [(30, 3, 5, 2), (500, 3, 200, 3), (1000, 5, 50, 100), (100_000, 10, 2000, 2), (200_000, 5, 2000, 5)]


def read(path, *columns):
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return [[row[column] for row in rows] for column in columns]


def simulate(items, votes, workers, classes):
    """Each worker knows the answer with their own probability, and guesses otherwise."""
    random = np.random.default_rng(0)
    truth, skill = random.integers(classes, size=items), random.beta(2, 2, workers)
    item = random.permutation(np.repeat(np.arange(items), votes))
    worker = random.integers(workers, size=len(item))
    label = np.where(random.random(len(item)) < skill[worker], truth[item], random.integers(classes, size=len(item)))
    answers = [[sys.intern(str(code)) for code in column.tolist()] for column in (item, worker, label)]
    return answers, {str(item): str(label) for item, label in enumerate(truth)}


def measure(name, answers, truth):
    for method in (majority, dawid_skene):
        tracemalloc.start()
        votes = Votes.of(*answers)
        estimate = method(votes)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        tries = 20 if len(answers[0]) < 100_000 else 2
        seconds = min(timeit.repeat(lambda method=method: method(Votes.of(*answers)), number=1, repeat=tries))
        labels = zip(votes.items, estimate.label, strict=True)
        accuracy = np.mean([votes.labels[label] == truth[item] for item, label in labels if item in truth])
        print(
            f"{name:28} {len(answers[0]):>9,} answers  {method.__name__:12} accuracy {accuracy:.4f}  "
            f"mean confidence {estimate.confidence.mean():.3f} {seconds * 1000:8.1f} ms {peak / 1e6:5.0f} MB"
        )


if __name__ == "__main__":
    for folder in map(Path, sys.argv[1:]):
        truth = dict(zip(*read(folder / "truth.csv", "item", "label"), strict=True))
        measure(folder.name, read(folder / "answers.csv", "item", "worker", "label"), truth)
    for crowd in CROWDS:
        measure(f"{crowd[0]:,} items, {crowd[3]} classes", *simulate(*crowd))
