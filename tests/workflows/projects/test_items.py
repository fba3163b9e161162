import io
import json
from datetime import timedelta

import pytest
import xlsxwriter
from django.db import connection
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from workflows import items, uploads
from workflows.errors import Conflict
from workflows.items import ItemList, add_items, item_rows
from workflows.models import Item, ItemBatch, Upload

CSV = "code,text,score\n007,Émeu,1.5\n008,Heron,2\n"
ROWS = [{"code": "007", "text": "Émeu", "score": 1.5}, {"code": "008", "text": "Heron", "score": 2}]


@pytest.fixture
def url(project):
    return f"/api/projects/{project.pk}/"


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(uploads, "BATCH_ROWS", 3)


def numbered(count):
    return [{"n": number} for number in range(count)]


def test_a_preview_changes_nothing_and_importing_it_twice_imports_once(project, api, send, url):
    add_items(project=project, rows=[{"code": 1, "place": "Oslo"}])
    preview = send("uploads", {"birds.csv": CSV}).json()
    assert (preview["rows"], preview["row_count"]) == (ROWS, 2)
    assert [column["kind"] for column in preview["columns"]] == ["text", "text", "number"]
    assert preview["changes"] == {"added": ["text", "score"], "missing": ["place"], "retyped": ["code"]}
    assert len(list(item_rows(project))) == 1

    for _ in range(2):
        assert api.post(f"{url}uploads/{preview['id']}/import/").json()["state"] == "imported"
    assert api.post(f"{url}uploads/{preview['id']}/import/", {"replace": True}).status_code == 409
    api.delete(f"{url}uploads/{preview['id']}/")
    project.refresh_from_db()
    assert list(item_rows(project))[1:] == ROWS
    assert (project.item_count, project.items_revision) == (3, 2)
    assert project.item_columns == ["code", "place", "text", "score"]


def test_uploads_are_ordered_by_when_they_were_imported(project):
    first, second = (uploads.stage_rows(project=project, rows=[{"n": n}]) for n in (1, 2))
    uploads.import_upload(upload=second)
    uploads.import_upload(upload=first)
    assert list(item_rows(project)) == [{"n": 2}, {"n": 1}]


def test_replacing_is_refused_if_the_items_changed_since_the_preview(project, api, send, url):
    preview = send("uploads", {"birds.csv": CSV}).json()
    add_items(project=project, rows=numbered(7))
    target = f"{url}uploads/{preview['id']}/import/"
    assert api.post(target, {"replace": True, "items_revision": preview["items_revision"]}).status_code == 409
    assert api.post(f"{url}items/delete/", {"all": True, "items_revision": 0}, format="json").status_code == 409
    assert api.post(target, {"replace": True, "items_revision": 1}).status_code == 200
    assert (list(item_rows(project)), Item.objects.count()) == (ROWS, 2)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "empty"),
        ("a.csv", "id,text\n", "no rows"),
        ("a.csv", "id,text\n1,a\n2,b,c\n", "a.csv, line 3"),
        ("a.jsonl", '{"a": 1}\n{"a": NaN}\n', "a.jsonl, line 2"),
        ("a.pdf", "%PDF", ".pdf files"),
    ],
)
def test_a_bad_file_names_its_cause_and_stores_nothing(send, name, content, cause):
    response = send("uploads", {name: content})
    assert (response.status_code, Upload.objects.count()) == (400, 0)
    assert cause in response.json()["detail"]


def test_a_sheet_or_an_encoding_can_be_chosen(send):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as workbook:
        workbook.add_worksheet("Bad").write_row(0, 0, ["a", "a"])
        workbook.add_worksheet("Good").write_column(0, 0, ["text", "Wren"])
    assert send("uploads", {"a.xlsx": file.getvalue()}).json()["sheets"] == ["Bad", "Good"]
    assert send("uploads", {"a.xlsx": file.getvalue()}, sheet="Good").json()["rows"] == [{"text": "Wren"}]
    czech = "text\nloď\n".encode("cp1250")
    assert send("uploads", {"a.csv": czech}, encoding="cp1250").json()["rows"] == [{"text": "loď"}]


def test_json_rows_resent_with_their_key_are_added_once(project, api, url):
    for _ in range(2):
        assert api.post(f"{url}items/?key=k", ROWS, format="json").json() == {"added": 2, "item_count": 2}
    assert api.post(f"{url}items/?key=k", numbered(2), format="json").status_code == 409
    assert (list(item_rows(project)), Item.objects.count()) == (ROWS, 2)
    assert api.post(f"{url}items/?replace=true", numbered(1), format="json").json()["item_count"] == 1


@pytest.mark.parametrize(
    "body",
    ["", "[]", "[1]", '{"a": [{"b": 1}]}', '[{"a": 1e999}]', '[{"a": 1, "a": 2}]', '[{"a": "\\ud800"}]', "[" * 9999],
)
def test_bad_json_rows_replace_nothing(project, api, url, body):
    add_items(project=project, rows=ROWS)
    assert api.post(f"{url}items/?replace=true", body, content_type="application/json").status_code == 400
    assert list(item_rows(project)) == ROWS


@pytest.mark.parametrize("route", ["uploads", "items", "media", "items/delete"])
def test_an_oversized_request_is_refused_unread(api, url, route):
    response = api.post(f"{url}{route}/", "[]", content_type="application/json", CONTENT_LENGTH=str(2**32))
    assert (response.status_code, "MB" in response.json()["detail"]) == (413, True)


