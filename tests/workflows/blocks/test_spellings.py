"""Truths come from another file than the labels, and so are often written in another way."""

import pytest

from tests.workflows.blocks.harness import aggregate, column, run, table

SPELLINGS = [
    (["yes", "no"], ["Yes", " NO"]),
    (["1", "0"], ["1.0", "0.0"]),
    ([1, 0], [True, False]),
    (["TRUE", "FALSE"], [1, 0]),
    ([["a", "b"], ["b"]], ['["B", "A"]', '["b"]']),
]


def accuracy(rows, **params):
    return next(row for row in run("evaluate", rows, **params)["summary"] if row["statistic"] == "Accuracy")


@pytest.mark.parametrize(("labels", "truths"), SPELLINGS)
def test_evaluate_and_compare_read_truths_in_the_labels_spelling(labels, truths):
    rows = table(item="1234", label=[*labels, *labels], truth=[*truths, truths[0], truths[0]], condition="aabb")
    assert accuracy([row | {"condition": "all"} for row in rows])["value"] == 0.75
    assert column(run("compare", rows, measures=["correct"])["conditions"], "mean") == [1, 0.5]


def test_a_known_answer_makes_no_class_of_its_own():
    rows = table(item="112233", worker="ababab", label=["yes"] * 4 + ["no"] * 2, known=["Yes"] * 2 + [None] * 4)
    output = aggregate(rows, truth="known")
    assert column(output["out"], "label") == ["yes", "yes", "no"]
    assert "“Yes” as “yes”" in output["model"][0]["note"]


def test_two_spellings_among_the_labels_stay_apart_with_a_warning():
    rows = table(item="1122", worker="abab", label=["US", "us", "US", "US"], truth=["US"] * 4)
    found = accuracy(rows)
    assert found["value"] == 0.75
    for note in found["note"], aggregate(rows)["model"][0]["note"], run("agreement", rows)["summary"][0]["note"]:
        assert "“US” and “us” count as different answers" in note


def test_truths_that_no_label_matches_are_pointed_out():
    found = accuracy(table(item="12", label=["cat", "dog"], truth=["c", "d"]))
    assert found["value"] == 0
    assert "No truth (such as “c”) occurs among the labels" in found["note"]


def test_rankings_agree_only_in_the_same_order():
    rows = table(item="1122", worker="abab", label=[["x", "y"], ["y", "x"], ["x", "y"], ["x", "y"]])
    alpha, *_, raw = run("agreement", rows)["summary"]
    assert raw["value"] == 0.5
    assert "read as rankings" in alpha["note"]
