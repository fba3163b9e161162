from runs.connections.services import change_connection
from tests.installation import wait_until
from tests.lab import crowd_task


def model_task(**params):
    return {"ask": crowd_task(**{"platform": "model", "connection": "local", "model": "tiny", **params})}


def configure(connection, **settings):
    change_connection(connection, by=None, settings=settings)


def counts(report):
    block = report["blocks"]["ask"]
    return block["answers_collected"], block["answers_reused"], block["answers_missing"]


def to_the_end(lab, run):
    return wait_until(lambda: (report := lab.finish(run))["state"] in ("finished", "failed") and report, interval=0.01)
