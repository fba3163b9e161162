"""The folder that holds an installation's state."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs


def home_folder() -> Path:
    folder = Path(os.environ.get("CROWDHUB_HOME") or platformdirs.user_data_dir("crowdhub")).expanduser().resolve()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def secret_key(home: Path) -> str:
    path = home / "secret_key"
    if not path.exists():
        # Linking a finished file lets two first commands race, and both read the winner's whole key.
        with tempfile.NamedTemporaryFile("w", dir=home) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    return path.read_text()
