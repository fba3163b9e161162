import os
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import psutil

from tests.lab import code

FILL = """
from tests.crowdhub.test_admin import fill
from tests.lab import Lab
from runs import retention
from runs.models import Queue
fill(Lab(), "First")
retention.keep_for(90)
Queue.objects.create(name="with\\0NUL")
"""
# Through Django's own serialiser, which shares nothing with the copying.
EVERYTHING = """
from django.apps import apps
from django.core import serializers
for model in apps.get_models():
    if not model._meta.proxy:
        added = {"Setting": {"name__contains": "fingerprint"}, "AuditEntry": {"what__startswith": "Moved the"}}
        rows = model._base_manager.exclude(**added.get(model.__name__, {}))
        print(serializers.serialize("json", rows.order_by("pk")))
"""
NEW_PROJECT = "from workflows.models import Project; print(Project.objects.create(name='New').pk)"


def test_an_installation_moves_whole_and_its_runs_carry_on(sqlite_installation, postgres):
    home = sqlite_installation
    home.python(FILL)
    home.sql("DELETE FROM runs_cluster")
    home.serve("--workers", 1)
    run = home.detach({"ask": {"type": "approval"}, "after": code("return 42", "ask")}, name="Waiting")
    assert "Set DATABASE_URL" in home.command("move-to-postgres").stderr

    home.env["DATABASE_URL"] = postgres.url
    assert "CrowdHub is running on this home" in home.command("move-to-postgres").stderr
    home.kill()
    with closing(sqlite3.connect(home.home / "crowdhub.sqlite3", isolation_level=None)) as old:
        # Silent, as if paused, but its process exists: it would wake, and pay from the old file.
        born = datetime.fromtimestamp(psutil.Process().create_time(), UTC).replace(tzinfo=None)
        old.execute("UPDATE runs_cluster SET pid = ?, started_at = ?, seen_at = '2020-01-01'", [os.getpid(), str(born)])
        assert "CrowdHub is running on this home" in home.command("move-to-postgres").stderr
        old.execute("DELETE FROM runs_cluster")
    home.python(NEW_PROJECT)
    assert "target database is in use: it has projects" in home.command("move-to-postgres").stderr
    home.sql("DELETE FROM workflows_project")

    home.env["DATABASE_URL"] = ""
    home.python("from workflows.models import Project; Project.objects.create(name='Deleted').delete()")
    before = home.python(EVERYTHING)
    home.env["DATABASE_URL"] = postgres.url
    done = home.command("move-to-postgres")

    assert done.returncode == 0, done.stderr
    assert home.python(EVERYTHING) == before
    assert home.sql("SELECT via FROM workflows_auditentry WHERE what = 'Moved the installation to PostgreSQL'") == [
        ("command",)
    ]
    with closing(sqlite3.connect(home.home / "crowdhub.sqlite3.moved")) as old:
        [(last,)] = old.execute("SELECT seq FROM sqlite_sequence WHERE name = 'workflows_project'")
    assert home.sql("SELECT MAX(id) FROM workflows_project")[0][0] < last == int(home.python(NEW_PROJECT)) - 1
    assert home.report("approve", run, "ask", "--wait")["outputs"] == {"after": 42}
    home.env["DATABASE_URL"] = ""
    assert "has moved to PostgreSQL" in home.command("status", run).stderr
