"""Goes past the real limits, each in a process whose memory and processor time are capped.

    python -m tests.benchmarks.limits [TRIAL ...]

Prints a JSON line for each, with the refusal and its cost. Fails unless all are refused.
"""

import io
import json
import os
import resource
import socket
import subprocess
import sys
import tempfile
import time
import zipfile
from contextlib import suppress
from pathlib import Path

import psutil

from tests.installation import Installation

MEMORY_BYTES, CPU_SECONDS = 4 * 2**30, 120
TRIALS = {}


def trial(words):
    """The function makes its input, and gives what must be refused with these words."""
    return lambda prepare: TRIALS.setdefault(prepare.__name__, (prepare, words))


def table(name, *pieces):
    from workflows.tables import read_table

    Path(name).write_bytes(b"".join(pieces))
    return lambda: read_table(Path(name))


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, pieces in members.items():
            with archive.open(name, "w", force_zip64=True) as member:
                for piece in pieces:
                    member.write(piece)
    return file.getvalue()


def workflow(text):
    from workflows.expansion import Batch
    from workflows.files import load_workflow
    from workflows.validation import validate

    return lambda: validate(load_workflow(text.encode(), name="a.yaml").spec, None, None, Batch(None, {}))


def run(blocks, **options):
    from tests.lab import Lab

    return lambda: json.dumps(Lab(sys.argv[-1]).run(blocks, **options)["blocks"], ensure_ascii=False)


def python(text, *after, **options):
    return {"type": "lambda", "after": list(after), "params": {"code": text}, **options}


@trial("16,384")
def columns():
    return table("a.csv", b",".join(b"c%d" % number for number in range(1_000_000)), b"\n1\n")


@trial("10,000,000")
def rows():
    return table("a.csv", b"a\n", b"1\n" * 10_000_001)


@trial("0,000,000")
def cell():
    return table("a.csv", b'a,b\n1,"', b"x" * 200_000_000)


@trial("100")
def item_nesting():
    return table("a.json", b'[{"a":', b"[" * 10_000_000)


@trial("unpacks to over")
def xlsx_bomb():
    return table("a.xlsx", zipped({"xl/workbook.xml": [b" " * 2**20] * 2049}))


@trial("too large")
def ods_repeats():
    cell = '<table:table-cell table:number-columns-repeated="16000" office:value-type="float" office:value="1"/>'
    row = f'<table:table-row table:number-rows-repeated="1000000">{cell}</table:table-row>'
    sheet = f'<office:body><table:table table:name="S">{row}</table:table></office:body>'
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
    }
    return table("a.ods", zipped({name: [text.encode()] for name, text in (members | {"content.xml": sheet}).items()}))


@trial("fewer aliases")
def aliases():
    levels = [f"a{level + 1}: &a{level + 1} [{', '.join([f'*a{level}'] * 10)}]" for level in range(30)]
    return workflow("\n".join(["a0: &a0 x", *levels]))


@trial("nest")
def workflow_nesting():
    return workflow("[" * 10_000_000)


@trial("20,000")
def blocks():
    repeated = python("return 1", for_each=list(range(15_000)))
    return workflow(json.dumps({"name": "A", "blocks": {f"b{number}": repeated for number in range(50)}}))


@trial("100000")
def code():
    return workflow(json.dumps({"name": "A", "blocks": {"a": python("#" * 10_000_000)}}))


@trial("2,000,000 values")
def json_values():
    from workflows.json_bounds import read_json

    return lambda: read_json(b"[" + b'"[[",' * 5_000_000 + b"0]", what="The request")


@trial("the limit is 1,000,000")
def join_rows():
    side = python("return [{'key': 1, 'n': n} for n in range(100_000)]")
    return run({"a": side, "b": side, "both": {"type": "join", "after": ["a", "b"], "params": {"key": "key"}}})


@trial("MB as JSON")
def join_bytes():
    sides = {"a": python("return [{'key': 1}] * 5000"), "b": python("return [{'key': 1, 'text': 'x' * 9_000_000}]")}
    return run(sides | {"both": {"type": "join", "after": ["a", "b"], "params": {"key": "key"}}})


