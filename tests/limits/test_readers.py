"""Whatever a workflow or item file holds, its reader gives a result or a refusal. `CROWDHUB_FUZZ=99` tries more."""

import copy
import io
import json
import os
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from workflows.errors import Refusal
from workflows.expansion import Batch
from workflows.files import _parse, dump_workflow, load_workflow
from workflows.tables import read_table
from workflows.validation import validate
from workflows.values import Value

ROOT = Path(__file__).parents[2]
SEED = int(os.environ.get("CROWDHUB_FUZZ_SEED", "8"))
WORKFLOWS = [
    path.read_bytes()
    for pattern in ("workflows/gallery/*.yaml", "crowdhub/examples/**/*.yaml", "tests/workflows/original/*.json")
    for path in sorted(ROOT.glob(pattern))
]
DOCUMENTS = [_parse(content, "file")[0] for content in WORKFLOWS]
TABLES = [
    b'id,text,n\r\n1,"a ""b""\nc",2.5\r\n2,d\xc3\xa9,007\r\n',
    b"sep=;\nid;text\n1;a\n2;b\n",
    "id\ttext\n1\té\n".encode("utf-16"),
    b'[{"id": 1, "text": "a\\u00e9", "tags": [1, {"b": null}]}, {"id": 2e3}]',
    b'{"items": [{"id": 1}, {"id": 2}]}',
    b'{"id": 1, "text": "a"}\n{"id": 2, "text": true}\n',
]
SNIPPETS = [
    *(b"&a ", b"*a", b"<<: ", b"!!binary ", b"? ", b"- ", b": ", b"---\n", b"%YAML 9.9\n", b"{{ ", b"{{ params.x }}"),
    *(b"[", b"{", b"}", b'"', b"'", b",", b"\t", b"\n", b"\r", b"\x00", b"\xff", b"\xef\xbb\xbf", b"\xed\xa0\x80"),
    *(b"\\ud800", b"\\U99999999", b"\\0", b"9" * 5000, b"1e999", b"NaN", b"-1", b"null", b"[" * 2000, "²".encode()),
]
AWKWARD = ["", " ", "\x00", "a.b", "{{ each }}", "{{ date }}", "../x", "25:61", "0001-01-01T00:00+14:00"]
AWKWARD += [-1, 0, 2**63, 2**64 - 1, 1e308, 1e-320, "9" * 5000, "1e999", "nan", "²", "(", "x" * 300]
VALUES = st.recursive(
    st.sampled_from(AWKWARD) | st.none() | st.booleans() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=4,
)
SETTINGS = ["for_each", "start_after", "after", "requires", "produces", "timeout", "parameters", "time_zone", "type"]


def tried(examples):
    depth = max(int(os.environ.get("CROWDHUB_FUZZ", "1")), 1)
    options = settings(max_examples=examples * depth, database=None, suppress_health_check=list(HealthCheck))
    return lambda test: pytest.mark.timeout(180 * depth)(seed(SEED)(options(test)))


@st.composite
def damaged(draw, originals):
    content = draw(st.sampled_from(originals))
    for _ in range(draw(st.integers(1, 3))):
        at, cut = draw(st.integers(0, len(content))), draw(st.sampled_from([0, 0, 1, 5, 10**6]))
        content = content[:at] + draw(st.sampled_from(SNIPPETS) | st.binary(max_size=3)) + content[at + cut :]
    return content


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def open_workflow(content):
    with suppress(Refusal):
        spec = load_workflow(content, name="file.yaml").spec
        json.dumps(spec.document(), allow_nan=False, ensure_ascii=False).encode()
        dump_workflow(spec)
        validate(spec, None, None, Batch(None, {}))


def open_table(folder, name, content):
    (path := folder / name).write_bytes(content)
    with suppress(Refusal):
        Value.of_rows(read_table(path, name=name).rows())  # whatever is read can be stored


@tried(150)
@given(content=damaged(WORKFLOWS))
def test_a_damaged_workflow_file(db, content):
    open_workflow(content)


@tried(150)
@given(data=st.data())
def test_a_workflow_with_any_value_anywhere(db, data):
    document = copy.deepcopy(data.draw(st.sampled_from(DOCUMENTS)))
    for _ in range(data.draw(st.integers(1, 2))):
        spots = list(places(document))
        holder, key = spots[data.draw(st.integers(0, len(spots) - 1))]
        if isinstance(holder, dict) and data.draw(st.integers(0, 4)) == 4:
            key = data.draw(st.sampled_from(SETTINGS))
        holder[key] = data.draw(VALUES)
    open_workflow(json.dumps(document).encode())


@tried(200)
@given(content=damaged(TABLES), name=st.sampled_from(["a.csv", "a.tsv", "a.json", "a.jsonl", "a"]))
def test_a_damaged_text_table(tmp_path, content, name):
    open_table(tmp_path, name, content)


def workbook_parts():
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        for number, row in enumerate([["id", "text", "n"], [1, "a", 2.5], [2, True, "=1+1"]]):
            sheet.write_row(number, 0, row)
        sheet.write_number(3, 2, 45000, workbook.add_format({"num_format": "yyyy-mm-dd"}))
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


PARTS = workbook_parts()


@tried(8)
@given(data=st.data())
def test_a_damaged_workbook(tmp_path, data):
    part = data.draw(st.sampled_from(["xl/worksheets/sheet1.xml", "xl/sharedStrings.xml", "xl/workbook.xml", ""]))
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in PARTS.items():
            archive.writestr(zipfile.ZipInfo(name), data.draw(damaged([content])) if name == part else content)
    open_table(tmp_path, "a.xlsx", file.getvalue() if part else data.draw(damaged([file.getvalue()])))
