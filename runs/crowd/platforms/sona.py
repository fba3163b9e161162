"""SONA participant pools. The server asks for each credit, so that no participant sees the credit token."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from pydantic import Field

from runs.connections.errors import Unanswered
from runs.connections.kinds import Kind, register_kind
from runs.connections.lookup import find_connection, picker
from runs.connections.models import Connection
from runs.crowd.platforms.base import Declined, Ending, Outcome, Person, Platform, TryLater, TurnedAway
from runs.crowd.platforms.recruiter import read_id
from runs.crowd.platforms.registry import register_platform
from workflows.blocks.base import Parameters
from workflows.errors import Refusal

if TYPE_CHECKING:
    import httpx

CREDIT_PATH = "services/SonaAPI.svc/WebstudyCredit"
MAX_BYTES = 100_000
BUSY = (429, 503)


@dataclass(frozen=True)
class Reply:
    status: int
    is_granted: bool = False
    errors: str = ""


def ask_for_credit(connection: Connection, survey_code: str) -> Reply:
    """The body says what happened, whatever the status. One that cannot be read is neither a grant nor an error."""
    asked = {"experiment_id": connection.options.experiment_id, "survey_code": survey_code}
    with connection.client(max_bytes=MAX_BYTES) as client:
        response = client.get(CREDIT_PATH, params=asked)
    try:
        document = _read_xml(response.content)
    except (expat.ExpatError, ValueError, LookupError):
        return Reply(response.status_code)
    faults = (text for each in document.iterfind("WebstudyCreditResult/Errors") for text in each.itertext())
    errors = " ".join(" ".join(faults).split())[:300]
    status = document.findtext("WebstudyCreditResult/Result/credit_status", "").strip()
    return Reply(response.status_code, status == "G" and not errors, errors)


def _read_xml(content: bytes) -> Element:
    """Without prefixes, which SONA's own sample does not declare, and without a DTD, where entities would be."""

    def refuse(*_: object) -> None:
        raise ValueError("It has a DTD.")

    parser, tree = expat.ParserCreate(), TreeBuilder()
    parser.StartDoctypeDeclHandler = refuse
    parser.StartElementHandler = lambda name, _: tree.start(name.rpartition(":")[2], {})
    parser.EndElementHandler = lambda name: tree.end(name.rpartition(":")[2])
    parser.CharacterDataHandler = tree.data
    parser.Parse(content, True)
    return tree.close()


@register_kind
class SonaStudy(Kind):
    name = "sona"
    title = "SONA"
    hint = (
        "One connection for each SONA study. Its server-side completion URL holds all three parts: the URL is "
        "https://SCHOOL.sona-systems.com, the secret is `credit_token`, and the setting is `experiment_id`."
    )

    class Settings(Parameters):
        experiment_id: int = Field(ge=1, le=10**12)

    def sign(self, request: "httpx.Request", secret: str) -> None:
        request.url = request.url.copy_set_param("credit_token", secret)

    def test(self, connection: Connection) -> str:
        """An empty code is nobody's, so nothing can be granted."""
        reply = ask_for_credit(connection, "")
        if not reply.errors:
            raise Refusal(f"The server answered HTTP {reply.status}, but not as SONA does. Check the URL.")
        if "credit_token" in reply.errors or "experiment_id" in reply.errors:
            raise Refusal(f"SONA says: {reply.errors}")
        return f"SONA was asked to credit nobody, and did not object to the token. It says: {reply.errors}"


@register_platform
class Sona(Platform):
    """A university's pool. CrowdHub grants the credit of everybody who completes."""

    name = "sona"
    title = "SONA"
    ids_span_studies = False

    class Params(Parameters):
        connection: str = Field("", description="Of this SONA study.", json_schema_extra=picker("sona"))

    def check_live(self, project_id: int) -> None:
        find_connection(project_id, self.params.connection, kind="sona")

    def entry_link(self, link: str) -> str:
        return f"{link}?survey_code=%SURVEY_CODE%"

    def identify(self, query: Mapping[str, str]) -> Person:
        code = read_id(query, "survey_code")
        if not code.isalnum():
            raise TurnedAway
        # SONA may well read 007 as 7, and one person must not count as two.
        return Person(str(int(code)) if code.isdecimal() else code)

    def ending(self, study: Any, person: Person, outcome: Outcome) -> Ending:
        return Ending(text="credit_follows" if outcome == "completed" else "give_back")

    def settle(self, study: Any, person: Person) -> None:
        connection = find_connection(study.workflow.project_id, self.params.connection, kind="sona")
        reply = ask_for_credit(connection, person.id)
        if reply.is_granted:
            return
        if reply.errors:
            raise Declined(f"SONA says: {reply.errors}")
        if reply.status in BUSY:
            raise TryLater(f"SONA is busy (HTTP {reply.status}).")
        if 300 <= reply.status < 500:
            raise Declined(f"SONA answered HTTP {reply.status}. Check the connection's URL.")
        raise Unanswered(f"SONA's reply (HTTP {reply.status}) does not say whether the credit was granted.")
