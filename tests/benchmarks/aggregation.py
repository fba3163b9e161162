"""Accuracy, calibration, time and memory: python -m tests.benchmarks.aggregation [--peer PYTHON] [DIR...]

Each DIR holds answers.csv (item, worker, label) and truth.csv (item, label). PYTHON is an interpreter that has
Crowd-Kit and scikit-learn below 1.6, and is then timed on the same answers. Made-up crowds follow. Times are CPU times,
the best of a few tries.
"fit" goes from encoded answers to labels, and "from text" adds encoding them, as Crowd-Kit's time does. A tie counts as
a fraction.
"""

import argparse
import csv
import json
import subprocess
import tempfile
import time
import timeit
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np

from tests.workflows.blocks.harness import build
from tests.workflows.inference.crowds import calibration_error, credit, recorded, simulate
from workflows.aggregation.answers import Answers
from workflows.aggregation.estimates import FOR_CHOICES, FOR_RATINGS
from workflows.aggregation.kinds import infer_kind
from workflows.aggregation.params import AggregateParams
from workflows.blocks.base import Context
from workflows.inference.bradley_terry import bradley_terry
from workflows.inference.calibration import estimate
from workflows.inference.fits import choose
from workflows.inference.ratings import Ratings
from workflows.inference.votes import Votes, encode
from workflows.values import Value

PEERS = {
    "majority": "MajorityVote",
    "weighted": "Wawa",
    "dawid_skene": "DawidSkene",
    "one_coin": "OneCoinDawidSkene",
    "mace": "MACE",
    "glad": "GLAD",
}
PEER_PROGRAM = """
import json, sys, time, warnings
import pandas
from crowdkit import aggregation
warnings.simplefilter("ignore")
answers = pandas.read_csv(sys.argv[1], dtype=str, keep_default_na=False)
results = {}
for method, options in json.loads(sys.argv[2]).items():
    times = []
    while len(times) < 5 and sum(times) < 1:
        start = time.process_time()
        labels = getattr(aggregation, method)(**options).fit_predict(answers)
        times.append(time.process_time() - start)
    results[method] = min(times), labels.to_dict()
print(json.dumps(results))
"""
CROWDS = {
    "equal workers": {"votes": 3, "workers": 50, "classes": 3, "skills": (300, 200)},
    "two answers each": {"votes": 3, "workers": 5000, "classes": 3},
    "a rare class": {"votes": 3, "workers": 50, "classes": 2, "prior": [0.95, 0.05]},
    "20 classes": {"votes": 3, "workers": 300, "classes": 20},
    "spammers": {"votes": 5, "workers": 50, "classes": 3, "spammers": 0.4},
    "liars": {"votes": 5, "workers": 50, "classes": 2, "liars": 0.25},
    "shared mistakes": {"votes": 7, "workers": 50, "classes": 4, "ambiguity": 0.2},
}


def best_time(work, tries=20):
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=tries))


def ask_peer(python, columns, methods):
    if not python:
        return {}
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "answers.csv")).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])
        return json.loads(subprocess.check_output([python, "-c", PEER_PROGRAM, path, json.dumps(methods)]))


def quality(votes, method, truth):
    fit = method(votes)
    scored = credit(votes, fit, truth)
    confidence = estimate(votes, fit).confidence[[item in truth for item in votes.items]]
    error = calibration_error(confidence, scored)
    return f"accuracy {scored.mean():.4f} confidence {confidence.mean():.3f} ECE {error:.3f}"


def speeds(fit, from_text, peer):
    line = f"fit {fit * 1000:6.2f} ms, from text {from_text * 1000:6.2f} ms"
    return line + (f"  Crowd-Kit {peer * 1000:6.0f} ms: {peer / fit:4.0f}x, {peer / from_text:4.0f}x" if peer else "")


