"""Votes used and accuracy with adaptive votes, through the command: python -m tests.benchmarks.adaptive DATA [SET ...]

DATA has a folder for each set, with answers.csv (item, worker, label) and truth.csv (item, label).
"""

import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

SEEDS = range(5)
VOTES = {"min": 2, "max": 10}


def read(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def replay(home, folder, question, votes, seed):
    ask = {"task": [{"show": "text", "column": "item"}, {"name": "label", **question}], "votes_per_item": votes}
    blocks = {
        "ask": {"type": "do", "params": ask},
        "labels": {"type": "aggregate", "after": ["ask"]},
        "answers": {"type": "select", "after": ["ask"], "params": {"columns": ["item", "label"]}},
    }
    (home / "flow.json").write_text(json.dumps({"name": f"{folder.name} {votes}", "blocks": blocks}))
    command = ["run", "flow.json", "--items", "items.csv", "--replay", folder / "answers.csv", "--seed", seed, "--json"]
    done = subprocess.run(
        [sys.executable, "-m", "crowdhub", *map(str, command)],
        cwd=home,
        env=os.environ | {"CROWDHUB_HOME": str(home)},
        stdout=subprocess.PIPE,
        check=True,
    )
    return json.loads(done.stdout)


def error_of(pairs):
    return statistics.fmean((float(label) - float(right)) ** 2 for label, right in pairs) ** 0.5


def plain_score(answers, truth, is_rating):
    """Of the mean, or of the majority with a tie scored as a fraction."""
    given = defaultdict(list)
    for row in answers:
        given[row["item"]].append(row["label"])
    if is_rating:
        return error_of((statistics.fmean(given[item]), right) for item, right in truth.items())
    leaders = {item: statistics.multimode(given[item]) for item in truth}
    return statistics.fmean((right in leaders[item]) / len(leaders[item]) for item, right in truth.items())


def measure(folder):
    answers, truth = read(folder / "answers.csv"), {row["item"]: row["label"] for row in read(folder / "truth.csv")}
    options = sorted({row["label"] for row in answers})
    is_rating = len(options) > 20
    question = {"ask": "number"} if is_rating else {"ask": "choice", "options": options}
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        (home / "items.csv").write_text("\n".join(["item", *dict.fromkeys(row["item"] for row in answers)]))
        for seed in SEEDS:
            adaptive, fixed = (replay(home, folder, question, votes, seed) for votes in (VOTES, VOTES["max"]))
            pairs = [
                (row["label"], truth[row["item"]]) for row in adaptive["outputs"]["labels"] if row["item"] in truth
            ]
            yield {
                "share_of_votes": len(adaptive["outputs"]["answers"]) / len(fixed["outputs"]["answers"]),
                "score": error_of(pairs) if is_rating else statistics.fmean(label == right for label, right in pairs),
                "plain_score_with_all": plain_score(fixed["outputs"]["answers"], truth, is_rating),
                "seconds": adaptive["seconds"],
            }


if __name__ == "__main__":
    data = Path(sys.argv[1]).resolve()
    for folder in [data / name for name in sys.argv[2:]] or sorted(p.parent for p in data.glob("*/truth.csv")):
        runs = list(measure(folder))
        print(json.dumps({"set": folder.name} | {key: [round(run[key], 4) for run in runs] for key in runs[0]}))
