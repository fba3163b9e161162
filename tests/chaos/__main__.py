"""The long runs, behind `make chaos` and `make soak`. See docs/faults.md."""

import argparse
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()  # for the tests' helpers; the installation under test has a home of its own

from tests.chaos import campaign, soak  # noqa: E402

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("what", choices=["faults", "soak"])
parser.add_argument("database", choices=["sqlite", "postgres"])
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--count", type=int, default=216, help="of faults")
parser.add_argument("--only", default="", help="only the faults whose names hold this text")
parser.add_argument("--minutes", type=float, default=20, help="of the soak")
options = parser.parse_args()

signal.signal(signal.SIGTERM, signal.default_int_handler)
folder, on_postgres = Path(tempfile.mkdtemp(prefix="crowdhub-chaos-")), options.database == "postgres"
print(f"On {options.database}, with the home and the log in {folder}", flush=True)
if options.what == "soak":
    problems = soak.run(folder, on_postgres, options.minutes)
else:
    problems = campaign.run(folder, on_postgres, options.seed, options.count, options.only)
if problems:
    print(*problems[:50], sep="\n")
    sys.exit(f"Problems: {len(problems)}. The home and the log are kept.")
shutil.rmtree(folder)
print("Every check holds.")
