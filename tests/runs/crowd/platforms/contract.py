"""What a platform gives to join the contract tests: a subclass of `Driver`, in a module of drivers/."""

from runs.crowd.models import Study
from runs.crowd.recruiting import tending
from tests.runs.crowd.people import Person


class Driver:
    name = ""
    budget = None
    ids = ("4711001", "4711002")  # what the platform calls the people whom it sends; empty where it names nobody

    def __init__(self, lab, stack):
        """Starts any stand-in (`stack` is an ExitStack), stores the connection, and sets the block's own `params`."""
        self.lab, self.params = lab, {}

    def link_for(self, person_id):
        """The path and query that this person follows."""
        return Study.objects.filter(platform=self.name).latest("pk").link

    def answer(self):
        """Brings in every answer of a job that wants two votes for each of two items."""
        for person_id in self.ids or (None, None):
            Person(self.link_for(person_id)).work()

    def calls(self):
        """How many requests have reached the platform."""
        return 0

    def is_recruiting(self):
        """On the platform's side. None where CrowdHub puts nothing up."""
        return

    def catch_up(self):
        """Lets the engine and the background work go on until they rest."""
        for _ in range(3):
            self.lab.work()
            tending.work()
