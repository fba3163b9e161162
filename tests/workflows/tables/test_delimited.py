import csv
from pathlib import Path

import pytest

from workflows.errors import Refusal
from workflows.tables import limits, read_table

SHARED = Path(__file__).parents[4] / "shared" / "data"
CLEAN = 'id,text,score\n1,"Café, très bon",0.5\n2,Größe,12\n'
SEMICOLONS = "id;text;score\n1;Café, très bon;0,5\n2;Größe;12\n"
ROWS = [{"id": 1, "text": "Café, très bon", "score": 0.5}, {"id": 2, "text": "Größe", "score": 12}]
SAVED = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "declared separator": f"sep=;\r\n{SEMICOLONS}",
    "tabs": SEMICOLONS.replace(";", "\t").replace("0,5", "0.5"),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252", "mac-roman")},
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line break": CLEAN.strip(),
    "title": f"My items\n{CLEAN}",
    "padded title": f"My items,,\n,,\n{CLEAN}",
    "title with a comma": f"Batch 2, final\n{CLEAN}",
    "title with a comma over semicolons": f"Batch 2, final\n{SEMICOLONS}",
    "title and remark": f"My items\nExported:,2024-03-01\n\n{CLEAN}",
    "comments": f"# made by a script\n# seed 4\n{CLEAN}",
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n \n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "trailing separators below the header": CLEAN.replace("5\n", "5,\n"),
    "padded header": CLEAN.replace("id,text,", " id ,text\xa0, "),
    "spaces after commas": 'id, text, score\n1, "Café, très bon", 0.5\n2, Größe, 12\n',
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_rows(rows, form):
    assert rows(SAVED[form], "ITEMS.CSV") == ROWS


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("The reviewer said that it was a naïve reading of the results", "cp1252"),
        *((text, "cp1252") for text in ("naïve", "a naïve idea", "£5", "5°C ±2 µm", "þór", "Søren")),
        ("Dobrý večer a děkuji", "cp1250"),
        ("да", "cp1251"),
        ("São Paulo não é longe", "cp1252"),
        ("it’s “fine” – 5 €", "cp1252"),
        ("Привет как дела", "cp1251"),
        ("Zażółć gęślą jaźń", "cp1250"),
        ("これは日本語のテキストです", "cp932"),
        ("~{ab~} +AGE-", "ascii"),
        ("<meta charset=koi8-r> é 😀", "utf-8"),
    ],
)
def test_text_keeps_its_letters(rows, text, encoding):
    assert rows(f"id,text\n1,{text}\n".encode(encoding)) == [{"id": 1, "text": text}]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(rows, encoding):
    assert rows(("id,text\n" + "1,plain\n" * 40_000 + "2,très café\n").encode(encoding))[-1]["text"] == "très café"


def test_a_given_encoding_is_used_or_refused(rows, refusal):
    assert rows("text\nloď\n".encode("cp1250"), encoding="Windows-1250") == [{"text": "loď"}]
    assert rows('[{"a": "é"}]'.encode("utf-8-sig"), "a.json", encoding="utf-8") == [{"a": "é"}]
    assert "line 2: This is not utf-8" in refusal(b"text\ncaf\xe9\n", encoding="utf-8")
    assert "not utf-16" in refusal(b"text\ncafe\n", encoding="utf-16")
    assert all("no encoding" in refusal("text\na\n", encoding=name) for name in ("klingon", "zlib", "a\0"))


def test_a_late_change_of_encoding_names_its_line(refusal):
    assert "line 40002:" in refusal(("id,text\n" + "1,café\n" * 40_000).encode() + b"2,caf\xe9 noir\n")


def test_assumptions_are_noted_and_a_clean_file_has_none(read):
    notes = " ".join(read(f"My items\n{SEMICOLONS}".encode("utf-16")).notes)
    assert all(word in notes for word in ("UTF-16", "“Café”", "semicolons", "“My items”", "decimal marks in “score”"))
    assert read(CLEAN).notes == []


@pytest.mark.parametrize(
    "cells",
    [
        ["Hello, world", "Yes, please", "No, thanks"],
        ["one; two", "three", "a, b, c"],
        ["plain", "red,green", "plain too", "and this"],
        ["plain", "1,000 people came", "2,000 left"],
        ["plain", "last,line"],
        ["Note, id", "x"],
    ],
)
@pytest.mark.parametrize("name", ["text", "What they said"])
def test_a_single_column_keeps_the_separators_in_its_text(rows, name, cells):
    assert rows("\n".join([name, *cells])) == [{name: cell} for cell in cells]


def test_a_usual_column_name_is_never_a_title(rows):
    assert rows("text\nmy id;x\na;b\n") == [{"text": "my id;x"}, {"text": "a;b"}]


@pytest.mark.parametrize(
    "content",
    ["tags\nred,green\nblue,pink\n", "text,\nfoo,bar\nbaz,qux\n", "code\n1,a\n2,b\n", "text,,\na,b,c\nd,e,f\n"],
)
def test_a_line_that_may_be_the_header_is_never_dropped_as_a_title(refusal, content):
    assert "line 1:" in (message := refusal(content))
    assert "could be a title or the header" in message


def test_a_column_with_no_header_gets_a_name(rows):
    assert rows(",text\n0,a\n1,b\n") == [{"column_1": 0, "text": "a"}, {"column_1": 1, "text": "b"}]
    assert rows(",text\nx,a\n\ny,b\n")[0] == {"column_1": "x", "text": "a"}


def test_years_can_name_columns(rows):
    assert rows("country,2019\nPeru,5\n") == [{"country": "Peru", "2019": 5}]


