import pytest

from runs import reports
from runs.models import Run
from tests.lab import code, crowd_task, states, texts
from tests.runs.crowd.people import with_gold

OPTIONS = ["a", "b", "c", "d"]
QUESTIONS = [
    ({"ask": "choice", "options": ["0.5", "1.5"]}, "choice", str),
    ({"ask": "choice", "options": OPTIONS, "multiple": True}, "multiple", list),
    ({"ask": "likert"}, "rating", float),
    ({"ask": "slider"}, "rating", float),
    ({"ask": "number"}, "rating", float),
    ({"ask": "pairwise", "first": "text", "second": "other", "tie": True}, "pairwise", str),
    ({"ask": "ranking", "options": OPTIONS, "top": 2}, "ranking", list),
    ({"ask": "highlight", "column": "text", "labels": OPTIONS}, "spans", list),
    ({"ask": "boxes", "column": "image"}, "boxes", list),
    ({"ask": "text"}, "text", str),
]


def port(report, label, name):
    return reports.block_outputs(Run.objects.get(pk=report["run"]), label)[name].data()


def aggregate(*after, **params):
    return {"type": "aggregate", "after": list(after), "params": params}


def test_every_question_is_aggregated_as_its_own_kind(lab):
    task = [question | {"name": f"q{n}"} for n, (question, _, _) in enumerate(QUESTIONS)]
    blocks = {
        "ask": {"type": "do", "params": {"task": task, "votes_per_item": 5}},
        "all": {"type": "concatenate", "after": ["ask"]},
        **{f"q{n}": aggregate("all", label=f"q{n}") for n in range(len(task))},
    }
    items = [row | {"other": f"Plant {row['id']}", "image": "https://example.org/a.png"} for row in texts(6)]
    report = lab.run(blocks, items=items, simulate=True)

    for n, (_, kind, cell) in enumerate(QUESTIONS):
        assert port(report, f"q{n}", "model")[0]["kind"] == kind
        assert [(type(row["label"]), row["votes"]) for row in report["outputs"][f"q{n}"]] == [(cell, 5)] * 6
    assert {row["contestant"] for row in port(report, "q5", "scores")} == {"text", "other"}


def test_a_method_or_kind_that_the_researcher_chose_stands(lab):
    blocks = {
        "ask": {"type": "do", "params": {"task": [{"ask": "likert", "name": "label"}]}},
        "by method": aggregate("ask", method="majority"),
        "by kind": aggregate("ask", kind="choice"),
    }
    report = lab.run(blocks, items=texts(2), simulate=True)

    assert [port(report, label, "model")[0]["kind"] for label in ("by method", "by kind")] == ["choice", "choice"]


@pytest.mark.parametrize(
    ("quality", "after", "params", "is_anchored"),
    [
        ({"gold_column": "label_gold"}, ["ask"], {}, True),
        ({"gold_column": "label_gold"}, ["ask", "ask.gold"], {}, True),
        ({"gold_column": "label_gold"}, ["ask"], {"use_gold": False}, False),
        ({}, ["ask", "ask.gold"], {}, True),
    ],
)
def test_gold_answers_reach_the_model_and_stay_out_of_the_labels(lab, quality, after, params, is_anchored):
    blocks = {"ask": crowd_task(quality=quality | {"training": 1, "test": 1}), "labels": aggregate(*after, **params)}
    report = lab.run(blocks, items=with_gold(12, 4), simulate=True)
    gold, answers = port(report, "ask", "gold"), port(report, "ask", "out")

    assert [row["item"] for row in report["outputs"]["labels"]] == [str(n) for n in range(1, 13)]
    assert len(answers) == 36
    assert {row["worker"] for row in gold} == {row["worker"] for row in answers}
    assert "g0" not in {row["item"] for row in gold}
    assert port(report, "labels", "model")[0]["known_answers"] == (len(gold) if is_anchored else 0)


def test_a_blocks_row_count_leaves_out_its_side_ports(lab):
    blocks = {
        "ask": crowd_task(quality={"gold_column": "label_gold"}),
        "labels": aggregate("ask"),
        "halves": {"type": "split", "after": ["labels"]},
    }
    report = lab.run(blocks, items=with_gold(12, 4), simulate=True)
    rows = {label: view["rows"] for label, view in reports.snapshot(report["run"])["blocks"].items()}

    assert port(report, "ask", "gold")
    assert rows == {"ask": 36, "labels": 12, "halves": 12}


def test_work_on_the_unsure_items_is_skipped_where_there_are_none(lab):
    blocks = {
        "sure": aggregate(method="majority", min_confidence=0.5),
        "strict": aggregate(method="majority", min_confidence=0.9),
        "after sure": code("return 1", "sure.unsure"),
        "after strict": code("return 1", "strict.unsure"),
    }
    answers = [{"item": 1, "worker": worker, "label": label} for worker, label in zip("abc", "xxy", strict=True)]
    found = states(lab.run(blocks, items=answers))

    assert (found["after sure"], found["after strict"]) == ("skipped", "finished")
