import shutil

import pytest

from tests.installation import Installation


@pytest.fixture
def lab(transactional_db):
    from tests.lab import Lab

    return Lab()


@pytest.fixture(scope="session")
def migrated_database(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("migrated"))
    installation.python("from django.db import connection; connection.close()")
    return installation.home / "crowdhub.sqlite3"


@pytest.fixture
def installation(tmp_path, migrated_database):
    """A fresh home with no server running."""
    installation = Installation(tmp_path)
    installation.home.mkdir()
    shutil.copy(migrated_database, installation.home)
    yield installation
    installation.close()


@pytest.fixture
def site(installation):
    """A fresh home with `crowdhub serve` running."""
    installation.serve()
    yield installation
    assert "Traceback" not in installation.log, installation.log
