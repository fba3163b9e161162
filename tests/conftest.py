import shutil

import pytest
from hypothesis import HealthCheck, settings

from tests.installation import Installation

# The same examples every time, and no limit on time, so that a failure is never a busy machine's.
settings.register_profile("steady", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("steady")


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
