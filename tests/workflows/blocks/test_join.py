import pytest

from tests.workflows.blocks.harness import build, run, table
from workflows.errors import BlockError

LEFT = table(item=[1, 2, None], a="xyz")
RIGHT = table(item=["1", "3", ""], b="pqr")
MATCH = [{"item": 1, "a": "x", "b": "p"}]
LEFT_REST = table(item=[2, None], a="yz", b=[None, None])
RIGHT_REST = table(item=["3", ""], a=[None, None], b="qr")


@pytest.mark.parametrize(
    ("how", "rows"),
    [
        ("inner", MATCH),
        ("left", MATCH + LEFT_REST),
        ("right", MATCH + RIGHT_REST),
        ("outer", MATCH + LEFT_REST + RIGHT_REST),
        ("left_only", LEFT[1:]),
        ("right_only", RIGHT[1:]),
    ],
)
def test_keys_compare_as_text_and_empty_ones_match_nothing(how, rows):
    assert run("join", LEFT, RIGHT, how=how) == rows
    assert build("join", how=how).check({"l": ["item", "a"], "r": ["item", "b"]}) == list(rows[0])


def test_clashing_columns_lose_nothing():
    left, right = [{"item": 1, "id": "l", "x": 1, "right_x": 2}], [{"id": 1, "x": 3, "right_x": 4}]
    assert run("join", left, right, right_key="id") == [
        left[0] | {"right_id": 1, "right_right_x": 3, "right_right_right_x": 4}
    ]


def test_a_key_of_several_columns_must_be_whole_and_the_same():
    rows = table(a=[1, 1, 1], b=[1, 2, None])
    assert run("join", rows, rows, key=["a", "b"], how="inner") == rows[:2]


def test_a_skipped_parent_joins_as_an_empty_table():
    assert run("join", LEFT, []) == LEFT
    assert run("join", [], RIGHT, how="outer") == RIGHT


def test_repeated_keys_give_every_pair_until_the_limit():
    assert len(run("join", table(item="aa"), table(item="aaa"))) == 6
    with pytest.raises(BlockError, match="1,002,001 rows; the limit is 1,000,000"):
        run("join", table(item="a" * 1001), table(item="a" * 1001))


def test_a_wrong_number_of_parents_or_a_missing_key_is_reported_before_a_run():
    with pytest.raises(BlockError, match="needs two inputs"):
        build("join").check({"l": None})
    with pytest.raises(BlockError, match="input “truth” has no column “item”"):
        build("join").check({"labels": None, "truth": ["id"]})
