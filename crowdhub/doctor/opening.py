"""What must hold before Django is loaded, which would create a home and a key where there are none."""

import os

from django.core.exceptions import ImproperlyConfigured

from crowdhub.doctor.findings import Findings, error, ok
from crowdhub.home import home_path
from crowdhub.startup import open_home
from workflows.errors import Refusal

AS_THE_SERVER = "Run this as the user, and with the variables, that the server has."


def home() -> Findings:
    folder = home_path()
    key = folder / "secret_key"
    if not os.access(folder, os.F_OK):
        yield error(f"There is no folder {folder}.", f"{AS_THE_SERVER} `crowdhub serve` creates a new installation.")
    elif not (folder.is_dir() and os.access(folder, os.R_OK | os.W_OK | os.X_OK)):
        yield error(f"{folder} is not a folder that this user may write to.", AS_THE_SERVER)
    elif not os.environ.get("CROWDHUB_SECRET_KEY", "").strip() and not (
        key.is_file() and os.access(key, os.R_OK) and key.read_bytes().strip()
    ):
        yield error(
            f"{key} is missing, empty or unreadable, and CROWDHUB_SECRET_KEY is not set.",
            f"{AS_THE_SERVER} If the key is gone, put your copy back first: any other command makes a new one.",
        )
    else:
        yield ok(str(folder))


def settings() -> Findings:
    try:
        open_home(migrate=False)
    except (Refusal, ImproperlyConfigured, ValueError) as fault:
        yield error(str(fault), "Correct it in the server's environment.")
    else:
        yield ok("They load.")
