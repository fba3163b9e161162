import pytest
from pydantic import ValidationError

from tests.workflows.blocks.harness import build, column, run, table
from workflows.errors import BlockError


def when(operator, value="", column="x"):
    return {"column": column, "operator": operator, "value": value}


@pytest.mark.parametrize(
    ("operator", "value", "cells", "kept"),
    [
        ("greater_than", "9", [10, 9, "10", 9.5, None, ""], [10, "10", 9.5]),
        ("<=", 0.5, [0.5, 0.6, "-1e3"], [0.5, "-1e3"]),
        ("equals", "1.0", [1, 1.0, 2, "1.00"], [1, 1.0]),
        ("equals", 7, [7, "7", "007"], [7, "7"]),
        ("equals", "007", [7, "7", "007"], ["007"]),
        ("equals", "9007199254740993", [2**53, 2**53 + 1], [2**53 + 1]),
        ("equals", True, [True, False, "true", None], [True, "true"]),
        ("equals", "False", [True, False], [False]),
        ("not_equals", "a", ["a", "A", None], ["A", None]),
        ("contains", "CAT", ["a cat", "dog", None], ["a cat"]),
        ("not_empty", None, [0, False, "", " ", None], [0, False]),
    ],
)
def test_filter_keeps_the_matching_rows(operator, value, cells, kept):
    assert column(run("filter", table(x=cells), conditions=[when(operator, value)]), "x") == kept


def test_conditions_combine_as_all_or_any_on_ragged_rows():
    rows, both = [{"x": 1, "y": 1}, {"x": 1}, {"y": 2}], [when("=", 1), when("=", 1, "y")]
    assert run("filter", rows, conditions=both) == rows[:1]
    assert run("filter", rows, conditions=both, match="any") == rows[:2]


@pytest.mark.parametrize("cell", ["NA", "nan", "1e999", "1,5", [1]])
def test_ordering_a_cell_that_is_no_number_is_an_error(cell):
    with pytest.raises(BlockError, match="needs numbers in “x”"):
        run("filter", table(x=[1, cell]), conditions=[when("<", 3)])


@pytest.mark.parametrize(("condition", "message"), [(when("<", "b"), "compares numbers"), (when("="), "needs a value")])
def test_a_value_that_does_not_suit_its_operator_is_refused(condition, message):
    with pytest.raises(ValidationError, match=message):
        build("filter", conditions=[condition])


def test_route_gives_each_row_to_its_first_rule_and_leaves_out_empty_ports():
    limits = {"low": 1500, "never": 5, "middle": 2400}
    rules = [{"port": port, "conditions": [when("<", limit)]} for port, limit in limits.items()]
    rows = table(x=range(2500))
    assert build("route", rules=rules).ports() == ["low", "never", "middle", "rest"]
    assert run("route", rows, rules=rules) == {"low": rows[:1500], "middle": rows[1500:2400], "rest": rows[2400:]}


def test_a_port_name_cannot_hold_a_dot():
    with pytest.raises(ValidationError, match="dot"):
        build("route", rules=[{"port": "over 0.5", "conditions": [when(">", 0.5)]}])
