"""Planning 10,000 blocks, 10,000 steps that wait, a long chain of large outputs, a server at rest, and small commands.

python -m tests.benchmarks.scale
"""

import json
import os
import statistics
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.benchmarks import engine
from tests.installation import Installation, wait_until

LARGE = 'return [{"n": n, "text": f"{n} " * 200} for n in range(10000)]'
CHANGE_ALL = 'return [{**row, "n": row["n"] + 1} for row in list(input.values())[0]]'


def show(name, **figures):
    print(json.dumps({"case": name, **{key: round(value, 3) for key, value in figures.items()}}), flush=True)


def family(site):
    return [site.server, *site.server.children(recursive=True)]


def megabytes(processes):
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 1e6


def at_rest(site, name, seconds=10):
    def cpu():
        return sum(sum(process.cpu_times()[:2]) for process in family(site))

    time.sleep(2)
    before = cpu()
    time.sleep(seconds)
    show(
        name,
        percent_of_a_core=100 * (cpu() - before) / seconds,
        processes=len(family(site)),
        pss_mb=megabytes(family(site)),
    )


def planning(site):
    from runs.planning import describe_plan
    from workflows.validation import parse_spec

    for shape, size in (("chain", 10_000), ("layered", 400)):
        document = {"name": shape, "blocks": engine.blocks(shape, engine.graph(shape, size))}
        spec, file = parse_spec(document), site.write("plan.json", document)
        began = time.perf_counter()
        describe_plan(spec, None)
        planned = time.perf_counter()
        assert site.command("plan", file, "--json").returncode == 0
        show(f"plan {shape}", levels_seconds=planned - began, command_seconds=time.perf_counter() - planned)


def small_commands(site):
    file = site.write("three.json", {"name": "three", "blocks": engine.blocks("chain", engine.graph("chain", 3))})
    for arguments in (["--help"], ["run", file]):
        seconds = []
        for _ in range(9):
            began = time.perf_counter()
            assert site.command(*arguments).returncode == 0
            seconds.append(time.perf_counter() - began)
        show(f"crowdhub {arguments[0]}", median_seconds=statistics.median(seconds), most_seconds=max(seconds))


def large_outputs(site, length):
    blocks = {
        f"n{n}": {"type": "lambda", "after": [f"n{n - 1}"][:n], "params": {"code": CHANGE_ALL if n else LARGE}}
        for n in range(length)
    }
    before = peak = megabytes(family(site))
    run = site.detach(blocks)
    while not site.sql("SELECT 1 FROM runs_run WHERE id = ? AND state = 'finished'", run):
        peak = max(peak, megabytes(family(site)))
        time.sleep(0.05)
    [(size,)] = site.sql("SELECT MAX(size) FROM runs_output")
    show(f"chain of {length} large outputs", output_mb=size / 1e6, peak_above_rest_mb=peak - before)


def main(site):
    from crowdhub.startup import open_home

    os.environ["CROWDHUB_HOME"] = str(site.home)
    open_home()
    planning(site)
    began = time.perf_counter()
    site.serve()
    show("serve", seconds_to_ready=time.perf_counter() - began)
    at_rest(site, "idle")
    small_commands(site)
    at_rest(site, "idle, once every worker has run a lambda")
    site.detach({"wait": {"type": "delay", "for_each": list(range(10_000)), "params": {"seconds": 9999}}})
    wait_until(lambda: site.sql("SELECT 1 FROM runs_run WHERE state = 'waiting'"), timeout=300)
    at_rest(site, "10,000 waiting steps")
    for length in (3, 100):
        site.kill()
        site.serve()
        large_outputs(site, length)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        installation = Installation(Path(folder))
        try:
            main(installation)
        finally:
            installation.close()
