import json

import pytest

from crowdhub.cli import running
from runs.models import Run
from runs.services import RunOptions, start_run
from tests.lab import code, crowd_task, texts
from workflows import validation
from workflows.errors import Refusal
from workflows.items import add_items
from workflows.models import Version


@pytest.fixture
def start(lab, tmp_path):
    def start(blocks, *parameters, simulate=False, **document):
        (file := tmp_path / "study.json").write_text(json.dumps({"name": "Study", "blocks": blocks, **document}))
        request = running.Request(None, None, None, simulate, None, 0, parameters, lab.project.name, False)
        return running.start_file(file, request, date="2027-03-01")

    return start


def test_a_file_is_validated_once_and_frozen_as_its_saved_version_would_be(start, monkeypatch):
    reviews, review = [], validation.Review
    monkeypatch.setattr(validation, "Review", lambda *arguments: reviews.append(arguments) or review(*arguments))

    run = start({"first": code("return '{{ date }}'", for_each=["a", "b"]), "last": code("return input", "first")})

    assert len(reviews) == 1
    assert start_run(workflow=run.workflow, options=RunOptions(date=run.date)).graph_id == run.graph_id


def test_a_file_whose_defaults_are_wrong_is_not_saved_though_this_run_would_do(start):
    blocks = {"pause": {"type": "delay", "params": {"seconds": "{{ params.seconds }}"}}}

    with pytest.raises(Refusal, match="seconds"):
        start(blocks, "seconds=1", parameters={"seconds": -1})

    assert not Version.objects.exists()


def test_items_that_change_while_the_budget_is_agreed_are_checked_again(lab, start, monkeypatch):
    def agree(quote, budget):
        add_items(project=lab.project, rows=[{"id": 1, "picture": "cat.png"}], replace=True)
        return budget

    add_items(project=lab.project, rows=texts(2))
    monkeypatch.setattr(running, "agree_on_budget", agree)

    with pytest.raises(Refusal, match="text"):
        start({"judge": crowd_task()}, simulate=True)

    assert not Run.objects.exists()
