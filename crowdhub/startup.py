"""Opening the home: Django set up, and the database created or migrated."""

import fcntl
import gc
import os
from pathlib import Path

from workflows.errors import Refusal


def open_home(*, migrate: bool = True) -> None:
    import django
    from django.conf import settings
    from django.db import DatabaseError

    # Start-up and large graphs make many objects and few cycles, so Python's usual 700 spends a fifth of the time.
    gc.set_threshold(30_000)
    os.environ["DJANGO_SETTINGS_MODULE"] = "crowdhub.settings"
    try:
        django.setup()
        with (settings.HOME / "migrate.lock").open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # two first commands may start together
            if migrate and _lacks_migrations():
                from django.core.management import call_command

                call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    except (OSError, DatabaseError) as error:
        raise Refusal(f"Cannot open CrowdHub's data: {error}. Check the folder that CROWDHUB_HOME names.") from None


def _lacks_migrations() -> bool:
    # By file name, which is several times quicker than having Django load every migration.
    from django.apps import apps
    from django.db import connection
    from django.db.migrations.recorder import MigrationRecorder

    applied = MigrationRecorder(connection).applied_migrations()
    return any(
        (app.label, file.stem) not in applied
        for app in apps.get_app_configs()
        for file in Path(app.path, "migrations").glob("[0-9]*.py")
    )
