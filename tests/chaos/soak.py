"""The workload with no faults, while the installation's use of the machine is sampled."""

import time
from collections import Counter
from contextlib import suppress
from statistics import linear_regression, median

import psutil

from tests.chaos import invariants
from tests.chaos.campaign import at_work, settle, totals
from tests.chaos.stage import Stage

SAMPLE_SECONDS = 5
# How far the last quarter's median may lie above the second's. The first quarter is for warming up.
ALLOWED = {"PSS, MB": 10, "open files": 10, "connections": 3, "threads": 5, "processes": 1}


def sample(stage):
    """Connections are those to the database and to Redis, and on SQLite the times that its file is open."""
    sums = Counter()
    for process in stage.family():
        with suppress(psutil.NoSuchProcess):
            if stage.on_postgres:
                ports = [each.raddr.port for each in process.net_connections() if each.raddr]
                connections = ports.count(stage.postgres.port) + ports.count(stage.redis.port)
            else:
                connections = sum(file.path.endswith(".sqlite3") for file in process.open_files())
            used = process.memory_full_info().pss / 1e6, process.num_fds(), connections, process.num_threads(), 1
            sums.update(dict(zip(ALLOWED, used, strict=True)))
    return sums


def quarters(values):
    return [median(values[len(values) * n // 4 : len(values) * (n + 1) // 4]) for n in range(4)]


def growth(samples):
    for name, allowed in ALLOWED.items():
        _, second, _, last = quarters([each[name] for each in samples.values()])
        if last - second > allowed:
            yield f"{name} grew from {second:.0f} to {last:.0f}."


def table(samples):
    lines = ["| Median of | 1st quarter | 2nd | 3rd | 4th | Slope after the 1st, a minute |", "|---" * 6 + "|"]
    warm = list(samples)[len(samples) // 4 :]
    for name in ALLOWED:
        medians = " | ".join(f"{value:.0f}" for value in quarters([each[name] for each in samples.values()]))
        slope = linear_regression(warm, [samples[minute][name] for minute in warm]).slope
        lines.append(f"| {name} | {medians} | {slope:+.2f} |")
    return "\n".join(lines)


def run(folder, on_postgres, minutes):
    stage, samples = Stage(folder, on_postgres=on_postgres), {}
    with at_work(stage) as workload:
        began = time.monotonic()
        while (minute := (time.monotonic() - began) / 60) < minutes:
            samples[minute] = sample(stage)
            stage.note(f"minute {minute:.1f}: { {name: round(value) for name, value in samples[minute].items()} }")
            time.sleep(SAMPLE_SECONDS)
        evidence = settle(stage, workload)
    print(table(samples), totals(evidence), sep="\n\n")
    tracebacks = ["The log has a traceback."] * ("Traceback" in stage.site.log)
    return [*invariants.violations(evidence), *growth(samples), *tracebacks]
