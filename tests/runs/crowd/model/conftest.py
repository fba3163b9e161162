import pytest

from runs.connections.services import add_connection
from runs.crowd.platforms.model import retries
from tests.runs.crowd.model.stand_in import KEY, ModelServer


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def local(lab, server, monkeypatch):
    """The stand-in as a connection, with short pauses between tries."""
    monkeypatch.setattr(retries, "FIRST_PAUSE", 0.001)
    return add_connection(name="local", kind="openai", url=server.url, secret=KEY, by=None, allow_private=True)
