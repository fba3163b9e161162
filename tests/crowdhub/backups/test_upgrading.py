"""The next version is this one with two more migrations."""

import os
import socket
import subprocess
import sys
from datetime import UTC, datetime

from crowdhub.backups import archive

NEXT_VERSION = """
import sys
from crowdhub import settings
from crowdhub.cli import main
sys.path.insert(0, {folder!r})
settings.INSTALLED_APPS.append("later")
sys.argv[1:] = ["upgrade"]
main()
"""
MIGRATION = """
from django.db import migrations
class Migration(migrations.Migration):
    dependencies = {after!r}
    operations = [migrations.RunSQL({sql!r})]
"""


def test_an_upgrade_needs_no_server_running_backs_up_first_and_is_whole_or_nothing(installation):
    home = installation
    (home.folder / "later").mkdir()
    home.write("later/migrations/__init__.py", "")
    home.sql("INSERT INTO runs_queue (name) VALUES ('old')")

    def upgrade(last_sql="UPDATE runs_queue SET max_running = 1"):
        first = MIGRATION.format(after=[("runs", "0001_initial")], sql="UPDATE runs_queue SET name = 'new'")
        home.write("later/migrations/0001_first.py", first)
        home.write("later/migrations/0002_last.py", MIGRATION.format(after=[("later", "0001_first")], sql=last_sql))
        script = NEXT_VERSION.format(folder=str(home.folder))
        return subprocess.run([sys.executable, "-B", "-c", script], env=home.env, capture_output=True, text=True)

    now = datetime.now(UTC).replace(tzinfo=None)
    home.sql(
        "INSERT INTO runs_cluster (host, pid, pid_space, workers, url, queues, started_at, seen_at)"
        " VALUES (?, ?, '', 1, '', '[]', ?, ?)",
        *(socket.gethostname(), os.getpid(), str(now), str(now.replace(year=now.year + 4))),
    )
    assert "an older version of CrowdHub is running" in upgrade().stderr
    home.sql("DELETE FROM runs_cluster")

    failed = upgrade("UPDATE no_such_table SET name = ''")
    assert (failed.returncode, "The database is as it was" in failed.stderr) == (2, True), failed.stderr
    assert home.sql("SELECT name FROM runs_queue UNION SELECT app FROM django_migrations WHERE app = 'later'") == [
        ("old",)
    ]

    assert (done := upgrade()).returncode == 0, done.stderr
    assert home.sql("SELECT name, max_running FROM runs_queue") == [("new", 1)]
    [backup] = (home.home / "backups").iterdir()
    assert str(backup) in done.stderr and "later" not in dict(archive.read_manifest(backup).migrations)
    [(logged,)] = home.sql("SELECT what FROM workflows_auditentry WHERE kind = 'exported'")
    assert backup.name in logged
    assert "is from a newer version of CrowdHub" in home.command("status", 1).stderr
