import pytest

from runs import clock
from runs.crowd.platforms.prolific import client
from tests.prolific import prolific_server
from tests.runs.crowd.prolific.world import World


@pytest.fixture
def world(lab, settings, monkeypatch):
    settings.PUBLIC_URL = "https://hub.lab.example"
    monkeypatch.setattr(client, "PAUSES", (0,))
    with prolific_server() as prolific:
        world, now = World(lab, prolific), clock.now
        monkeypatch.setattr(clock, "now", lambda: now() + world.seconds_skipped)
        yield world


@pytest.fixture
def prolific(world):
    return world.prolific
