from runs.connections.services import add_connection
from runs.crowd.platforms.prolific.models import Listing
from tests.prolific import TOKEN, prolific_server
from tests.runs.crowd.platforms.contract import Driver
from tests.runs.crowd.prolific.world import Visitor


class ProlificDriver(Driver):
    name, budget = "prolific", "£10"
    ids = ("60ffe5c8371090c7041d4711", "60ffe5c8371090c7041d4712")

    def __init__(self, lab, stack):
        super().__init__(lab, stack)
        self.prolific = stack.enter_context(prolific_server())
        self.prolific.is_slow = False
        self.params = {"reward": "£1", "estimated_minutes": 5, "max_per_participant": 2}
        add_connection(name="p", kind="prolific", url=self.prolific.url, secret=TOKEN, by=None, allow_private=True)

    def link_for(self, person_id):
        return self.prolific.take_place(participant=person_id)["link"]

    def answer(self):
        for person_id in self.ids:
            Visitor(self.prolific, id=person_id).work().go_back()

    def calls(self):
        return len(self.prolific.calls)

    def is_recruiting(self):
        return self.prolific.study["status"] == "ACTIVE"

    def catch_up(self):
        Listing.objects.update(due_at=0)
        super().catch_up()
