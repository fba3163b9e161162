import datetime
import io
import zipfile

import pytest
import xlsxwriter

from workflows.tables import limits


def workbook(corner=(0, 0), change=None, **sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(corner[0] + number, corner[1], row)
        if change:
            change(sheet)
    return file.getvalue()


def test_cells_keep_their_meaning(rows):
    content = workbook(
        Items=[
            ["id", "code", "score", "when", "ok", "mixed", 2024],
            [3.0, "007", 0.5, datetime.date(2024, 3, 1), True, 1, "12"],
            [4, None, None, datetime.datetime(2024, 3, 1, 9, 30), None, "NA", "13"],
        ]
    )
    assert [repr(list(row.values())) for row in rows(content, "items.XLSX")] == [
        "[3, '007', 0.5, '2024-03-01', True, '1', '12']",
        "[4, '', None, '2024-03-01T09:30:00', None, 'NA', '13']",
    ]


def test_a_formula_gives_its_saved_result_or_error(rows):
    def formulas(sheet):
        sheet.write_formula("A2", "=1+1", None, 2)
        sheet.write_formula("B2", "=NA()", None, "#N/A")

    assert rows(workbook(Items=[["a", "b"]], change=formulas), "items.xlsx") == [{"a": 2, "b": "#N/A"}]


def test_a_title_and_empty_rows_and_columns_are_skipped(rows):
    content = workbook((2, 1), Items=[["My items"], [], ["name", None, "kind"], ["Rex", None, "dog"], [], ["Tom"]])
    assert rows(content, "renamed.csv") == [{"name": "Rex", "kind": "dog"}, {"name": "Tom", "kind": ""}]


def test_a_fault_names_the_row_as_the_spreadsheet_numbers_it(refusal):
    content = workbook((4, 2), Items=[["a", "b"], ["x", "y"], ["x", "y", "stray"]])
    assert refusal(content, "items.xlsx").startswith("items.xlsx, row 7: “stray”")


def test_the_first_filled_sheet_is_read_unless_another_is_named(read, rows, refusal):
    content = workbook(Empty=[], First=[["a"], [1]], Second=[["b"], [2]])
    table = read(content, "items.xlsx")
    assert (table.sheet, table.sheets, table.columns) == ("First", ["Empty", "First", "Second"], ["a"])
    assert "“Second”" in table.notes[0]
    assert rows(content, "items.xlsx", sheet="Second") == [{"b": 2}]
    assert "Did you mean “Second”?" in refusal(content, "items.xlsx", sheet="secnd")
    assert "is empty" in refusal(content, "items.xlsx", sheet="Empty")


def test_a_cover_sheet_is_passed_over(read):
    table = read(workbook(About=[["Exported today"]], Items=[["a", "b"], [1, 2]]), "items.xlsx")
    assert table.notes == ["Read the sheet “Items”, and not “About”."]


def test_a_remark_beside_a_single_column_does_not_make_a_title_of_the_rows_above(refusal):
    content = workbook(Items=[["text"], ["one"], [], ["two", "check this"], ["three"], ["four"]])
    assert "row 4: “check this”" in refusal(content, "items.xlsx")


def test_an_opendocument_sheet_is_read(rows):
    text = '<table:table-cell office:value-type="string"><text:p>n</text:p></table:table-cell>'
    number = '<table:table-cell office:value-type="float" office:value="3"/>'
    body = "".join(f"<table:table-row>{cell}</table:table-row>" for cell in (text, number))
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<office:body><table:table table:name="S">{body}</table:table></office:body>')
    assert rows(file.getvalue(), "items.ods") == [{"n": 3}]


def test_an_opendocument_sheet_that_repeats_past_the_limit_is_called_too_large(refusal):
    cell = '<table:table-cell table:number-columns-repeated="16000" office:value-type="float" office:value="1"/>'
    row = f'<table:table-row table:number-rows-repeated="1000000">{cell}</table:table-row>'
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<office:body><table:table table:name="S">{row}</table:table></office:body>')
    assert "too large" in refusal(file.getvalue(), "items.ods")


def test_a_stray_cell_in_the_far_corner_is_refused_without_taking_the_process_down(refusal):
    content = workbook(Items=[["a"], [1]], change=lambda sheet: sheet.write("XFD1048576", "x"))
    assert "stray cells" in refusal(content, "items.xlsx")


def test_a_workbook_past_the_unpacked_limit_is_refused(refusal, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    assert "unpacks to over" in refusal(workbook(Items=[["a"]]), "items.xlsx")


@pytest.mark.parametrize(
    "content", [workbook(Items=[["a"]])[:900], b"\xd0\xcf\x11\xe0" + bytes(600)], ids=["zip", "xls"]
)
def test_a_damaged_workbook_is_refused(refusal, content):
    assert "damaged" in refusal(content, "items.xlsx")