def choices(name, answers, truth, python):
    columns = dict(zip(("task", "worker", "label"), answers, strict=True))
    peers = ask_peer(python, columns, {peer: {} for peer in PEERS.values()})
    votes, encoding = Votes.of(*answers), best_time(lambda: Votes.of(*answers))
    for label, method in FOR_CHOICES.items():
        # A copy has none of what the last try worked out.
        fit = best_time(lambda method=method: choose(fresh := replace(votes), method(fresh)))
        seconds, labels = peers.get(PEERS.get(label), (0, {}))
        right = [label == truth[item] for item, label in labels.items() if item in truth]
        theirs = f", accuracy {np.mean(right):.4f}" if right else ""
        print(f"{name:17} {label:11} {quality(votes, method, truth)}  {speeds(fit, fit + encoding, seconds)}{theirs}")


def ratings(name, answers, truth):
    votes = Votes.of(*answers)
    true = np.array([float(truth.get(item, "nan")) for item in votes.items])
    for label, method in FOR_RATINGS.items():
        rated = method(Ratings(votes, np.array(votes.labels, float)))
        error, expected = np.sqrt(np.nanmean((rated.value - true) ** 2)), np.sqrt(np.mean(rated.error**2))
        print(f"{name:17} {label:11} RMSE {error:.2f}, standard error {expected:.2f}")


def comparisons(contestants, count, python):
    random = np.random.default_rng(0)
    true, left = random.normal(size=contestants), random.integers(contestants, size=count)
    right = (left + random.integers(1, contestants, count)) % contestants
    winner = np.where(random.logistic(size=count) < true[left] - true[right], left, right)
    sides = {"left": left, "right": right, "label": winner, "worker": random.integers(100, size=count)}
    texts = {name: list(map(str, column.tolist())) for name, column in sides.items()}
    seconds, _ = ask_peer(python, texts, {"BradleyTerry": {"n_iter": 100}}).get("BradleyTerry", (0, {}))
    bouts = winner, left + right - winner, np.ones(count), contestants
    fit = best_time(lambda: bradley_terry(*bouts), 5)
    encoding = best_time(lambda: encode(texts["left"] + texts["right"] + texts["label"]), 5)
    print(
        f"Bradley-Terry, {contestants:,} contestants, {count:,} comparisons: correlation with the truth "
        f"{np.corrcoef(bradley_terry(*bouts), true)[0, 1]:.3f}  {speeds(fit, fit + encoding, seconds)}"
    )


def a_million(classes):
    answers, _ = simulate(200_000, 5, 2000, classes)

    def fit():
        votes = Votes.of(*answers)
        estimate(votes, FOR_CHOICES["dawid_skene"](votes))

    tracemalloc.start()
    fit()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"A million answers, {classes} classes: Dawid-Skene from text {best_time(fit, 2):.2f} s, {peak / 1e6:.0f} MB")
    rows = Value.of_rows({"item": i, "worker": w, "label": label} for i, w, label in zip(*answers, strict=True))
    for method in ("majority", "dawid_skene", "auto"):
        block = build("aggregate", method=method)
        print(f"  the whole block, {method}: {best_time(lambda block=block: block.run(Context({'a': rows})), 1):.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--peer")
    parser.add_argument("folders", nargs="*", type=Path)
    options = parser.parse_args()
    for folder in options.folders:
        answers, truth = recorded(folder)
        if infer_kind([Answers({}, *answers)], AggregateParams(), [])[0] == "rating":
            ratings(folder.name, answers, truth)
        else:
            choices(folder.name, answers, truth, options.peer)
    for name, crowd in CROWDS.items():
        answers, truth = simulate(3000, **crowd)
        for label in ("majority", "auto"):
            print(f"{name:17} {label:11} {quality(Votes.of(*answers), FOR_CHOICES[label], truth)}")
    for size in [(10, 5000), (100, 20_000), (1000, 50_000)]:
        comparisons(*size, options.peer)
    for classes in (2, 5):
        a_million(classes)
