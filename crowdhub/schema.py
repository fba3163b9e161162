"""Which version of the tables a database has, told by its migrations."""

from collections.abc import Collection
from pathlib import Path

from django.apps import apps
from django.apps.registry import Apps
from django.db import connections
from django.db.migrations.recorder import MigrationRecorder

from workflows.errors import Refusal

Migration = tuple[str, str]  # the app's label, and the file's name


def known() -> set[Migration]:
    # By file name, which is several times quicker than having Django load every migration.
    return {
        (app.label, file.stem)
        for app in apps.get_app_configs()
        for file in Path(app.path, "migrations").glob("[0-9]*.py")
    }


def applied(alias: str = "default") -> set[Migration]:
    return set(MigrationRecorder(connections[alias]).applied_migrations())


def lacking(done: Collection[Migration], *, subject: str = "The database") -> set[Migration]:
    """Refuses a newer version's tables, which this code would misread or damage."""
    ours = known()
    if newer := sorted(set(done) - ours):
        raise Refusal(
            f"{subject} is from a newer version of CrowdHub: it has the change {'.'.join(newer[-1])}, which this"
            " version does not know. Install the newer version. Nothing was changed."
        )
    return ours - set(done)


def models_at(done: Collection[Migration]) -> Apps:
    """The models as they were after these migrations."""
    from django.db.migrations.loader import MigrationLoader

    return MigrationLoader(None).project_state(sorted(done)).apps if lacking(done) else apps
