import json
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from crowdhub.backups import archive
from tests.installation import Installation, wait_until
from tests.lab import crowd_task, texts
from tests.participants import Browser
from tests.stored.make_database import HERE, KEY
from workflows.errors import Refusal

SMALL = HERE / "databases" / "02-money-and-platforms.zip"
UPLOAD = """
from workflows.models import MediaContent
content = MediaContent.objects.create(hash="h", size=256, content_type="image/png")
content.pieces.create(number=0, data=bytes(range(256)))
"""
SESSIONS = """
from django.contrib.auth.models import User
from django.contrib.sessions.backends.db import SessionStore
User.objects.create_user("grace")
for session in [SessionStore() for _ in range(150)]:
    session.create()
    print(session.session_key)
"""
ANSWERS = "SELECT page.id, units, unit_id FROM crowd_answer JOIN crowd_page page USING (participant_id)"


@pytest.fixture
def empty(tmp_path):
    (tmp_path / "other").mkdir()
    installation = Installation(tmp_path / "other")
    yield installation
    installation.close()


def altered(folder, **changes):
    with zipfile.ZipFile(SMALL) as old, zipfile.ZipFile(file := folder / "altered.zip", "w") as new:
        new.writestr("backup.json", json.dumps(json.loads(old.read("backup.json")) | changes))
        new.writestr("crowdhub.sqlite3", old.read("crowdhub.sqlite3"))
    return file


def test_a_backup_taken_under_load_has_every_answer_acknowledged_before_it_began(site, empty):
    secrets = [*site.python(UPLOAD + SESSIONS).split(), (site.home / "secret_key").read_text()]
    site.write("home/plugins/_shared.py", "SCALE = 7")
    run = site.detach({"ask": crowd_task(votes=20)}, "--items", site.write("items.json", texts(1000)))
    [(link,)] = wait_until(lambda: site.sql("SELECT '/tasks/' || token || '/' FROM crowd_study"))
    wait_until(lambda: site.sql("SELECT 1 FROM crowd_order WHERE is_open"))
    acknowledged, enough, file = [], Event(), site.folder / "backup.zip"

    def take_part():
        browser = Browser(site.port, link).get()
        while not enough.wait(0.02):
            browser.post(form := browser.form())
            acknowledged.extend((int(form["page"]), int(nth)) for nth in re.findall(r"u(\d+)-", " ".join(form)))
            browser = browser if browser.form() else Browser(site.port, link).get()

    with ThreadPoolExecutor(4) as pool:
        try:
            people = [pool.submit(take_part) for _ in range(4)]
            wait_until(lambda: len(acknowledged) >= 100)
            before = set(acknowledged)
            done = site.command("backup", file)
        finally:
            enough.set()
    assert [person.result() for person in people] and len(acknowledged) > len(before)
    assert "The secret key is not in it" in done.stdout, done.stderr
    assert file.stat().st_mode & 0o777 == 0o600 and not list(site.folder.glob(".unfinished*"))
    with zipfile.ZipFile(file) as written:
        content = b"".join(map(written.read, written.namelist()))
    assert not any(secret.encode() in content for secret in secrets)
    assert site.sql("SELECT COUNT(*) FROM django_session")[0][0] >= 150
    assert "CrowdHub is running on this database" in site.command("restore", file).stderr
    site.kill()

    done = empty.command("restore", file, "--key", site.home / "secret_key")

    assert "Outside effects are held" in done.stdout and "Withdraw again" in done.stdout, done.stderr
    rows = [(page, json.loads(units), unit) for page, units, unit in empty.sql(ANSWERS)]
    assert before <= {(page, units.index(unit) + 1) for page, units, unit in rows if unit in units}
    [(answers,)] = empty.sql("SELECT COUNT(*) FROM crowd_answer")
    assert empty.sql("SELECT collected FROM crowd_order") == [(answers,)]  # of the same moment
    assert [bytes(data) for (data,) in empty.sql("SELECT data FROM workflows_mediapiece")] == [bytes(range(256))]
    for name in ("plugins/_shared.py", "secret_key"):
        assert (empty.home / name).read_text() == (site.home / name).read_text()
    assert empty.sql("SELECT state FROM runs_run WHERE id = ?", run) in ([("waiting",)], [("running",)])


def test_each_refusal_leaves_the_home_empty_and_a_lost_key_loses_no_answer(empty, tmp_path):
    (key := tmp_path / "key").write_text(KEY + "\n")
    content = bytearray(SMALL.read_bytes())
    content[len(content) // 2] ^= 1
    (damaged := tmp_path / "damaged.zip").write_bytes(content)
    for arguments, said in [
        ((SMALL,), "If the key is lost for good, use --new-key"),
        ((SMALL, "--key", damaged), "is not the backup's secret key"),
        ((damaged, "--key", key), "is damaged"),
        ((altered(tmp_path, migrations=[["runs", "9999_later"]]), "--key", key), "is from a newer version"),
    ]:
        done = empty.command("restore", *arguments)
        assert (done.returncode, said in done.stderr, list(empty.home.iterdir())) == (2, True, []), done.stderr

    assert (done := empty.command("restore", SMALL, "--new-key")).returncode == 0, done.stderr
    assert empty.sql("SELECT COUNT(*) FROM crowd_answer") == [(archive.read_manifest(SMALL).counts["answers"],)]
    with pytest.raises(Exception, match="append-only"):
        empty.sql("DELETE FROM money_entry")
    assert "This installation is not empty" in empty.command("restore", SMALL, "--key", key).stderr
    assert (empty.home / "secret_key").read_text() != KEY


@pytest.mark.parametrize(
    ("changes", "said"),
    [({"format": 2}, "newer version"), ({"files": ["plugins/../secret_key"]}, "damaged"), ({"counts": 3}, "damaged")],
)
def test_a_manifest_that_this_version_did_not_write_is_refused(tmp_path, changes, said):
    with pytest.raises(Refusal, match=said):
        archive.read_manifest(altered(tmp_path, **changes))


@pytest.mark.parametrize("length", [0, 100, -10])
def test_a_file_that_was_cut_short_is_refused(tmp_path, length):
    (file := tmp_path / "short.zip").write_bytes(SMALL.read_bytes()[:length])
    with pytest.raises(Refusal, match="damaged, or is not a backup"):
        archive.read_manifest(file)
