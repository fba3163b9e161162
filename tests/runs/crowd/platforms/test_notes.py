from runs.crowd.platforms import registry
from runs.crowd.platforms.base import Platform
from tests.lab import crowd_task, texts


def test_a_platform_finds_its_notes_after_a_failure(lab, monkeypatch):
    found = []

    class Forgetful(Platform):
        name, title = "forgetful", "Forgetful"

        def publish(self, hire):
            found.append(dict(hire.notes))
            if not hire.notes:
                hire.remember(listing="asked for")
                raise ConnectionError

    monkeypatch.setitem(registry._built_in, Forgetful.name, Forgetful)
    lab.run({"ask": crowd_task(platform="forgetful") | {"retries": 1, "retry_delay": 0}}, items=texts(2))
    assert found == [{}, {"listing": "asked for"}]
