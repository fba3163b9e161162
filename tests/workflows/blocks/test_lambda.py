import pytest
from pydantic import ValidationError

from tests.workflows.sandbox.lambdas import ENDLESS, JS, PY, block, context, failure, run
from workflows.errors import BlockError
from workflows.sandbox import limits

both_languages = pytest.mark.parametrize("language", [PY, JS])
RANDOM = {PY: "import random\nreturn [random.random(), random.random()]", JS: "return [Math.random(), Math.random()]"}


@both_languages
def test_inputs_pass_through_unchanged(language):
    inputs = {
        'a "b"': [{"id": n, "text": 'é😀\0\u2028\\":[{', "x": n / 7, "none": None} for n in range(2500)],
        "numbers": [2**53 + 1, 2**64 - 1, -(2**63), 1e20, 5e-324, "12345678901234567890"],
        "names": {"__proto__": 1, "constructor": 2, "toJSON": 3},
        "empty": [],
    }
    assert run("return input", language, inputs) == inputs


@pytest.mark.parametrize(("code", "language"), [("", PY), ("# nothing", PY), ("1", PY), ("", JS), ("// nothing", JS)])
def test_no_return_gives_null(code, language):
    assert run(code, language) is None


def test_javascript_computes_exactly_with_a_long_integer_or_fails():
    assert run("return input.id + 1n", JS, {"id": 2**53 + 1}) == 2**53 + 2
    assert "TypeError" in failure("return input.id + 1", JS, {"id": 2**53 + 1}).message
    assert isinstance(run("return 2 ** 60", JS), float)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("language", "quote"), [(PY, '"""'), (JS, "`")])
def test_a_multi_line_string_is_left_as_written(language, quote, newline):
    assert run(f"return {quote}a\n  b\n\tc\n\n{quote}".replace("\n", newline), language) == "a\n  b\n\tc\n\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("language", "code", "message", "line"),
    [
        (PY, "s = '''a\nb\x0c\u2028'''\n\n# note\nreturn 1 / 0", "ZeroDivisionError: division by zero", 5),
        (PY, "def f():\n\tdef g():\n\t\treturn {}['é']\n\treturn g()\nreturn f()", "KeyError: é", 3),
        (PY, "return [\n  'é😀',\n  int('x'),\n]", "ValueError: invalid literal", 3),
        (PY, "return any(\n  1 / x\n  for x in [0]\n)", "ZeroDivisionError", 2),
        (PY, "import json, re\n\nre.compile('(')", "re.PatternError: missing )", 3),
        (PY, "x = 1\nreturn f'{x / 0}'", "ZeroDivisionError", 2),
        (PY, "def f():\n  return f()\nf()", "RecursionError", 2),
        (PY, "x = 1\ny = = 2", "SyntaxError", 2),
        (PY, "x = 1\n  y = 2", "IndentationError", 2),
        (JS, "const s = `a\nb`;\n\nreturn s.x.y;", "TypeError: cannot read property 'y'", 4),
        (JS, "function f() {\n\treturn [1].map(() =>\n\t\tnope);\n}\nreturn f();", "ReferenceError", 3),
        (JS, "\nJSON.parse('{');", "SyntaxError", 2),
        (JS, "\n\nthrow new RangeError('bad');", "RangeError: bad", 3),
        (JS, "let x = 1;\nlet y = = 2;", "SyntaxError", 2),
    ],
)
def test_an_error_points_at_the_users_own_line(language, code, message, line, newline):
    error = failure(code.replace("\n", newline), language)
    assert error.message.startswith(message)
    assert (error.line, error.source) == (line, code.split("\n")[line - 1].strip())


@pytest.mark.parametrize(
    ("language", "code"),
    [(PY, "print('a', 1, [2])\nprint('b', end='\\n')\n1 / 0"), (JS, "console.log('a', 1, [2]); console.error('b'); x")],
)
def test_what_failing_code_printed_is_in_the_log(language, code):
    attempt = context()
    with pytest.raises(BlockError):
        block(code, language).run(attempt)
    assert str(attempt.log) == "a 1 [2]\nb\n"


