from runs.connections.services import add_connection
from tests.runs.crowd.model.stand_in import KEY, ModelServer
from tests.runs.crowd.platforms.contract import Driver


class Models(Driver):
    name, budget, ids = "model", "$1", ()

    def __init__(self, lab, stack):
        self.lab, self.server = lab, stack.enter_context(ModelServer())
        fields = {"url": self.server.url, "secret": KEY, "settings": {"prices": "* 0.15 0.60"}}
        add_connection(name="local", kind="openai", by=None, allow_private=True, **fields)
        self.params = {"connection": "local", "model": ["tiny", "large"]}

    def answer(self):
        """Models need no visit."""

    def calls(self):
        return len(self.server.requests)
