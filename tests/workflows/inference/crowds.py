"""Made-up crowds and real answers, for the tests and the benchmark of aggregation."""

import csv
import sys
from pathlib import Path

import numpy as np

DATA = Path(__file__).parents[4] / "shared" / "data"


def simulate(items, votes, workers, classes, *, seed=0, skills=(4, 2), spammers=0, liars=0, prior=None, ambiguity=0):
    """Columns of items, workers and labels, and the truth.

    A worker sees the label with their own probability and guesses otherwise. A spammer has a favourite label, a liar
    gives the next one, and `ambiguity` is how far an item can look like another class to everybody.
    """
    random = np.random.default_rng(seed)
    truth, skill = random.choice(classes, items, p=prior), random.beta(*skills, workers)
    item, turn = np.divmod(np.arange(items * votes), votes)
    # Evenly spaced, so that nobody answers an item twice.
    spacing = random.integers(1, workers // votes + 1, items)
    worker = random.permutation(workers)[(random.integers(workers, size=items)[item] + turn * spacing[item]) % workers]
    misleads = random.beta(0.5, 0.5 / ambiguity - 0.5, items) if ambiguity else np.zeros(items)
    lookalike = (truth + random.integers(1, classes, items)) % classes
    label = np.where(random.random(len(item)) < misleads[item], lookalike[item], truth[item])
    label = np.where(random.random(len(item)) < skill[worker], label, random.integers(classes, size=len(item)))
    label = np.where(worker < spammers * workers, worker % classes, label)
    label = np.where(worker >= (1 - liars) * workers, (label + 1) % classes, label)
    order = random.permutation(len(item))
    answers = [[sys.intern(str(code)) for code in column[order].tolist()] for column in (item, worker, label)]
    return answers, {str(item): str(label) for item, label in enumerate(truth)}


def recorded(folder):
    """As `simulate`, from answers.csv and truth.csv."""

    def read(name, *columns):
        rows = list(csv.DictReader((folder / name).read_text(encoding="utf-8").splitlines()))
        return [[row[column] for row in rows] for column in columns]

    return read("answers.csv", "item", "worker", "label"), dict(zip(*read("truth.csv", "item", "label"), strict=True))


def credit(votes, fit, truth):
    """For each item with a truth, 1 where its label is right. A tie that includes the truth counts as a fraction."""
    tally = votes.tally
    leads = fit.chance >= np.maximum.reduceat(fit.chance, tally.starts)[tally.item] * (1 - 1e-9)
    right = [truth.get(votes.items[i]) == votes.labels[label] for i, label in zip(tally.item, tally.label, strict=True)]
    shares = np.bincount(tally.item, leads & right) / np.bincount(tally.item, leads)
    return shares[[item in truth for item in votes.items]]


def calibration_error(confidence, right):
    """The expected calibration error, over ten equal bins."""
    return np.abs(np.bincount(np.minimum((confidence * 10).astype(int), 9), confidence - right)).sum() / len(right)
