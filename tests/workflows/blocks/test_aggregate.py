import pytest

from tests.workflows.blocks.harness import column, run, table
from workflows.errors import BlockError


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
        {"item": "1", "label": "x", "confidence": 0.7, "votes": 1, "tie": False}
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
def test_a_tie_is_flagged_and_goes_to_the_label_that_sorts_first(method, labels):
    assert run("aggregate", table(item="11", worker="ab", label=labels), method=method) == [
        {"item": "1", "label": "x", "confidence": 0.5, "votes": 2, "tie": True}
    ]


def test_an_answer_without_a_worker_names_its_row():
    with pytest.raises(BlockError, match="Row 2 has an answer but no “worker”"):
        run("aggregate", table(item="11", worker=["a", None], label="xx"))


def test_too_many_classes_are_refused_with_a_remedy_that_works():
    rows = table(item=range(4000), worker="a" * 4000, label=range(4000))
    with pytest.raises(BlockError, match=r"4,000 different labels.*majority"):
        run("aggregate", rows)
    assert len(run("aggregate", rows, method="majority")) == 4000
