import json

import pytest

from workflows.tables import json_rows, limits

ROWS = [{"id": 2**64 - 1, "text": "é\u2028😀", "tags": [{"a": None}]}, {"id": "007", "score": -1.5e-7, "ok": True}]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (json.dumps(ROWS), "items.json"),
        (json.dumps(ROWS, indent=2).encode("utf-16"), "items.JSON"),
        (json.dumps({"count": 2, "names": ["a"], "data": ROWS, "next": None}), "items.json"),
        (json.dumps(ROWS), "items.jsonl"),
        (json.dumps(ROWS), "items"),
        (LINES, "items.jsonl"),
        (LINES, "items.json"),
        ("\ufeff" + LINES.replace("\n", "\r\n\r\n"), "items.ndjson"),
    ],
)
def test_every_shape_gives_the_objects_as_written(read, content, name):
    table = read(content, name)
    assert list(table.rows()) == ROWS
    assert (table.columns, table.row_count) == (["id", "text", "tags", "score", "ok"], 2)


@pytest.mark.parametrize("block", [64, 67, 101, 257])
def test_a_value_may_straddle_the_blocks_that_are_read(rows, refusal, monkeypatch, block):
    monkeypatch.setattr(json_rows, "_BLOCK", block)
    many = [{**ROWS[number % 2], "pad": "x" * number} for number in range(300)]
    assert rows(json.dumps({"n": 123456789, "rows": many}, indent=1), "items.json") == many
    assert "line 201:" in refusal(LINES * 100 + '{"a": nope}\n' + LINES, "items.jsonl")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ('{"a": 1, "a": 2}', "“a” appears twice"),
        ('{"a": NaN}', "“NaN” is not a number"),
        ('{"a": 1e999}', "“1e999” is not a number"),
        ('{"a": 18446744073709551616}', "over 64 bits"),
        ('{"a": %s}' % ("9" * 5000), "over 64 bits"),
        ('{"a": "\\ud83d"}', "half of a character"),
        ("{'a': 1}", "not valid JSON"),
        ('"text"', "not an object"),
        *(('{"a": %s}' % ("[" * depth + "]" * depth), "nested more than 100") for depth in (100, 300, 50_000)),
    ],
    ids=lambda value: value[:20],
)
@pytest.mark.parametrize("template", ['[{"a": 1},\n%s]', '{"a": 1}\n%s\n'])
def test_a_bad_row_is_refused_with_its_line(refusal, template, row, message):
    found = refusal(template % row, "items.json")
    assert found.startswith("items.json, line 2: ")
    assert message in found


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (" ", "empty"),
        ('[{"a": 1}', "the file ends"),
        ('[{"a": 1}] [{"a": 2}]', "more after the end"),
        ('{"train": [{"a": 1}], "test": [{"a": 2}]}', "several lists of objects (“train”, “test”)"),
        ('{"a": 1}', "no list of objects"),
    ],
)
def test_a_file_of_another_shape_is_refused(refusal, content, message):
    assert message in refusal(content, "items.json")


@pytest.mark.parametrize("limit", ["CELL_CHARACTERS", "ROW_CHARACTERS"])
def test_a_value_past_the_limit_is_refused(refusal, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1000)
    assert "over 1,000 characters" in refusal(json.dumps([{"a": "x" * 10**6}]), "items.json")
