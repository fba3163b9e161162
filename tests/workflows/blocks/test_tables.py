import statistics
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from tests.workflows.blocks.harness import build, column, run, table
from workflows.errors import BlockError

CONDITIONS = [{"column": "label", "value": "a"}]
READ_LABEL = {
    "aggregate": {},
    "filter": {"conditions": CONDITIONS},
    "route": {"rules": [{"port": "a", "conditions": CONDITIONS}]},
    "select": {"columns": "label"},
    "split": {"stratify": "label"},
    "summarise": {"group_by": "label"},
    "deduplicate": {"columns": "label"},
    "chart": {"x": "label"},
}


@pytest.mark.parametrize(("block", "params"), READ_LABEL.items())
def test_a_missing_column_is_reported_before_and_during_a_run_unless_there_are_no_rows(block, params):
    with pytest.raises(BlockError, match=r"no column “label”\. Did you mean “Label”"):
        build(block, **params).check({"default": ["item", "worker", "Label"]})
    with pytest.raises(BlockError, match="no column “label”"):
        run(block, [], [{"item": 1, "worker": 1}], **params)
    build(block, **params).check({"known": ["item"], "unknown": None})
    run(block, [], **params)


@pytest.mark.parametrize("block", ["aggregate", "filter", "select", "summarise", "deduplicate"])
def test_the_columns_promised_are_the_columns_given(block):
    row = {"item": 1, "worker": 1, "label": "a", "votes": 2}
    params = READ_LABEL[block] | ({"kind": "choice"} if block == "aggregate" else {})
    promised = build(block, **params).check({"p": list(row)})
    assert (promised["out"] if block == "aggregate" else promised) == list(run(block, [row], **params)[0])


def test_select_orders_drops_and_swaps_columns():
    rows = [{"a": 1, "b": 2, "c": 3}, {"a": 4}]
    assert [list(row.items()) for row in run("select", rows, columns=["c", "a"])] == [
        [("c", 3), ("a", 1)],
        [("c", None), ("a", 4)],
    ]
    swap = [{"column": "a", "to": "b"}, {"column": "b", "to": "a"}]
    assert run("select", rows[:1], drop="c", rename=swap) == [{"b": 1, "a": 2}]


def test_a_rename_never_overwrites_a_column():
    with pytest.raises(BlockError, match="both be called “b”"):
        run("select", [{"a": 1, "b": 2}], rename={"column": "a", "to": "b"})


def test_a_sample_is_set_by_its_seed_keeps_row_order_and_holds_smaller_samples():
    def sample(**params):
        return column(run("sample", table(x=range(200)), **params), "x")

    assert sample(size=10) == sample(size=5, unit="percent") == sorted(sample(size=10)) != sample(size=10, seed=1)
    assert len(sample(size=10)) == 10
    assert set(sample(size=10)) < set(sample(size=50))
    assert sample(size=999) == list(range(200))


@given(st.lists(st.sampled_from("abcd"), max_size=80), st.lists(st.integers(1, 9), min_size=2, max_size=4))
def test_a_split_loses_no_row_and_keeps_each_stratum_in_proportion(labels, shares):
    rows = table(x=range(len(labels)), label=labels)
    parts = [{"port": str(port), "share": share / 10} for port, share in enumerate(shares)]
    result = run("split", rows, parts=parts, stratify="label")
    assert sorted(row["x"] for part in result.values() for row in part) == list(range(len(rows)))
    for part, share in zip(result.values(), shares, strict=True):
        assert abs(len(part) - len(rows) * share / sum(shares)) < 1
        for label, count in Counter(labels).items():
            assert abs(column(part, "label").count(label) - count * len(part) / len(rows)) < len(shares) - 1


def test_a_split_is_set_by_its_seed():
    rows = table(x=range(50))
    assert run("split", rows, seed=1) == run("split", rows, seed=1) != run("split", rows, seed=2)


def test_concatenate_can_say_where_each_row_came_from():
    tables = [{"a": 1}], [], [{"b": 2}]
    assert run("concatenate", *tables) == [{"a": 1}, {"b": 2}]
    assert run("concatenate", *tables, source_column="from") == [{"a": 1, "from": "p0"}, {"b": 2, "from": "p2"}]
    with pytest.raises(BlockError, match="already has a column “a”"):
        run("concatenate", *tables, source_column="a")


def test_deduplicate_keeps_the_first_or_last_and_every_row_with_an_empty_key():
    rows = table(doi=[1, None, "1", None], n=range(4))
    assert column(run("deduplicate", rows, columns="doi"), "n") == [0, 1, 3]
    assert column(run("deduplicate", rows, columns="doi", keep="last"), "n") == [1, 2, 3]


def test_whole_rows_are_repeats_whatever_the_order_of_their_columns():
    rows = [{"a": 1, "b": 2}, {"b": 2, "a": 1}, {"a": 1}, {"a": 1, "b": None}]
    assert run("deduplicate", rows) == [rows[0], rows[2]]


def test_summaries_leave_out_empty_cells():
    rows = table(g=[1, "1", 1, 1, 1, None], x=[1, "2", 2, 7, None, ""])
    functions = ["count", "distinct", "sum", "mean", "median", "min", "max", "sd"]
    summaries = [{"name": "rows"}] + [{"function": function, "column": "x"} for function in functions]
    full, empty = run("summarise", rows, group_by="g", summaries=summaries)
    assert list(full) == ["g", "rows", *(f"{function}_x" for function in functions)]
    assert list(full.values()) == [1, 5, 4, 3, 12, 3, 2, 1, 7, pytest.approx(statistics.stdev([1, 2, 2, 7]))]
    assert list(empty.values()) == [None, 1, 0, 0, *[None] * 6]


@pytest.mark.parametrize(
    ("function", "cells", "result"),
    [
        ("sum", [2**53, 1], 2**53 + 1),
        ("sum", [0.1] * 10, 1),
        ("sd", [0.1] * 3, 0),
        ("sd", [1e9 + 1, 1e9 + 2, 1e9 + 3], 1),
        ("sd", [5], None),
        ("mean", [True, False, False, False], 0.25),
    ],
)
def test_summaries_are_exact_where_plain_arithmetic_is_not(function, cells, result):
    assert run("summarise", table(x=cells), summaries={"function": function, "column": "x", "name": "y"}) == [
        {"y": result}
    ]


def test_no_rows_count_as_zero():
    assert run("summarise", []) == [{"count": 0}]


def test_averaging_text_is_an_error():
    with pytest.raises(BlockError, match="needs numbers in “x”, but found “NA”"):
        run("summarise", table(x=[1, "NA"]), summaries={"function": "mean", "column": "x"})


@pytest.mark.parametrize(
    ("block", "params", "message"),
    [
        ("summarise", {"group_by": "count"}, "Two output columns are called “count”"),
        ("summarise", {"summaries": [{"function": "mean"}]}, "needs a column"),
        ("split", {"parts": [{"port": "a"}, {"port": "a"}]}, "Two parts are called “a”"),
        ("sample", {"size": 0.1}, "set the unit to percent"),
        ("select", {"columns": "a", "rename": {"column": "b", "to": "c"}}, "renamed but not kept"),
        ("join", {"right_key": ["a", "b"]}, "as many columns"),
        ("aggregate", {"label": "item"}, "three different columns"),
        ("chart", {"kind": "scatter", "x": "a"}, "needs a column for `y`"),
    ],
)
def test_parameters_that_cannot_work_are_refused(block, params, message):
    with pytest.raises(ValidationError, match=message):
        build(block, **params)