@trial("MB as JSON")
def concatenation():
    copies = {f"c{number}": {"type": "concatenate", "after": ["a"]} for number in range(45)}
    source = python("return [{'text': 'x' * 5000}] * 10_000")
    return run({"a": source, **copies, "all": {"type": "concatenate", "after": list(copies)}})


@trial("MB of memory")
def lambda_memory():
    return run({"a": python("kept = []\nwhile True:\n    kept.append('x' * 50_000_000 + str(len(kept)))")})


@trial("250 MB")
def lambda_output():
    return run({"a": python("return 'x' * 300_000_000")})


@trial("is cut after")
def lambda_log():
    from runs.models import Attempt

    finish = run({"a": python("while True:\n    print('x' * 10_000)", timeout=2)})
    return lambda: finish() and Attempt.objects.latest("pk").log[-60:]


def try_one(name):
    from crowdhub.startup import open_home

    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    open_home()
    from workflows.errors import Refusal

    def cpu():
        own = psutil.Process()
        return sum(sum(each.cpu_times()[:4]) for each in [own, *own.children(recursive=True)])

    prepare, words = TRIALS[name]
    attempt, began = prepare(), cpu()
    try:
        said = str(attempt())
    except Refusal as refusal:
        said = str(refusal)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    near = said[max(said.find(words) - 60, 0) :][:160]
    print(json.dumps({"trial": name, "cpu_seconds": round(cpu() - began, 2), "peak_mb": peak, "said": near}))
    return words in said


def exchange(site, head, piece=b"", times=0):
    with socket.create_connection(("127.0.0.1", site.port), timeout=60) as line:
        with suppress(OSError):
            for part in [head, *[piece] * times]:
                line.sendall(part)
        return line.recv(1000).decode()


def try_requests(site):
    """Sends a real server 200 MB of headers and of chunks, then asks for a page beside fifty stalled posts."""
    site.serve("--workers", "1")
    head = b"POST /sign-in/ HTTP/1.1\r\nHost: localhost\r\n"
    chunk = b"100000\r\n%b\r\n" % (b"a" * 2**20)
    said = {
        "headers": exchange(site, head + b"X-Long: ", b"a" * 2**20, 200),
        "chunks": exchange(site, head + b"Transfer-Encoding: chunked\r\n\r\n", chunk, 200),
        "length": exchange(site, head + b"Content-Length: 99999999999\r\n\r\n"),
    }
    stalled = [socket.create_connection(("127.0.0.1", site.port)) for _ in range(50)]
    for line in stalled:
        form = b"Cookie: csrftoken=%b\r\nContent-Type: application/x-www-form-urlencoded\r\n" % (b"a" * 32)
        line.sendall(head + form + b"Content-Length: 99\r\n\r\na")
    time.sleep(0.5)
    said["beside_stalled"] = exchange(site, b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
    statuses = {name: int(reply.split()[1]) for name, reply in said.items()}
    largest = max(each.memory_info().rss for each in site.server.children(recursive=True)) // 2**20
    print(json.dumps({"trial": "requests", **statuses, "largest_process_mb": largest}), flush=True)
    site.kill()
    return list(statuses.values()) == [400, 413, 413, 200]


def main(names):
    with tempfile.TemporaryDirectory() as folder:
        site = Installation(Path(folder))
        options = {"cwd": folder, "env": site.env | {"PYTHONPATH": str(Path(__file__).parents[2])}}

        def passes(name):
            command = [sys.executable, "-m", __spec__.name, "--one", name]
            return try_requests(site) if name == "requests" else not subprocess.run(command, **options).returncode

        try:
            return [name for name in names if not passes(name)]
        finally:
            site.close()


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        os.environ["OPENBLAS_NUM_THREADS"] = "1"  # each thread's buffer would count against the cap
        sys.exit(not try_one(sys.argv[2]))
    failed = main(sys.argv[1:] or [*TRIALS, "requests"])
    sys.exit(f"Not refused: {', '.join(failed)}" if failed else 0)
