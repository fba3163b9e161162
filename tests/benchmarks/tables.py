"""Time and peak memory of writing and reading table files: python -m tests.benchmarks.tables [ROWS ...]"""

import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COLUMNS = ["id", "text", "score", "label", "url"]
FORMATS = ["csv", "json", "jsonl", "xlsx"]


def items(count):
    draw = random.Random(0)
    words = ["".join(draw.choices("abcdefghijklmnopqrstuvwxyzé,", k=draw.randint(2, 9))) for _ in range(5000)]
    texts = [" ".join(draw.choices(words, k=draw.randint(5, 35))) for _ in range(min(count, 2000))]
    for number in range(count):
        yield {
            "id": number,
            "text": f"{draw.choice(texts)} {number}",
            "score": draw.random(),
            "label": draw.choice(["cat", "dog", ""]),
            "url": f"https://example.org/images/{number}.jpg",
        }


def write(path, count):
    import orjson

    from workflows.tables import write_table

    format = path.suffix[1:]
    with path.open("wb") as file:
        if format == "jsonl":
            file.writelines(orjson.dumps(row) + b"\n" for row in items(count))
        else:
            file.writelines(write_table(items(count), COLUMNS, format))


def read(path, count):
    from workflows.tables import read_table

    assert sum(1 for _ in read_table(path).rows()) == count


def measure(step, path, count):
    """Runs in a process of its own, so that imports count and the peak is this step's alone."""
    start = time.perf_counter()
    {"write": write, "read": read}[step](Path(path), int(count))
    seconds = time.perf_counter() - start
    peak = sum(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    print(f"{step} {seconds:6.2f} s {peak / (2**20 if sys.platform == 'darwin' else 2**10):5.0f} MB", end="   ")


def main(counts):
    for count in counts:
        for format in FORMATS:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, f"items.{format}")
                print(f"{count:>9,} rows {format:6}", end="", flush=True)
                for step in ("write", "read"):
                    subprocess.run([sys.executable, "-m", __spec__.name, "--step", step, path, str(count)], check=True)
                print(f"file {path.stat().st_size / 2**20:.0f} MB")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--step"]:
        measure(*sys.argv[2:])
    else:
        main([int(count) for count in sys.argv[1:]] or [10, 100_000, 1_000_000])