@pytest.mark.parametrize(
    "cell",
    [
        "007",
        "NA",
        "1e5",
        "+39055",
        "9007199254740993",
        "-0",
        "1_000",
        "١٢",
        "nan",
        ".5",
        "5.",
        "0.12345678901234567891",
    ],
)
def test_one_cell_that_is_not_plainly_a_number_keeps_its_column_as_typed(rows, cell):
    assert [row["a"] for row in rows("a,b\n" + "1.50,x\n" * 50 + f",x\n{cell},x\n")][-3:] == ["1.50", "", cell]


def test_numbers_are_exact_and_an_empty_cell_among_them_is_null(rows):
    found = rows("a,b\n-3,\n,x\n0.30000000000000004,\n9007199254740991,\n")
    assert repr([row["a"] for row in found]) == "[-3, None, 0.30000000000000004, 9007199254740991]"
    assert found[0]["b"] == ""


@pytest.mark.parametrize("name", ["id", "item", "ID", "worker", "doc_id", "WorkerId"])
def test_ids_keep_their_spelling(rows, name):
    assert rows(f"{name},x\n1.1,1.1\n1.10,1.10\n") == [{name: "1.1", "x": 1.1}, {name: "1.10", "x": 1.1}]


def test_a_mark_that_may_group_thousands_is_not_guessed(read, rows):
    table = read("a;b\nx;1,234\n")
    assert list(table.rows()) == [{"a": "x", "b": "1,234"}]
    assert "decimal or thousands" in table.notes[-1]
    assert rows("a;b;c\n0,5;1,234;1.234\n") == [{"a": 0.5, "b": 1.234, "c": "1.234"}]
    assert rows('a,b\nx,"1,2"\n') == [{"a": "x", "b": "1,2"}]


def test_keep_text_leaves_every_cell_as_typed(rows):
    assert rows("item,label\n1,1.50\n2,\n", keep_text=True) == [
        {"item": "1", "label": "1.50"},
        {"item": "2", "label": ""},
    ]


def test_quoted_line_breaks_and_huge_cells_survive(rows):
    text = "line, one\r\n\n" * 200_000
    assert rows(f'id,text\n1,"{text}"\n2, b \n') == [{"id": 1, "text": text}, {"id": 2, "text": " b "}]


def test_a_quote_never_swallows_tab_separated_rows(refusal):
    assert "line 2: A quote" in refusal('id\ttext\n1\t"Open\n2\tmiddle\n3\tclosed"\n', "items.tsv")


def test_tab_separated_text_with_no_quoting_keeps_its_quotes(rows):
    cells = ['"Open', 'closed"', '"Hi" she said']
    content = "id\ttext\n" + "".join(f"{number}\t{cell}\n" for number, cell in enumerate(cells))
    assert [row["text"] for row in rows(content, "items.tsv")] == cells


def test_a_row_of_totals_is_kept_and_pointed_out(read):
    table = read("name,n\na,1\nb,2\nTotal,3\n")
    assert table.row_count == 3
    assert "“Total”" in table.notes[0]


def test_a_short_row_is_filled_and_noted(read):
    table = read("a,b\nx,y\nz\n")
    assert list(table.rows())[1] == {"a": "z", "b": ""}
    assert "line 3" in table.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "items.csv: The file is empty"),
        ("\ufeff \n,,\n", "items.csv: The file is empty"),
        ("a,b,a \nx,y,z\n", "line 1: Columns 1 and 3 are both named “a”"),
        ("1,cat\n2,dog\n", "line 1: The header seems to be missing"),
        ('a,b\n"x\ny",z\nx,y,more\n', "line 4: “more” lies beyond"),
        ('a,b\nx,y\nx,"open\nx,y\n', "line 3: A cell opens a quote"),
        ('a,b\nx,"open\nx,"y"\n', "line 2: A cell opens a quote"),
        ("a,b\nx,y\na,b\n", "line 3: The header appears again"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a text file"),
        ("```csv\na,b\nx,y\n```\n", "line 1: The table is inside a Markdown fence"),
        ("a,b\nx,y\n\np,q,r\ns,t,u\n", "line 4: “r” lies beyond"),
        ("<!DOCTYPE html>\n<p>Sign in</p>", "web page"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(refusal, content, message):
    assert message in refusal(content)


def test_a_path_that_is_no_table_file_is_refused(tmp_path):
    (tmp_path / "paper.pdf").write_text("a,b")
    for name, message in [("gone.csv", "no such file"), (".", "folder"), ("paper.pdf", r"\.pdf files cannot")]:
        with pytest.raises(Refusal, match=message):
            read_table(tmp_path / name)


@pytest.mark.parametrize("limit", ["FILE_BYTES", "ROWS", "COLUMNS", "CELLS", "CELL_CHARACTERS", "ROW_CHARACTERS"])
def test_a_file_past_a_limit_is_refused(refusal, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    assert any(words in refusal(CLEAN) for words in ("over", "more than 1 "))


def test_rows_can_be_read_twice_at_once_after_the_file_is_gone(read, tmp_path):
    table = read(CLEAN)
    (tmp_path / "upload").unlink()
    assert list(zip(table.rows(), table.rows(), strict=True)) == [(row, row) for row in ROWS]


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the public data sets")
def test_real_files_load_cell_for_cell():
    paths = list(SHARED.rglob("*.csv"))
    assert paths
    for path in paths:
        with path.open(encoding="utf-8-sig", newline="") as file:
            expected = list(csv.DictReader(file))
        assert list(read_table(path, keep_text=True).rows()) == expected
        assert read_table(path).row_count == len(expected)
