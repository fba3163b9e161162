"""A researcher, participants and a watcher, who keep working through any fault and note what they were told."""

import html
import json
import re
import sqlite3
import threading
import time
import traceback
import uuid
from collections import Counter, defaultdict
from contextlib import ExitStack, suppress

import httpx
import psycopg
from websockets.exceptions import WebSocketException

from tests.chaos import workflows
from tests.lab import texts
from tests.prolific import TOKEN, prolific_server
from tests.runs.crowd.model.stand_in import KEY, ModelServer, completion, item_of
from tests.runs.live.test_sockets import open_socket

AT_ONCE = {"pipeline": 2}
REST_SECONDS = {"model": 3}  # between runs
OUT_OF_REACH = (httpx.TransportError, psycopg.OperationalError, sqlite3.OperationalError, OSError, WebSocketException)


class Over(Exception):
    """The workload has been told to stop."""


class Workload:
    """Use it in a `with`. Times are monotonic."""

    def __init__(self, stage, *, pace=0.4, hurries_prolific=False):
        self.stage, self._pace, self._hurries_prolific = stage, pace, hurries_prolific
        self.starts_runs, self.sends_twice = True, False
        self.answers, self.answered_at, self.heard_at = [], 0, 0  # the notes of acknowledged answers
        self.started, self.retried, self.first_seen = [], Counter(), {}
        self.events, self.rounds, self.surprises = defaultdict(list), defaultdict(list), []
        self.open_runs, self.looked_at = {}, 0  # each run's workflow and count of finished steps
        self._over, self._threads, self._stack, self._tls = (
            threading.Event(),
            [],
            ExitStack(),
            httpx.create_ssl_context(),
        )
        self._last_open = defaultdict(float)

    def __enter__(self):
        self.prolific = self._stack.enter_context(prolific_server())
        self.prolific.delay, answer = 0.02, self.prolific.answer

        def answer_and_note(method, path, *others):
            if found := re.search(r"/studies/(\w+)/$", path):
                self.rounds[found[1]].append((time.monotonic(), self.prolific.studies.get(found[1], {}).get("status")))
            return answer(method, path, *others)

        self.prolific.answer = answer_and_note
        model = self._stack.enter_context(ModelServer(delay=0.1))
        model.answer = lambda request: completion({"label": workflows.label_for(item_of(request)), "note": "None."})
        connections = [
            {"name": "prolific", "kind": "prolific", "url": self.prolific.url, "secret": TOKEN},
            {"name": "local", "kind": "openai", "url": model.url, "secret": KEY},
        ]
        given = {"items": texts(workflows.ITEMS), "connections": connections, "workflows": workflows.documents()}
        self.setup = json.loads(self.stage.site.python(workflows.SETUP.format(given=json.dumps(given))))
        self.api = self._stack.enter_context(self._client(headers={"Authorization": f"Bearer {self.setup['token']}"}))
        (self.stage.folder / "tallies").mkdir()
        return self

    def __exit__(self, *_):
        self.stop()
        self._stack.close()

    def begin(self):
        for job in (self._look, self._research, self._watch, self._come_by_link, *[self._come_from_prolific] * 2):
            self._threads.append(thread := threading.Thread(target=self._keep_at, args=[job], daemon=True))
            thread.start()

    def stop(self):
        self._over.set()
        for thread in self._threads:
            thread.join(30)

    def executions(self):
        """For each tally, how often each of its counted steps has begun."""
        return {file.name: Counter(file.read_text().split()) for file in (self.stage.folder / "tallies").iterdir()}

    def _client(self, **options):
        return httpx.Client(base_url=self.stage.site.url, timeout=60, trust_env=False, verify=self._tls, **options)

    def _keep_at(self, job):
        while not self._over.wait(0.25):
            try:
                job()
            except (Over, *OUT_OF_REACH):
                pass
            except Exception:
                self.surprises.append(traceback.format_exc())

    def _look(self):
        """Notes each step as it was when first seen committed."""
        began = time.monotonic()
        rows = self.stage.sql(
            "SELECT run.id, name, step.id, step.state, attempts, entry_id FROM runs_run run"
            " JOIN workflows_workflow workflow ON workflow.id = workflow_id"
            " JOIN runs_step step ON step.run_id = run.id WHERE run.ended_at IS NULL"
        )
        runs = {run: [name, 0] for run, name, *_ in rows}
        for run, _, step, state, attempts, entry in rows:
            if state == "finished":
                runs[run][1] += 1
                self.first_seen.setdefault(step, (attempts, entry))
        self.open_runs, self.looked_at = runs, began
        with self.prolific.lock:
            self.prolific.pass_time()

    def _research(self):
        """Keeps runs going, and retries a step that may not repeat by itself, as its message asks."""
        for run, label in self.stage.sql(
            "SELECT run_id, label FROM runs_step WHERE state = 'failed' AND label = 'once'"
            " AND error LIKE '%may not have%'"
        ):
            self.retried[run] += 1
            self.api.post(f"/api/runs/{run}/retry/", json={"label": label})
        going = Counter(
            workflow for (workflow,) in self.stage.sql("SELECT workflow_id FROM runs_run WHERE ended_at IS NULL")
        )
        for name, workflow in self.setup["workflows"].items():
            if going[workflow] >= AT_ONCE.get(name, 1):
                self._last_open[name] = time.monotonic()
            elif self.starts_runs and time.monotonic() - self._last_open[name] >= REST_SECONDS.get(name, 0):
                self._start(name, workflow)
        if self._hurries_prolific:
            self.stage.sql("UPDATE prolific_listing SET due_at = 0 WHERE quiet_since IS NULL AND holder = ''")

    def _start(self, name, workflow):
        tally = {"tally": str(self.stage.folder / "tallies" / uuid.uuid4().hex)}
        extras = {"parameters": tally} if name == "pipeline" else {"budget": "£50"}
        response = self.api.post("/api/runs/", json={"workflow": workflow, "source": "live", **extras})
        if response.is_success:
            self.started.append(response.json()["id"])
        elif response.status_code < 500:
            self.surprises.append(f"Starting {name} gave {response.status_code}: {response.text[:300]}")

    def _watch(self):
        """Follows one run to its end, and comes back from its last number as the page does."""
        unended = [run for run, events in self.events.items() if not events or events[-1][1] != "finished"]
        if not (runs := unended or [run for run, (name, _) in self.open_runs.items() if name == "pipeline"]):
            return
        events = self.events[runs[-1]]
        path = f"/ws/runs/{runs[-1]}/?after={events[-1][0] if events else 0}"
        with open_socket(self.stage.site, path, self.setup["session"]) as socket:
            while not (self._over.is_set() or (events and events[-1][1] == "finished")):
                with suppress(TimeoutError):
                    for event in json.loads(socket.recv(timeout=0.5)):
                        events.append((event["number"], event["run"]["state"]))
                        self.heard_at = time.monotonic()

    def _come_by_link(self):
        """To the oldest study that is open, so that another stands ready when it is full."""
        for (token,) in self.stage.sql(
            "SELECT token FROM crowd_study study JOIN crowd_job job ON study.id = study_id"
            " JOIN crowd_order placed ON job.id = job_id WHERE placed.is_open AND study.platform = 'link'"
            " ORDER BY placed.id LIMIT 1"
        ):
            self._take_part(f"/tasks/{token}/")

    def _come_from_prolific(self):
        prolific = self.prolific
        with prolific.lock:
            active = [study for study in prolific.studies.values() if study["status"] == "ACTIVE"]
            study = next((study for study in active if prolific.may_take_part(study, "anybody")), None)
            submission = study and prolific.take_place(study)
        while submission:
            page = self._take_part("/tasks/" + submission["link"].partition("/tasks/")[2])
            if code := re.search(r"complete\?cc=(\w+)", page):
                with prolific.lock:
                    return prolific.complete(submission, code[1])
            self._rest(1)
        return None

    def _take_part(self, link):
        """Gives the last page."""
        with self._client(headers={"X-Requested-With": "fetch"}) as browser:
            page = self._send(browser, link)
            while (form := _filled_in(page)).get("action") in ("start", "answers"):
                self._rest(self._pace)
                page = self._send(browser, link, form)
                if form["action"] == "answers":
                    self.answers += [value for value in form.values() if value.startswith("note-")]
                    self.answered_at = time.monotonic()
                if self.sends_twice:
                    page = self._send(browser, link, form)
            return page

    def _send(self, browser, link, form=None):
        """Tries again on the same failures as the task page's script."""
        while True:
            with suppress(httpx.TransportError):
                response = browser.request("POST" if form else "GET", link, data=form)
                if response.status_code < 500 and response.status_code != 429:
                    assert response.status_code == 200, f"{response.status_code} for {form}: {response.text[:300]}"
                    return response.text
            self._rest(0.5)

    def _rest(self, seconds):
        if self._over.wait(seconds):
            raise Over


def _filled_in(page):
    """Each answer has a note that no other has."""
    form = html.unescape(page.partition("</form>")[0])
    fields = dict(re.findall(r'name="(proof|action|page)" value="(\w+)"', form)[::-1])
    for item in form.split('class="item card')[1:]:
        label, note = dict.fromkeys(re.findall(r'name="(u[\d-]+)"', item))
        fields[label] = str(["yes", "no"].index(workflows.label_for(re.search(r"Animal (\d+)", item)[1])))
        fields[note] = f"note-{uuid.uuid4().hex}"
    return fields
