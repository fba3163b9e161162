"""The engine on the real database, with this process as its only worker."""

from runs import reports
from runs.engine import sweeper, tasks
from runs.services import RunOptions, start_run
from workflows.models import Project
from workflows.validation import parse_spec
from workflows.values import Value
from workflows.versions import save_workflow


def code(text, *after, **options):
    return {"type": "lambda", "after": list(after), "params": {"code": text}, **options}


def crowd_task(*after, votes=3, per_page=2, question="Is it a cat?", cache=None, **params):
    task = [
        {"show": "text", "column": "text"},
        {"ask": "choice", "name": "label", "question": question, "options": ["yes", "no"]},
    ]
    params = {"task": task, "votes_per_item": votes, "items_per_page": per_page, **params}
    return {"type": "do", "after": list(after), "params": params, "cache": cache}


def texts(count):
    return [{"id": number, "text": f"Animal {number}"} for number in range(1, count + 1)]


class Lab:
    def __init__(self, name="Lab"):
        self.project = Project.objects.create(name=name)

    def save(self, blocks, name="Study", **document):
        spec = parse_spec({"name": name, "blocks": blocks, **document})
        return save_workflow(project=self.project, spec=spec).workflow

    def start(self, blocks, *, name="Study", items=None, recording=None, **options):
        options |= {"items": items and Value.of(items), "recording": recording and Value.of(recording)}
        return start_run(workflow=self.save(blocks, name), options=RunOptions(**options))

    def work(self):
        """Runs every step that can run now."""
        sweeper.sweep()
        tasks.work()

    def finish(self, run):
        self.work()
        run.refresh_from_db()
        return reports.report(run.pk)

    def run(self, blocks, **options):
        return self.finish(self.start(blocks, **options))


def states(report):
    return {label: block["state"] for label, block in report["blocks"].items()}
