"""docs/limits.md says what the code enforces."""

from pathlib import Path

import pytest
from django.conf import settings

from crowdhub import children
from crowdhub.bundles import limits as bundles
from crowdhub.security import gate, heads
from runs.crowd.participation import views
from runs.crowd.task import marks, writing
from runs.flow import subworkflow
from tests.lab import code, texts
from workflows import expansion, files, json_bounds, media_checks, spec, values
from workflows.blocks import base, join, lambda_, shell
from workflows.errors import Refusal
from workflows.items import add_items
from workflows.sandbox import command
from workflows.sandbox import limits as lambdas
from workflows.tables import limits as tables

UNITS = {"": [1], "s": [1], "KB": [2**10], "MB": [10**6, 2**20]}


def each(seconds, rate):
    return rate.most * seconds / rate.seconds


# In the table's order.
ENFORCED = {
    "A request": [
        *(heads.HEAD_BYTES, settings.DATA_UPLOAD_MAX_MEMORY_SIZE, gate.FILE_BYTES, gate.SILENCE_SECONDS),
        *(settings.DATA_UPLOAD_MAX_NUMBER_FIELDS, settings.DATA_UPLOAD_MAX_NUMBER_FILES),
        *(json_bounds.MAX_DEPTH, json_bounds.MAX_VALUES),
    ],
    "One address": [
        each(60, gate.TASK_REQUESTS),
        each(60, gate.OTHER_REQUESTS),
        each(3600, views.NEWCOMERS),
        gate.SOCKETS,
    ],
    "A socket": [children.SOCKET_MESSAGE_BYTES],
    "An item file": [
        *(tables.FILE_BYTES, tables.UNPACKED_BYTES, tables.WORKBOOK_MEMORY, tables.WORKBOOK_SECONDS, tables.ROWS),
        *(tables.COLUMNS, tables.CELLS, tables.CELL_CHARACTERS, tables.ROW_CHARACTERS, tables.NESTING),
    ],
    "Media": [
        *(media_checks.FILE_BYTES, media_checks.PIXELS, media_checks.UPLOAD_BYTES, media_checks.UPLOAD_FILES),
        media_checks.NAME_CHARACTERS,
    ],
    "A workflow file": [files.MAX_BYTES, files.MAX_DEPTH, files.MAX_VALUES, spec.MAX_LABEL],
    "A run": [
        *(spec.MAX_BLOCKS, expansion.MAX_ARCS, expansion.MAX_FILLED, subworkflow.MAX_DEPTH, subworkflow.MAX_RUNS),
        *(subworkflow.MAX_STEPS, subworkflow.MAX_QUOTED, values.TABLE_BYTES, join.MAX_PAIRS, base.LOG_LIMIT),
    ],
    "A lambda": [
        *(lambdas.CODE_CHARACTERS, lambda_.Lambda.default_timeout, lambdas.MEMORY_BYTES, lambdas.DATA_BYTES),
        lambdas.NESTING,
    ],
    "A shell command": [command.OUTPUT_BYTES, shell.Shell.default_timeout],
    "An answer": [writing.MAX_TEXT_ANSWER, marks.MAX_MARKS],
    "A bundle": [
        *(bundles.FILE_BYTES, bundles.UNPACKED_BYTES, bundles.PACKING_RATIO, bundles.MANIFEST_BYTES),
        *(bundles.PIECE_BYTES, bundles.MEMBERS, bundles.ROWS, bundles.COLUMNS, bundles.RUNS, bundles.BLOCKS),
    ],
}


def documented():
    lines = (Path(__file__).parents[2] / "docs/limits.md").read_text().splitlines()
    group = ""
    for line in [line for line in lines if line.startswith("|")][2:]:
        named, what, figure = (cell.strip() for cell in line.split("|")[1:4])
        group, (number, _, unit) = named or group, figure.partition(" ")
        yield group, what, [int(number.replace(",", "")) * size for size in UNITS[unit]]


def test_each_figure_is_the_one_in_the_code():
    enforced = [(group, limit) for group, limits in ENFORCED.items() for limit in limits]
    pairs = zip(documented(), enforced, strict=True)
    assert [(of, what) for (of, what, means), (group, limit) in pairs if of != group or limit not in means] == []


@pytest.mark.parametrize(
    "block", [{"type": "concatenate"}, {"type": "join", "params": {"key": "key"}}], ids=lambda block: block["type"]
)
def test_a_block_cannot_multiply_a_table_past_its_size(lab, monkeypatch, block):
    monkeypatch.setattr(values, "TABLE_BYTES", 15_000)
    monkeypatch.setattr(join, "TABLE_BYTES", 15_000)
    side = code("return [{'key': 1, 'text': 'x' * 1000}] * 10")
    blocks = lab.run({"a": side, "b": side, "both": block | {"after": ["a", "b"]}})["blocks"]
    assert [each["state"] for each in blocks.values()] == ["finished", "finished", "failed"]
    assert "Use fewer rows or columns" in str(blocks["both"]["error"])


def test_a_run_with_too_many_items_is_refused(lab, monkeypatch):
    add_items(project=lab.project, rows=texts(100))
    monkeypatch.setattr(values, "TABLE_BYTES", 1000)
    with pytest.raises(Refusal, match="Use fewer rows or columns"):
        lab.start({"a": code("return 1")})
