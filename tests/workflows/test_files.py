import json

import pytest

from workflows.errors import Refusal
from workflows.files import dump_workflow, load_workflow
from workflows.validation import validate

HEAD = "name: Study\nblocks:\n"
LAMBDA = "type: lambda, params: {code: return 1}"


def check(text):
    file = load_workflow(text if isinstance(text, bytes) else text.encode(), name="study.yaml")
    with file.naming_lines():
        validate(file.spec)
    return file.spec


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        (f"  a: {{{LAMBDA}, after: [b]}}\n  b: {{{LAMBDA}, after: [a]}}", "Line 3, block “a”: .*cycle: a → b → a"),
        (f"  a: {{{LAMBDA}, after: [a]}}", "cycle: a → a"),
        (f"  first: {{{LAMBDA}}}\n  b: {{{LAMBDA}, after: [frist]}}", "Line 4, block “b”: .*“frist”.*mean “first”"),
        (f"  a: {{{LAMBDA}}}\n  b: {{{LAMBDA}, after: [a.yes]}}", "“a” has no port “yes”"),
        (f"  a: {{{LAMBDA}}}\n  b: {{{LAMBDA}, after: [a, a.out]}}", "after “a.out” twice"),
        ("  a:\n    type: lamda", "Line 4, block “a”: There is no block type “lamda”. Did you mean “lambda”"),
        (f"  a: {{{LAMBDA}}}\n  a: {{{LAMBDA}}}", "line 4: duplicate: the label “a” is already on line 3"),
        (f"  a.b: {{{LAMBDA}}}", "block “a.b”: A label cannot hold a dot"),
        (f"  a: {{{LAMBDA}, afer: []}}", "block “a”: `afer` is not a known setting. Did you mean “after”"),
        (f"  a: {{{LAMBDA}, timeout: -1}}", "`timeout`: .*greater than 0"),
        ("  a: {type: aggregate, params: {methd: auto}}", "`methd` is not a known setting. Did you mean “method”"),
        ("  a:\n    type: aggregate\n    params:\n      method: best", "Line 6, block “a”: `method`: .*not “best”"),
        ("  a: {type: do, params: {task: [{ask: choice, name: x}]}}", r"`task\[1\]`: Give it at least 2 `options`"),
        ("  a: {type: do, params: {task: [{show: smell}]}}", "has `show` .text, note"),
        ("  a: {type: lambda, params: {code: 'return ('}}", "block “a”: .*line 1"),
        ("  a: 5", "block “a”: It should be a mapping"),
        ("  a:\n\ttype: lambda", "line 4: not valid YAML"),
        ("  {}", "has no blocks"),
        ("  a: " + "[" * 60, "nested over 50 deep"),
        ("  a: " + "[" * 100_000, "line 3: values are nested over 50 deep"),
    ],
)
def test_a_mistake_is_named_with_its_place_and_remedy(blocks, message):
    with pytest.raises(Refusal, match=message):
        check(HEAD + blocks)


@pytest.mark.parametrize(
    "content", [b"", b"just words", b"[1]", b"\x89PNG\r\n\x1a\n\x00", b"name: caf\xe9", b"a: 1\n---\nb: 2"]
)
def test_a_file_that_is_no_workflow_is_refused(content):
    with pytest.raises(Refusal):
        check(content)


def test_aliases_that_multiply_are_refused():
    levels = "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30))

    with pytest.raises(Refusal, match="expands to over"):
        check("a0: &a0 [x]\n" + levels)


def test_plain_values_keep_their_spelling():
    spec = check(
        HEAD
        + "  0: {type: do, params: {task: [{ask: choice, name: x, options: [no, 007, 1.10, 1, true, 2027-01-04]}]}}\n"
        f"  1: {{{LAMBDA}, after: [0], timeout: 0.50}}"
    )

    assert spec.blocks["0"].params["task"][0]["options"] == ["no", "007", "1.10", 1, True, "2027-01-04"]
    assert (spec.blocks["1"].after, spec.blocks["1"].timeout) == (["0"], 0.5)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_and_yaml_give_the_same_workflow_in_any_unicode_encoding(encoding):
    document = {"name": "Cats 🐈", "blocks": {"a": {"type": "lambda", "params": {"code": "x = 1\nreturn x"}}}}

    spec = check(json.dumps(document, indent="\t").encode(encoding))

    assert spec.document() == document
    assert check(dump_workflow(spec).replace("\n", "\r\n").encode(encoding)) == spec


def test_a_block_can_borrow_from_another_through_an_anchor():
    spec = check(HEAD + f"  a: &base {{{LAMBDA}, retries: 2}}\n  b: {{retries: 3, <<: *base}}")

    assert (spec.blocks["b"].type, spec.blocks["b"].retries) == ("lambda", 3)