@pytest.mark.parametrize(
    ("language", "code", "message"),
    [
        (PY, "return [{'a': float('nan')}]", "output[0]['a'] is NaN"),
        (PY, "return [-float('inf')]", "output[0] is infinite"),
        (PY, "return [2**64]", "over 64 bits"),
        (PY, "return {1}", "type set"),
        (PY, "return [lambda: 1]", "type function"),
        (PY, "a = []\na.append(a)\nreturn a", "Circular"),
        (PY, "return [{1: 'a', '1': 'b'}]", "both become “1”"),
        (PY, "return {None: {}, 'null': 1}", "both become “null”"),
        (PY, "a = []\nfor _ in range(5000): a = [a]\nreturn a", "nested more than"),
        (JS, "return [{a: 0 / 0}]", 'output[0]["a"] is NaN'),
        (JS, "return 1 / 0", "output is infinite"),
        (JS, "return [2n ** 64n]", "over 64 bits"),
        (JS, "return new Set([1])", "a Set"),
        (JS, "return new Map()", "a Map"),
        (JS, "return [new Number(NaN)]", "a Number"),
        (JS, "return {f() {}}", "a function"),
        (JS, "return {a: input.typo}", 'output["a"] is undefined'),
        (JS, "return new Date('never')", "invalid Date"),
        (JS, "return {toJSON: () => NaN}", "is NaN"),
        (JS, "return (async () => 1)()", "a Promise"),
        (JS, "const a = []; a.push(a); return a", "circular"),
        (JS, "return '😀'[0]", "half of a character"),
    ],
)
def test_an_output_that_json_cannot_hold_fails(language, code, message):
    assert message in failure(code, language).message


@pytest.mark.parametrize(
    ("language", "code"),
    [
        (PY, "a = '[['\nfor i in range(input['n']): a = [a, [], 1] if i else [a]\nreturn a"),
        (JS, "let a = '[['; for (let i = 0; i < input.n; i++) a = {a}; return a"),
    ],
)
def test_nesting_is_allowed_up_to_the_limit(language, code):
    assert run(code, language, {"n": limits.NESTING})
    assert "nested more than" in failure(code, language, {"n": limits.NESTING + 1}).message


@pytest.mark.parametrize(
    ("language", "code", "message"),
    [
        (PY, "return 'a' * 10**10", "MB of memory"),
        (JS, "const a = []; for (;;) a.push(new Uint8Array(1e9))", "MB of memory"),
        (PY, f"return 'a' * {limits.DATA_BYTES}", "output is over"),
        (JS, f"return 'a'.repeat({limits.DATA_BYTES})", "output is over"),
    ],
)
def test_code_past_a_limit_fails_and_the_next_call_works(language, code, message):
    assert message in failure(code, language).message
    assert run("return 1", language) == 1


def test_too_much_input_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "DATA_BYTES", 10)
    assert "input is over" in failure("return 1", inputs={"a": "x" * 11}).message


@pytest.mark.parametrize("code", ["#" * (limits.CODE_CHARACTERS + 1), "return '\0'"], ids=["long", "nul"])
def test_code_that_cannot_be_read_is_refused(code):
    with pytest.raises(ValidationError):
        block(code)


def test_code_reaches_no_files_or_environment(tmp_path):
    file = tmp_path / "notes.txt"
    file.write_text("private")
    assert "no files" in failure(f"return open({str(file)!r}).read()").message
    # Binding the name elsewhere gets past the check, but not past the sandbox.
    assert "PermissionError" in failure(f"f = lambda open: 1\nreturn open({str(file)!r}).read()").message
    assert "cannot import os" in failure("import os\nreturn os.environ").message
    names = ["require", "process", "fetch", "std", "os", "writeLog"]
    assert run("return input.names.filter(name => name in globalThis)", JS, {"names": names}) == []


