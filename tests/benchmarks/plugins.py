"""What plug-ins, switches, live logs and commands cost each step: python -m tests.benchmarks.plugins"""

import os
import shutil
import statistics
import tempfile
import timeit
from pathlib import Path

from crowdhub.startup import open_home

EXAMPLE = Path(__file__).parents[2] / "docs" / "example-plugin" / "near_duplicates.py"


def show(name, call, repeat):
    call()
    print(f"{name:40} {statistics.median(timeit.repeat(call, number=1, repeat=repeat)) * 1000:8.3f} ms")


def main(home):
    os.environ["CROWDHUB_HOME"] = home
    open_home(migrate=False)
    from workflows.blocks.base import Context
    from workflows.blocks.shell import Shell
    from workflows.plugins.catalogue import find_type

    Path(home, "plugins").mkdir()
    shutil.copy(EXAMPLE, Path(home, "plugins"))
    show("find a built-in type, with its switch", lambda: find_type("lambda"), 5000)
    show("find and build a plug-in", lambda: find_type("near_duplicates").build({"column": "a"}), 2000)
    for name, block, repeat in [
        ("warm Python lambda", find_type("lambda").build({"code": "return 1"}), 2000),
        ("the same, printing", find_type("lambda").build({"code": "print(1)"}), 2000),
        ("shell: true", Shell.build({"program": "true"}), 100),
        ("shell: a million lines", Shell.build({"program": "seq", "arguments": [10**6], "output": "lines"}), 3),
    ]:
        show(name, lambda block=block: block.run(Context({})), repeat)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder)
