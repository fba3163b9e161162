import pytest
from pytest import approx

from tests.workflows.blocks.harness import column, run, table
from workflows.errors import BlockError


def scores(*tables, **params):
    return {row["statistic"]: row for row in run("evaluate", *tables, **params)["summary"]}


def test_classes_are_scored_as_in_the_guide_of_scikit_learn():
    output = run("evaluate", table(truth=[0, 1, 2, 0, 1, 2], label=["0", "2", 1.0, 0, 0, 1]), kind="choices")
    assert column(output["summary"], "value") == approx([1 / 3, 2 / 9, 1 / 3, 4 / 15], abs=1e-6)
    assert column(output["classes"], "f1") == [0.8, 0, 0]
    assert column(output["confusion"], "count") == [2, 0, 0, 1, 0, 1, 0, 2, 0]


@pytest.mark.parametrize(("right", "count", "ends"), [(81, 263, (0.2553, 0.3662)), (0, 20, (0, 0.1611))])
def test_the_interval_of_independent_labels_is_wilsons(right, count, ends):
    # Newcombe (1998), "Two-sided confidence intervals for the single proportion", table I.
    found = scores([{"item": n, "truth": "a", "label": "ab"[n >= right]} for n in range(count)])["Accuracy"]
    assert (found["low"], found["high"]) == approx(ends, abs=5e-5)


def test_repeating_answers_does_not_narrow_the_interval():
    rows = [{"item": n, "worker": w, "truth": "a", "label": "ab"[n % 4 == 0]} for n in range(40) for w in range(25)]
    raw, once = scores(rows)["Accuracy"], scores(rows[::25])["Accuracy"]
    assert (raw["low"], raw["high"]) == approx((once["low"], once["high"]), abs=0.01)


def test_numbers_get_errors():
    found = scores(table(truth=[3, -0.5, 2, 7], label=[2.5, 0, "2", 8]))
    assert [row["value"] for row in found.values()] == approx([0.5, 0.375**0.5, 0.25, 0.98487], abs=1e-5)
    with pytest.raises(BlockError, match="found “many”"):
        scores(table(truth=[1], label=["many"]), kind="numbers")


def test_a_second_input_is_the_truth_and_whatever_is_missing_is_counted():
    labels = table(condition="aaaab", item=[1, 2, 3, 9, 1], label=["x", "x", None, "x", "y"])
    truth = table(item="1234", label="xyxy")
    output = run("evaluate", labels, truth)
    assert output == run("evaluate", truth, labels, truth_from="p0")
    rows = [row for row in output["summary"] if row["statistic"] == "Accuracy"]
    counts = [[row[name] for name in ("value", "scored", "without_truth", "without_label")] for row in rows]
    assert counts == [[0.5, 2, 1, 2], [0, 1, 0, 3]]
    assert output["classes"][1].items() >= {"class": "y", "precision": None, "note": "Never given as a label."}.items()
    with pytest.raises(BlockError, match="item “1” two different"):
        run("evaluate", labels, table(item="11", truth="xy"))


def test_one_condition_is_never_taken_for_the_truth_of_another():
    first, second = (table(condition=name, item="1", label="x") for name in "ab")
    with pytest.raises(BlockError, match="no column “truth”"):
        run("evaluate", first, second)


def test_sets_match_in_any_order():
    rows = table(label=[["a", "b"]], truth=[["b", "a"]])
    assert [scores(rows, kind=kind)["Accuracy"]["value"] for kind in ("choices", "sets")] == [0, 1]


@pytest.mark.parametrize("tables", [[[]], [[], []], [table(label="x", truth=[None])], [table(item="1", label="x"), []]])
def test_nothing_to_score_is_null_with_a_reason(tables):
    (found,) = scores(*tables).values()
    assert found["value"] is None and "No row has both" in found["note"]
