import os
import shutil
import signal

import pytest
from hypothesis import HealthCheck, settings

from tests import servers
from tests.installation import Installation

# The same examples every time, and no limit on time, so that a failure is never a busy machine's.
settings.register_profile("steady", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("steady")

# A shell's background job ignores Ctrl-C, and every command that the tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def flush_empties_the_ledger():
    """The database is emptied after each test, which the ledger would refuse."""
    from django.db.backends.base.operations import BaseDatabaseOperations

    from runs.money import guard

    flush = BaseDatabaseOperations.execute_sql_flush

    def unguarded_flush(operations, statements):
        guard.remove(operations.connection)
        flush(operations, statements)
        guard.install(operations.connection)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(BaseDatabaseOperations, "execute_sql_flush", unguarded_flush)
        yield


@pytest.fixture
def lab(transactional_db):
    from django_q.brokers import get_broker

    from tests.lab import Lab

    get_broker("queue default").purge_queue()  # Redis is not emptied with the database
    return Lab()


@pytest.fixture(scope="session")
def migrated_database(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("migrated"), database_url="")
    installation.python("from django.db import connection; connection.close()")
    return installation.home / "crowdhub.sqlite3"


@pytest.fixture(scope="session")
def migrated_postgres(tmp_path_factory):
    """The address of a database to copy, on the server that the tests run on. It has no secret key yet."""
    installation = Installation(tmp_path_factory.mktemp("migrated"))
    installation.python("from workflows.models import Setting; Setting.objects.all().delete()")
    yield installation.env["DATABASE_URL"]
    installation.close()


@pytest.fixture
def sqlite_installation(tmp_path, migrated_database):
    """A fresh home on SQLite, whatever the tests run on."""
    installation = Installation(tmp_path, database_url="")
    installation.home.mkdir()
    shutil.copy(migrated_database, installation.home)
    yield installation
    installation.close()


@pytest.fixture
def installation(request, tmp_path):
    """A fresh home with no server running."""
    if not (server := os.environ.get(servers.DATABASE_VARIABLE)):
        yield request.getfixturevalue("sqlite_installation")
        return
    url = servers.create_database(server, like=request.getfixturevalue("migrated_postgres"))
    installation = Installation(tmp_path, url)
    installation.home.mkdir()
    yield installation
    installation.close()
    servers.drop_database(url)


@pytest.fixture
def postgres():
    """A server of the test's own, which it may stop, pause and restart."""
    if not os.environ.get(servers.DATABASE_VARIABLE):
        pytest.skip("runs under `make test-cluster`")
    with servers.Postgres() as server:
        yield server


@pytest.fixture
def redis():
    """A server of the test's own, which it may stop, pause, flush and restart."""
    if not os.environ.get(servers.DATABASE_VARIABLE):
        pytest.skip("runs under `make test-cluster`")
    with servers.Redis() as server:
        yield server


@pytest.fixture
def cluster(tmp_path, postgres, redis):
    """A fresh home on those two, with no CrowdHub running. `another_machine` gives more homes."""
    installation = Installation(tmp_path, postgres.url, redis.url)
    installation.python("")
    yield installation
    installation.close()


@pytest.fixture
def site(installation):
    """A fresh home with `crowdhub serve` running."""
    installation.serve()
    yield installation
    assert "Traceback" not in installation.log, installation.log
