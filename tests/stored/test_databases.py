"""Databases that earlier versions made. Never make one again to get a test passing: write a migration."""

import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.installation import Installation
from tests.stored.make_database import KEY

STORED = sorted((Path(__file__).parent / "databases").glob("*.zip"))
CARRY_ON = """
import json
from django.conf import settings
from django.test import Client
from django.contrib.auth.models import User
from runs import reports
from runs.connections.models import Connection
from runs.connections.secrets import secret_of
from runs.engine import sweeper, tasks
from runs.models import Run
from runs.money.models import Entry
from tests.runs.crowd.people import Person
settings.ALLOWED_HOSTS.append("testserver")
found = {{"reports": [reports.report(run.pk) for run in Run.objects.order_by("pk")]}}
client = Client()
client.force_login(User.objects.get())
for run in Run.objects.all():
    blocks = [f"/api/runs/{{run.pk}}/block/?label={{step.label}}" for step in run.steps.all()]
    assert {{client.get(page).status_code for page in [run.get_absolute_url(), *blocks]}} == {{200}}
Person({link!r}).work()
sweeper.sweep()
tasks.work()
found["carried_on"] = reports.report({waiting})
found["secret"] = "".join(map(secret_of, Connection.objects.all()))
found["spent"] = sum(entry.amount for entry in Entry.objects.all())
print(json.dumps(found, default=str))
"""


def is_within(old, new):
    """A later version may say more."""
    if isinstance(old, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    return len(old) == len(new) and all(map(is_within, old, new)) if isinstance(old, list) else old == new


def assert_no_row_is_lost(old_file, new_file):
    with closing(sqlite3.connect(old_file)) as old, closing(sqlite3.connect(new_file)) as new:
        for (table,) in old.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"):
            rows = old.execute(f"SELECT * FROM {table}")
            columns = ", ".join(f'{table}."{column[0]}"' for column in rows.description)
            assert set(rows) <= set(new.execute(f"SELECT {columns} FROM {table}")), table


@pytest.mark.parametrize("file", STORED, ids=lambda file: file.stem)
def test_it_opens_whole_and_its_waiting_run_carries_on(file, tmp_path):
    """On SQLite it is upgraded where it lies. On PostgreSQL it is restored."""
    facts, home = json.loads(file.with_suffix(".json").read_text()), Installation(tmp_path)
    home.env["CROWDHUB_SECRET_KEY"] = KEY
    try:
        if home.env["DATABASE_URL"]:
            assert (done := home.command("restore", file)).returncode == 0, done.stderr
        else:
            with zipfile.ZipFile(file) as archive:
                old, new = (archive.extract("crowdhub.sqlite3", folder) for folder in (tmp_path, home.home))
            assert "carries on: 1." in (done := home.command("upgrade")).stdout, done.stderr
            assert_no_row_is_lost(old, new)
        found = json.loads(home.python(CARRY_ON.format(**facts)))
    finally:
        home.close()

    assert [report["state"] for report in facts["reports"]] == ["finished", "failed", "finished", "waiting"]
    assert is_within(facts["reports"], found["reports"])
    assert (found["secret"], found["spent"]) == (facts.get("secret", ""), facts.get("spent", 0))
    labels = found["carried_on"]["outputs"]["labels"]
    assert [(row["item"], row["label"], row["votes"]) for row in labels] == [(item, "yes", 2) for item in "1234"]
