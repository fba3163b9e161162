"""A long list leaves a sandbox in chunks, and must be the value that it would have been whole."""

import pytest

from tests.workflows.sandbox.lambdas import JS, PY, block, context, failure, run
from workflows.values import CHUNK_ROWS, Value

ROWS = [{"id": number, "text": "a]\n[b", "small": 1e-7 if number < 5 else 0.5} for number in range(2 * CHUNK_ROWS + 1)]
PASS_ON = "return input['rows']"


def described(value):
    return value.hash, list(value.chunks), value.size, value.row_count, list(value.columns)


@pytest.mark.parametrize("language", [PY, JS])
@pytest.mark.parametrize(
    "data",
    [ROWS, ROWS[:-1], [*ROWS, {"late": [{}]}], [*ROWS, 7], [[row] for row in ROWS], []],
    ids=["table", "full chunks", "late column", "late number", "lists", "empty"],
)
def test_it_is_stored_as_any_other_block_would_store_it_also_when_its_chunks_are_known(language, data):
    for _ in range(2):
        assert described(block(PASS_ON, language).run(context({"rows": data}))) == described(Value.of(data))


def test_a_change_to_a_known_table_is_kept():
    run(PASS_ON, inputs={"rows": ROWS})

    changed = block(f"input['rows'][1500]['new'] = 1\n{PASS_ON}").run(context({"rows": ROWS}))

    assert described(changed) == described(Value.of([*ROWS[:1500], ROWS[1500] | {"new": 1}, *ROWS[1501:]]))


def test_a_fault_in_a_later_chunk_is_named_by_its_row():
    error = failure(f"input['rows'][1500]['id'] = float('nan')\n{PASS_ON}", inputs={"rows": ROWS})

    assert error.message.startswith("output[1500]['id'] is NaN")


def test_code_that_changes_how_lists_are_cut_cannot_make_a_table_with_uneven_chunks():
    value = block(f"Array.prototype.slice = () => [{{id: 1}}];\n{PASS_ON}", JS).run(context({"rows": ROWS}))

    assert described(value) == described(Value.of(value.data()))
