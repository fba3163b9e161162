import datetime
import io

import pytest
import xlsxwriter

from workflows.tables import limits


def workbook(stray_row=None, **options):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd", **options}) as book:
        book.add_worksheet("Cover").write(0, 0, "Birds")
        sheet = book.add_worksheet("R&D")
        sheet.write_row(2, 1, ["code", "n", "seen", "note"])
        for n in range(300):
            # Whole slices lack the first column or the last, and rows are left out between them.
            cells = [
                f"{n:03}" if n < 100 else None,
                n,
                datetime.date(2024, 1, 1 + n % 28),
                "</row>" if n > 250 else None,
            ]
            sheet.write_row(3 + 2 * n, 1, [*cells, "stray" if 4 + 2 * n == stray_row else None])
    return file.getvalue()


@pytest.mark.parametrize("inline_text", [False, True])
def test_a_sheet_read_in_slices_gives_the_same_rows(rows, monkeypatch, inline_text):
    content = workbook(constant_memory=inline_text)
    whole = rows(content, "a.xlsx")
    monkeypatch.setattr(limits, "SLICE_BYTES", 3000)
    assert rows(content, "a.xlsx") == whole
    assert (len(whole), whole[7]) == (300, {"code": "007", "n": 7, "seen": "2024-01-08", "note": ""})


def test_a_fault_in_a_late_slice_names_its_row(refusal, monkeypatch):
    monkeypatch.setattr(limits, "SLICE_BYTES", 3000)
    assert "row 500:" in refusal(workbook(stray_row=500), "a.xlsx")
