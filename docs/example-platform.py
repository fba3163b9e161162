# ruff: noqa: ANN001, ANN003, ANN201, ANN202 - the methods have the types of those in Platform
from pydantic import Field

from crowdhub.plugins import (
    Declined,
    Ending,
    Parameters,
    Person,
    Platform,
    TurnedAway,
    find_connection,
    picker,
    read_id,
)


class LabPanel(Platform):
    """Our lab's own panel, which lists studies and awards points."""

    title = "Lab panel"

    class Params(Parameters):
        connection: str = Field("", json_schema_extra=picker("http"))
        points: int = Field(10, ge=1, description="For each person who completes.")

    def check_live(self, project_id):
        find_connection(project_id, self.params.connection, kind="http")

    def publish(self, hire):
        # A PUT under our own key can be repeated, so a crash makes no second listing.
        self._ask(hire.project_id, "PUT", f"listings/{hire.order.pk}", json={"link": hire.link}).raise_for_status()

    def stop(self, hire):
        self._ask(hire.project_id, "DELETE", f"listings/{hire.order.pk}").raise_for_status()

    def entry_link(self, link):
        return ""

    def identify(self, query):
        return Person(read_id(query, "member"))

    def verify(self, study, person):
        if not self._ask(study.workflow.project_id, "GET", "members", params={"id": person.id}).is_success:
            raise TurnedAway
        return person

    def ending(self, study, person, outcome):
        return Ending(text="Your points are on their way." if outcome == "completed" else "")

    def settle(self, study, person):
        award = {"member": person.id, "points": self.params.points}
        response = self._ask(study.workflow.project_id, "POST", "points", json=award)
        if response.is_client_error:
            raise Declined(f"The panel refused the points (HTTP {response.status_code}).")
        response.raise_for_status()

    def _ask(self, project_id, method, path, **request):
        with find_connection(project_id, self.params.connection, kind="http").client() as client:
            return client.request(method, path, **request)