def test_nothing_is_left_for_the_next_call():
    assert run("global left\nleft = 1\nreturn left") == 1
    assert "NameError" in failure("return left").message
    seeded = run("import random\nrandom.seed(1)\nreturn [random.random() for _ in range(3)]")
    run("import random\nrandom.seed(1)")
    assert run(RANDOM[PY])[0] not in seeded
    run("globalThis.left = Array.prototype.left = 1; JSON.parse = null", JS)
    assert run("return [typeof left, typeof [].left, JSON.parse('1')]", JS) == ["undefined", "undefined", 1]


@both_languages
def test_a_rehearsals_random_numbers_follow_from_its_seed_and_the_label(language):
    def draw(seed, label="a"):
        return tuple(run(RANDOM[language], language, rehearsal_seed=seed, label=label))

    assert draw(0) == draw(0)
    numbers = {*draw(0), *draw(1), *draw(0, "b"), *draw(None), *draw(None)}
    assert len(numbers) == 10
    assert all(0 <= number < 1 for number in numbers)


@both_languages
def test_checking_does_not_run_the_code(language):
    assert block(ENDLESS[language], language).check({}) is None


@pytest.mark.parametrize(
    ("language", "code", "line", "message"),
    [
        (PY, "x = 1\nreturn (", 2, "SyntaxError"),
        (PY, "x = 1\nbreak", 2, "SyntaxError"),
        (PY, "x = 1\nyield x", 2, "Collect the values in a list"),
        (PY, "x = {}\ndel x['a']", 2, "row.pop(key)"),
        (PY, "import math\nimport numpy as np", 2, "with these modules: base64"),
        (PY, "return " + "1 + " * 9000 + "1", None, "nested too deeply"),
        (
            PY,
            "x = 1\nreturn [r for r in input['default']]",
            2,
            "no input “default”. Read one that it has (“left”, “right”)",
        ),
        (PY, "def f(): return 1\nif input['lfet']: pass", 2, "no input “lfet”"),
        (JS, "let x;\nlet x;", 2, "SyntaxError"),
        (JS, "let x;\nif (x) {\n\n", 2, "SyntaxError"),
    ],
    ids=lambda part: str(part)[:30],
)
def test_checking_finds_what_is_sure_to_fail(language, code, line, message):
    with pytest.raises(BlockError) as caught:
        block(code, language).check({"left": None, "right": None})
    assert (caught.value.param, caught.value.line) == ("code", line)
    assert message in caught.value.message


@pytest.mark.parametrize(
    "code",
    [
        "return input['x'] if 'x' in input else 1",
        "return 'x' in input and input['x']",
        "if 'x' not in input: return 1\nreturn input['x']",
        "try: return input['x']\nexcept KeyError: return 1",
        "input['x'] = 1\nreturn input['x']",
        "input.setdefault('x', 1)\nreturn input['x']",
        "input = {'x': 1}\nreturn input['x']",
        "def f(): return input['x']",
        "return [input['x'] for _ in []]",
        "for _ in []: input['x']",
        "return 2 < 1 < input['x']",
    ],
)
def test_checking_accepts_a_missing_input_that_is_never_read(code):
    assert block(code).check({}) is None
    run(code)


@pytest.mark.parametrize(
    ("code", "known"),
    [
        ("return input['a']", True),
        ("return input['a'][:10]", True),
        ("import re\nreturn [row for row in input['a'][1:] if re.match('a', row['x']) and row.get('y')][::2]", True),
        ("return input['a'][0]", False),
        ("return [{**row, 'z': 1} for row in input['a']]", False),
        ("return [row for row in input['a'] if row.setdefault('z', 1)]", False),
        ("return [row for row in input['a'] if not input['a'][0].update(z=1)]", False),
        ("input['a'][0]['z'] = 1\nreturn input['a']", False),
    ],
)
def test_checking_knows_the_columns_only_where_rows_are_passed_on_whole(code, known):
    assert block(code).check({"a": ["x", "y"], "b": ["other"]}) == (["x", "y"] if known else None)
