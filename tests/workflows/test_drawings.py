import json

from hypothesis import given, settings
from hypothesis import strategies as st

from workflows.drawings import document_of, draw
from workflows.files import dump_workflow, load_workflow
from workflows.validation import parse_spec

texts = st.text(st.characters(exclude_categories=["Cs"]), max_size=12) | st.sampled_from(
    ["10", "2", "007", "1.0", "no", "null", "__proto__", "constructor", "$number", "$entries", " a\n b\n"]
)
# Files read longer integers and exponents as text.
numbers = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(2**63), 2**64 - 1)
values = st.recursive(
    st.none() | st.booleans() | numbers | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)
points = st.tuples(st.integers(-9999, 9999), st.floats(0, 9999, width=32))
blocks = st.fixed_dictionaries(
    {"type": texts, "after": st.lists(texts, max_size=3), "params": st.dictionaries(texts, values, max_size=3)},
    optional={"position": points, "retries": st.integers(0, 9), "timeout": st.floats(1, 99)},
)
notes = st.fixed_dictionaries({"text": texts, "position": points}, optional={"size": points})
documents = st.fixed_dictionaries(
    {"description": texts, "blocks": st.dictionaries(texts, blocks, max_size=4), "notes": st.lists(notes, max_size=2)}
)


def through_javascript(value):
    """What JSON.parse and JSON.stringify do: index-like keys move to the front, and every number is a double."""
    if isinstance(value, dict):
        indexes = sorted((key for key in value if key.isascii() and key.isdigit() and str(int(key)) == key), key=int)
        return {key: through_javascript(value[key]) for key in [*indexes, *value]}
    if isinstance(value, list):
        return [through_javascript(member) for member in value]
    if isinstance(value, int | float) and not isinstance(value, bool):
        return int(float(value)) if float(value).is_integer() and abs(value) < 1e21 else value
    return value


@settings(max_examples=150, deadline=None)
@given(documents)
def test_a_workflow_goes_through_the_browser_and_a_file_with_nothing_lost(document):
    spec = parse_spec({"name": "Study", **document})
    expected = repr(spec.document())
    for number, block in enumerate(spec.blocks.values()):
        block.id = f"b{number}"

    drawing = through_javascript(json.loads(json.dumps(draw(spec))))
    exported = dump_workflow(parse_spec(document_of(drawing, "Study")))

    assert repr(load_workflow(exported.encode(), name="study.yaml").spec.document()) == expected
