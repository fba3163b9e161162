"""Makes one of the stored databases, which every later version must open. Add one when the tables have changed much.

python -m tests.stored.make_database NAME [CHECKOUT]

CHECKOUT is the folder of the version that is to fill it, which is this one by default.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
KEY = "The secret key of the stored databases, which guards nothing real."


def main(name, checkout=HERE.parents[1]):
    with tempfile.TemporaryDirectory() as home:
        env = os.environ | {"CROWDHUB_HOME": home, "CROWDHUB_SECRET_KEY": KEY, "DATABASE_URL": "", "REDIS_URL": ""}
        filling = [sys.executable, HERE / "filling.py", HERE / "databases" / f"{name}.json"]
        subprocess.run(filling, env=env | {"PYTHONPATH": str(Path(checkout).resolve())}, check=True)
        stored = b"".join(file.read_bytes() for file in Path(home).glob("crowdhub.sqlite3*"))
        for path in (home, sys.prefix, Path(checkout).resolve()):
            assert str(path).encode() not in stored, f"The database names {path}."
        # A backup leaves the tables at the version that they are.
        backing_up = [sys.executable, "-m", "crowdhub", "backup", HERE / "databases" / f"{name}.zip"]
        subprocess.run(backing_up, env=env, check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
