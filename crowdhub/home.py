"""The folder that holds an installation's state."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs

from workflows.errors import Refusal

SHORTEST_KEY = 50


def home_path() -> Path:
    return Path(os.environ.get("CROWDHUB_HOME") or platformdirs.user_data_dir("crowdhub")).expanduser().resolve()


def home_folder() -> Path:
    folder = home_path()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def secret_key(home: Path) -> str:
    if given := os.environ.get("CROWDHUB_SECRET_KEY", "").strip():
        if len(given) < SHORTEST_KEY:
            raise Refusal(f"CROWDHUB_SECRET_KEY needs at least {SHORTEST_KEY} random characters.")
        return given
    path = home / "secret_key"
    if not path.exists():
        # Linking a finished file lets two first commands race, and both read the winner's whole key.
        with tempfile.NamedTemporaryFile("w", dir=home) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    return path.read_text().strip()  # a copy made by hand may end in a line break
