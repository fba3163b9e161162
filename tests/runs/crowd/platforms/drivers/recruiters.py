import json
import shutil
from pathlib import Path

from django.conf import settings

from runs.connections.services import add_connection
from tests.loopback import Loopback
from tests.runs.crowd.platforms.contract import Driver

TOKEN = "9185d436e5f94b1581b0918162e8"


class Link(Driver):
    name, ids = "link", ()


class Connect(Driver):
    name = "connect"

    def __init__(self, lab, stack):
        self.lab, self.params = lab, {"completed_url": "https://connect.example.invalid/done/1"}

    def link_for(self, person_id):
        return f"{super().link_for(person_id)}?participantId={person_id}&assignmentId=A{person_id}&projectId=P1"


class Recruiter(Driver):
    name = "recruiter"

    def __init__(self, lab, stack):
        self.lab, self.params = lab, {"id_parameter": "pid", "completed_url": "https://panel.example.invalid/?u={id}"}

    def link_for(self, person_id):
        return f"{super().link_for(person_id)}?pid={person_id}"


class SonaServer(Loopback):
    def __init__(self):
        super().__init__()
        self.granted, self.mishaps = [], []

    def reply(self, request):
        assert (request.method, request.path) == ("GET", "/services/SonaAPI.svc/WebstudyCredit")
        if self.mishaps:
            return self.mishaps.pop(0)
        code, error = request.query["survey_code"], ""
        if (request.query["experiment_id"], request.query.get("credit_token")) != ("123", TOKEN):
            error = f"Invalid experiment_id or credit_token. {request.query.get('credit_token')}"
        elif not code.startswith("4711"):
            error = "Invalid survey_code."
        else:
            self.granted.append(code)
        errors = f"<a:Errors><b:string>{error}</b:string></a:Errors>" if error else '<a:Errors i:nil="true"/>'
        result = '<a:Result i:nil="true"/>' if error else "<a:Result><a:credit_status>G</a:credit_status></a:Result>"
        outcome = f'<WebstudyCreditResult xmlns:a="urn:a">{errors}{result}</WebstudyCreditResult>'
        return 200, f'<WebstudyCreditResponse xmlns="urn:sona">{outcome}</WebstudyCreditResponse>'


class Sona(Driver):
    name = "sona"

    def __init__(self, lab, stack):
        self.lab, self.params, self.server = lab, {}, stack.enter_context(SonaServer())
        fields = {"url": self.server.url, "secret": TOKEN, "settings": {"experiment_id": 123}, "allow_private": True}
        self.connection = add_connection(name="pool", kind="sona", by=None, **fields)

    def link_for(self, person_id):
        return f"{super().link_for(person_id)}?survey_code={person_id}"

    def calls(self):
        return len(self.server.requests)


class Panel(Loopback):
    def __init__(self):
        super().__init__()
        self.listings, self.points, self.is_down = set(), [], False

    def reply(self, request):
        if self.is_down:
            return 500, ""
        if request.path == "/members":
            return 200 if request.query["id"].startswith("4711") else 404, ""
        if request.path == "/points":
            self.points.append(json.loads(request.body))
        else:
            (self.listings.add if request.method == "PUT" else self.listings.discard)(request.path)
        return 200, ""


class PlugIn(Driver):
    """The one in the manual."""

    name = "lab_panel"

    def __init__(self, lab, stack):
        self.lab, self.params, self.server = lab, {"points": 5}, stack.enter_context(Panel())
        self.file = settings.HOME / "plugins" / "platforms" / "lab_panel.py"
        self.file.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(Path(__file__).parents[5] / "docs" / "example-platform.py", self.file)
        stack.callback(shutil.rmtree, self.file.parent)
        add_connection(name="panel", kind="http", url=self.server.url, allow_private=True, by=None)

    def link_for(self, person_id):
        return f"{super().link_for(person_id)}?member={person_id}"

    def calls(self):
        return len(self.server.requests)

    def is_recruiting(self):
        return bool(self.server.listings)