def test_staged_rows_are_unseen_and_a_failure_leaves_none(project):
    add_items(project=project, rows=ROWS)

    def failing():
        yield from numbered(7)
        assert (Item.objects.count(), list(item_rows(project))) == (8, ROWS)
        raise OSError

    with pytest.raises(OSError):
        add_items(project=project, rows=failing(), replace=True)
    assert (Item.objects.count(), list(item_rows(project)), project.items_revision) == (2, ROWS, 1)


def test_only_abandoned_uploads_are_cleaned_up(project):
    old, fresh = (uploads.stage_rows(project=project, rows=numbered(count)) for count in (7, 2))
    Upload.objects.filter(pk=old.pk).update(touched_at=timezone.now() - timedelta(days=1))
    uploads.remove_leftovers()
    assert (list(Upload.objects.all()), Item.objects.count(), ItemBatch.objects.count()) == ([fresh], 2, 1)
    with pytest.raises(Conflict, match="expired"):
        uploads.import_upload(upload=old)


def test_an_edit_keeps_types_and_order_and_never_overwrites_another(project, api, url):
    add_items(project=project, rows=[{"code": "007", "2": 2**63, "score": 1.0, "old": 1}])
    target = f"{url}items/{Item.objects.get().pk}/"
    edit = {"revision": 1, "cells": {"code": " 008", "new": None}, "remove": ["old"]}
    assert api.patch(target, json.dumps(edit, indent=2), content_type="application/json").json()["revision"] == 2
    assert api.patch(target, {"revision": 1, "cells": {"code": "009"}}, format="json").status_code == 409
    assert Item.objects.get().data == '{"code":" 008","2":9223372036854775808,"score":1.0,"new":null}'
    project.refresh_from_db()
    assert (project.items_revision, project.item_columns) == (2, ["code", "2", "score", "new"])


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"search": "éMEU"}, [0]),
        ({"search": "HERON"}, [1]),
        ({"search": "text"}, []),
        ({"search": "%"}, [2]),
        ({"search": '"hi"\\'}, [2]),
        ({"search": "7"}, [0, 2]),
        ({"search": "7", "column": "score"}, [2]),
    ],
)
def test_search_looks_in_cells_in_any_case(project, api, url, query, expected):
    rows = [*ROWS, {"text": '5% "hi"\\', "score": 17}]
    add_items(project=project, rows=rows)
    found = api.get(f"{url}items/", query).json()
    assert [item["data"] for item in found["results"]] == [rows[place] for place in expected]
    items.delete_all_items(project=project)
    assert api.get(f"{url}items/", query).json()["count"] == 0


CHANGES = st.tuples(st.sampled_from(["add", "add", "replace", "delete", "edit"]), st.integers(1, 8))


@settings(max_examples=25, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(CHANGES, max_size=7))
def test_pages_counts_and_columns_agree_with_a_plain_list(project, changes):
    items.delete_all_items(project=project)
    expected = []
    for step, (change, size) in enumerate(changes):
        revision, before, stored = project.items_revision, json.dumps(expected), ItemList(project)[0:100]
        if change == "delete":
            items.delete_items(project=project, ids=[item.pk for item in stored[::size]])
            del expected[::size]
        elif change == "edit" and stored:
            items.edit_item(project=project, item_id=stored[-1].pk, revision=stored[-1].revision, cells={"x": step})
            expected[-1]["x"] = step
        elif change != "edit":
            rows = [{f"c{step}": number} for number in range(size)]
            add_items(project=project, rows=rows, replace=change == "replace")
            expected = rows if change == "replace" else expected + rows
        assert project.items_revision == revision + (json.dumps(expected) != before)
        assert (list(item_rows(project)), project.item_count) == (expected, len(expected))
        assert set(project.item_columns) == {name for row in expected for name in row}
        for start in range(0, len(expected) + 1, 2):
            page = ItemList(project)[start : start + 4]
            assert [json.loads(item.data) for item in page] == expected[start : start + 4]


@pytest.mark.skipif(connection.vendor != "sqlite", reason="reads SQLite's query plan")
def test_reading_all_items_needs_no_sort(project):
    sql, parameters = items.live_items(project.pk).values_list("data").query.sql_with_params()
    with connection.cursor() as cursor:
        assert "TEMP B-TREE" not in str(cursor.execute(f"EXPLAIN QUERY PLAN {sql}", parameters).fetchall())


@pytest.mark.parametrize("format", ["csv", "xlsx", "json"])
def test_a_download_uploads_as_the_same_items(project, api, send, url, format):
    rows = [*ROWS, {"code": "009", "text": "=1+1", "score": None}]
    add_items(project=project, rows=rows)
    content = b"".join(api.get(f"{url}items/download/?as={format}").streaming_content)
    assert send("uploads", {f"items.{format}": content}).json()["rows"] == rows
    assert api.get(f"{url}items/download/?as=pdf").status_code == 400


def test_a_killed_import_changes_nothing(installation):
    start = "from workflows.items import *\nproject = Project.objects.get_or_create(name='Birds')[0]\n"
    installation.python(f"{start}add_items(project=project, rows=[{{'n': 'old'}}])")
    rows = "({'n': n} if n < 2500 else os.kill(os.getpid(), 9) for n in range(5000))"
    with pytest.raises(AssertionError):
        installation.python(f"import os\n{start}add_items(project=project, rows={rows}, replace=True)")
    assert installation.sql("SELECT COUNT(*) FROM workflows_item") == [(2001,)]
    assert installation.python(f"{start}print(list(item_rows(project)), project.items_revision)") == "[{'n': 'old'}] 1"
