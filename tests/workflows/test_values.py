import json

import pytest

from workflows.errors import BlockError
from workflows.values import Value, as_text


@pytest.mark.parametrize("data", [None, 0, "", [], [1, {"a": 1}], [{"a": None}, {"b": 2**64 - 1}], {"a": [1.5]}])
def test_any_json_value_comes_back_unchanged(data):
    assert Value.of(data).data() == json.loads(Value.parse(json.dumps(data).encode()).text()) == data


def test_a_table_knows_the_columns_of_all_its_rows_and_gives_any_page():
    rows = [{"n": n} for n in range(2500)] + [{"late": True}]
    table = Value.of(rows)

    assert (table.row_count, table.columns) == (2501, ["n", "late"])
    assert list(table.rows(990, 2010)) == rows[990:2010]
    assert list(table.rows(2500, 9000)) == rows[2500:]


@pytest.mark.parametrize(
    ("cell", "message"), [(float("nan"), "NaN"), (float("inf"), "infinite"), (2**64, "an integer over 64 bits")]
)
def test_what_json_cannot_hold_is_named_with_its_place(cell, message):
    rows = [{"x": None}] * 1500 + [{"x": cell}]

    with pytest.raises(BlockError, match=rf"output\[1500\]\['x'\] is {message}"):
        Value.of(rows)


def test_a_huge_integer_in_json_text_is_not_rounded():
    with pytest.raises(BlockError, match="over 64 bits"):
        Value.parse(b"[18446744073709551617]")


def test_ids_compare_as_text():
    assert [as_text(cell) for cell in (1, 1.0, "1", "007", 1.5, True, None)] == [
        "1",
        "1",
        "1",
        "007",
        "1.5",
        "true",
        "",
    ]
