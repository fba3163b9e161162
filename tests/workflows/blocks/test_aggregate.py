from random import Random

import pytest

from tests.workflows.blocks.harness import aggregate, column, run, table
from workflows.errors import BlockError

SOLE = pytest.approx(0.74, abs=0.001)  # the confidence in one vote


def test_ids_and_choices_compare_and_come_out_as_text():
    rows = table(item=[1, "1", 1.0], worker=[7, 8, 9], label=[0, "0", 1])
    assert run("aggregate", rows, method="majority") == [
        {"item": "1", "label": "0", "confidence": 0.666667, "votes": 3, "tie": False}
    ]


def test_only_columns_that_are_constant_in_every_item_are_carried():
    rows = table(item="1122", worker="abab", label="xxyy", text="sstt", note="uuvw", seconds=[2] * 4)
    rows[0]["rare"] = rows[1]["rare"] = 5
    assert [list(row.items())[5:] for row in run("aggregate", rows)] == [
        [("text", "s"), ("rare", 5)],
        [("text", "t"), ("rare", None)],
    ]


def test_an_input_column_with_an_outputs_name_moves_aside():
    row = {"id": 1, "who": "a", "says": "x", "item": "i", "label": "gold", "source_label": "old", "votes": 9}
    assert run("aggregate", [row], item="id", worker="who", label="says") == [
        {"item": "1", "label": "x", "confidence": SOLE, "votes": 1, "tie": False}
        | {"id": 1, "source_item": "i", "source_source_label": "gold", "source_label": "old", "source_votes": 9}
    ]


def test_each_condition_is_aggregated_alone():
    rows = table(item="1111", worker="abcd", label="xxyy", condition="AABB")
    result = run("aggregate", rows)
    assert [(row["condition"], row["label"], row["votes"]) for row in result] == [("A", "x", 2), ("B", "y", 2)]
    assert result[:1] == run("aggregate", rows[:2])


def test_a_question_called_condition_is_not_an_experimental_condition():
    rows = table(item="111", worker="abc", condition=["flu", "flu", "cold"])
    assert column(run("aggregate", rows, label="condition"), "label") == ["flu"]


def test_empty_answers_are_no_votes_and_their_items_stay():
    result = run("aggregate", table(item="1112", worker="abca", label=["", None, "x", " "]))
    assert [(row["item"], row["label"], row["votes"]) for row in result] == [("1", "x", 1), ("2", None, 0)]


@pytest.mark.parametrize("method", ["majority", "dawid_skene"])
@pytest.mark.parametrize("labels", ["xy", "yx"])
def test_a_tie_is_flagged_and_goes_to_the_same_worker_whatever_the_spelling(method, labels):
    assert run("aggregate", table(item="11", worker="ab", label=labels), method=method) == [
        {"item": "1", "label": labels[0], "confidence": 0.5, "votes": 2, "tie": True}
    ]


def test_an_answer_without_a_worker_names_its_row():
    with pytest.raises(BlockError, match="Row 2 has an answer but no “worker”"):
        run("aggregate", table(item="11", worker=["a", None], label="xx"))


def test_too_many_classes_are_refused_with_a_remedy_that_works():
    rows = table(item=range(4000), worker="a" * 4000, label=range(4000))
    with pytest.raises(BlockError, match=r"4,000 different labels.*majority"):
        run("aggregate", rows, method="dawid_skene")
    assert len(run("aggregate", rows, method="majority")) == len(run("aggregate", rows, kind="choice")) == 4000


def test_side_ports_give_the_unsure_items_each_workers_quality_and_the_model():
    rows = [{"item": item, "worker": who, "label": "xy"[item % 2]} for item in range(20) for who in "abc"]
    rows += [{"item": item, "worker": "z", "label": "x"} for item in range(21)]
    result = aggregate(rows)
    assert result["unsure"] == result["out"][20:]
    quality = {row["worker"]: row["quality"] for row in result["workers"]}
    assert quality["z"] < 0.6 < 0.9 < quality["a"]
    [model] = result["model"]
    assert (model["kind"], model["items"], model["workers"], model["answers"]) == ("choice", 21, 4, 81)
    assert model["description"].startswith("a blend of ")
    assert "unsure" not in aggregate(rows, min_confidence=0)


def test_gold_answers_decide_whom_to_believe_and_get_no_label_themselves():
    rows = table(item="111", worker="abc", label="xyy")
    gold = [
        {"item": item, "worker": who, "label": "xyz"[item % 2 if who == "a" else 2]}
        | {"_gold_answers": {"label": ["x", "y"]}}
        for item in range(6)
        for who in "abc"
    ]
    result = aggregate(rows, gold)
    assert [(row["item"], row["label"], row["votes"], len(row)) for row in result["out"]] == [("1", "x", 3, 5)]
    assert column(result["workers"], "known_answers") == [6, 6, 6]
    assert aggregate(rows, gold, use_gold=False) == aggregate(rows)


def test_two_known_answers_for_one_item_are_refused():
    with pytest.raises(BlockError, match="“known” has both “x” and “y” for item “1”"):
        run("aggregate", table(item="11", worker="ab", label="xx", known="xy"), truth="known")


def copying_crowd():
    """Eight honest workers are right two times in three. Five more give one random answer between them."""
    random, rows, truths = Random(1), [], {}
    for item in range(400):
        truth, copied = truths.setdefault(str(item), random.choice("abc")), random.choice("abc")
        labels = [truth if random.random() < 0.5 else random.choice("abc") for _ in range(8)] + [copied] * 5
        known = truth if item < 40 else None
        rows += [{"item": item, "worker": n, "label": label, "known": known} for n, label in enumerate(labels)]
    return rows, truths


def test_known_answers_expose_workers_who_copy_each_other():
    rows, truths = copying_crowd()
    labels = run("aggregate", rows, truth="known")[40:]
    assert sum(row["label"] == truths[row["item"]] for row in labels) / len(labels) > 0.9


def test_labels_that_often_overrule_the_majority_are_pointed_out():
    rows, _ = copying_crowd()
    assert "goes against most of the votes" in aggregate(rows)["model"][0]["note"]
    assert aggregate([row for row in rows if row["worker"] < 8])["model"][0]["note"] is None


def test_ties_fall_the_same_way_under_pseudonyms_in_the_same_order():
    rows = [{"item": item, "worker": worker, "label": worker} for item in range(50) for worker in "ab"]
    labels = column(run("aggregate", rows, method="majority"), "label")
    renamed = [row | {"worker": f"person {row['worker']}"} for row in rows]
    assert column(run("aggregate", renamed, method="majority"), "label") == labels
    assert 15 <= labels.count("a") <= 35
