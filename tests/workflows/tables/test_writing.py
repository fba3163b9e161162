import csv
import io
import itertools
import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from workflows.errors import Refusal
from workflows.tables import CONTENT_TYPES, write_table, xlsx_writing

FORMULAS = ["=1+1", "+39 055", "-a", "@user", "\t=1", " =1", "\r=1"]
TEXTS = [*FORMULAS, "'=1", "''@a", "'tis", "'-5", "007", "é;😀", 'a,"b"\r\nc', "<r>a&b</r>", "_x000D_", "\x01", "{=A1}"]


def written(rows, format, columns=None):
    return b"".join(write_table(rows, columns or list(rows[0]), format))


@pytest.mark.parametrize("format", CONTENT_TYPES)
def test_what_is_written_reads_back_the_same(rows, format):
    numbers = itertools.cycle([-5, 0.1 + 0.2, None, 1e-7, 10**14])
    table = [{"=text": text, "2024": next(numbers), "note": ""} for text in TEXTS]
    assert rows(written(table, format), f"out.{format}") == table


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], deadline=None, derandomize=True)
@given(st.data())
def test_any_text_survives_csv(rows, data):
    text = st.text("ab1é'\"=-@,;|# \t\r\n", max_size=6)
    columns = data.draw(st.lists(text.map(str.strip).filter(bool), min_size=1, max_size=3, unique=True))
    row = st.fixed_dictionaries(dict.fromkeys(columns, text)).filter(lambda row: "".join(row.values()).strip())
    table = data.draw(st.lists(row, max_size=4))
    assert rows(written(table, "csv", columns), keep_text=True) == table


def test_no_text_in_a_csv_file_starts_a_formula():
    content = written([{"=a": text, "n": -5, "tags": ["x", 1]} for text in FORMULAS], "csv")
    assert content.startswith(b"\xef\xbb\xbf")
    header, *lines = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))
    assert header == ["'=a", "n", "tags"]
    assert lines == [[f"'{text}", "-5", '["x",1]'] for text in FORMULAS]


@pytest.mark.parametrize("header", ["a,b\n", "\ufeffa,b\r\n", '\ufeff"a","b"\r\n'])
def test_apostrophes_in_other_programs_files_stay(rows, header):
    assert rows(f"{header}'=1,'@x\r\n") == [{"a": "'=1", "b": "'@x"}]


def test_excel_gets_no_formulas_and_keeps_long_integers(rows):
    content = written([{"=a": "=1+1", "id": 1234567890123456, "tags": {"a": [1]}, "ok": True}], "xlsx")
    assert b"<f>" not in zipfile.ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet1.xml")
    assert rows(content, "out.xlsx") == [{"=a": "=1+1", "id": "1234567890123456", "tags": '{"a":[1]}', "ok": True}]


@pytest.mark.parametrize(
    ("table", "columns", "message"),
    [
        ([{"a": "x"}, {"a": "😀" * 16_384}], ["a"], "Row 2 of “a” is longer"),
        ([], [f"c{number}" for number in range(16_385)], "16,385 columns"),
        ([{"a": 1}] * 4, ["a"], "more rows than the 3"),
    ],
)
def test_what_excel_cannot_hold_is_refused_before_the_first_byte(monkeypatch, table, columns, message):
    monkeypatch.setattr(xlsx_writing, "EXCEL_ROWS", 4)
    with pytest.raises(Refusal, match=message):
        write_table(table, columns, "xlsx")


@pytest.mark.parametrize("format", ["csv", "json"])
def test_text_formats_stream(format):
    pieces = write_table(({"n": number} for number in itertools.count()), ["n"], format)
    assert b"1000" in b"".join(itertools.islice(pieces, 2))


@pytest.mark.parametrize("format", CONTENT_TYPES)
def test_a_table_with_no_rows_can_be_written(rows, format):
    assert rows(written([], format, ["a", "b"]), f"out.{format}") == []
