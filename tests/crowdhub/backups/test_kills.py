import signal

import pytest

from crowdhub.backups import archive
from tests.crowdhub.backups.test_restoring import SMALL, empty  # noqa: F401
from tests.stored.make_database import KEY

ANSWERS = archive.read_manifest(SMALL).counts["answers"]


def kill_after(point, installation, *arguments):
    process = installation.spawn(*arguments, signalled=(signal.SIGKILL, point))
    assert process.wait(150) == -signal.SIGKILL


@pytest.fixture
def key(tmp_path):
    (file := tmp_path / "key").write_text(KEY)
    return file


def test_killed_restores_and_backups_leave_nothing_in_the_way_of_the_next(empty, key):  # noqa: F811
    # With the key moved into the home; on PostgreSQL, also with one table written.
    points = ["restoring:_files_moved", *["copying:_write"] * bool(empty.env["DATABASE_URL"])]
    for point in points:
        kill_after(point, empty, "restore", SMALL, "--key", key)

    assert (done := empty.command("restore", SMALL, "--key", key)).returncode == 0, done.stderr
    assert empty.sql("SELECT COUNT(*) FROM crowd_answer") == [(ANSWERS,)]
    assert (empty.home / "secret_key").read_text() == KEY

    file = empty.folder / "backup.zip"
    kill_after("zipfile:writestr", empty, "backup", file)

    [left] = empty.folder.glob(".unfinished-*")
    assert not file.exists() and left.stat().st_mode & 0o777 == 0o700
    assert (done := empty.command("backup", file)).returncode == 0, done.stderr
    assert archive.read_manifest(file).counts["answers"] == ANSWERS


def test_a_restore_that_is_killed_once_its_data_is_in_place_is_whole_and_held(empty, key):  # noqa: F811
    kill_after("restoring:_install", empty, "restore", SMALL, "--key", key)

    assert empty.sql("SELECT COUNT(*) FROM crowd_answer") == [(ANSWERS,)]
    assert (empty.home / "secret_key").read_text() == KEY
    assert empty.python("from runs.connections.holds import effects_are_held; print(effects_are_held())") == "True"
