"""A Python lambda gives CPython's answer or a clear error."""

import ast
import json
import random
import re
from pathlib import Path

import pytest

from tests.workflows.sandbox.lambdas import failure, run
from workflows.errors import BlockError
from workflows.sandbox.python_code import MODULES

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")

LINES = Path(__file__).with_name("corpus.txt").read_text(encoding="utf-8").split("\n")
CASES = [line for line in LINES if line and not line.startswith(("#", "! "))]
REFUSED = [line.removeprefix("! ") for line in LINES if line.startswith("! ")]
INPUTS = {"rows": [{"w": "b", "n": 1}, {"w": "a", "n": 2}, {"w": "c", "n": 1}]}


def as_lambda(case):
    *statements, last = map(ast.unparse, ast.parse(case.replace("⏎", "\n")).body)
    imports = [f"import {name}" for name in (*MODULES, "string", "operator", "heapq") if f"{name}." in case]
    return "\n".join([*imports, 'rows = input["rows"]', *statements, f"return repr({last})"])


def in_cpython(code, inputs):
    module, names = ast.parse("def main(input): pass"), {}
    module.body[0].body = ast.parse(code).body
    exec(compile(module, "<case>", "exec"), names)
    return json.loads(json.dumps(names["main"](inputs)))


@pytest.mark.parametrize("case", CASES)
def test_a_lambda_answers_or_fails_as_cpython_does(case):
    code = as_lambda(case)
    try:
        expected = in_cpython(code, INPUTS)
    except Exception as error:
        kind = "PatternError" if isinstance(error, re.error) else type(error).__name__
        assert failure(code, inputs=INPUTS).message.partition(":")[0].endswith(kind)
    else:
        assert run(code, inputs=INPUTS) == expected


@pytest.mark.parametrize("case", REFUSED)
def test_what_a_lambda_cannot_do_fails_at_its_line(case):
    assert failure(as_lambda(case), inputs=INPUTS).line


def random_pattern(rng, depth=0):
    parts = []
    for _ in range(rng.randint(1, 3)):
        draw = rng.random()
        if draw < 0.15:
            parts.append(rng.choice(["^", "$", r"\b", r"\B", r"\Z", "(?<=a)", "(?<!b)", "(?=a)", r"(?!\w)"]))
            continue
        if draw < 0.4 and depth < 2:
            part = rng.choice(["(", "(", "(?:", "(?i:", "(?>"]) + random_pattern(rng, depth + 1) + ")"
        else:
            part = rng.choice(["a", "a", "b", "é", " ", ".", r"\w", r"\W", r"\s", r"\d", "[^a]", "[a-c]", r"\n"])
        parts.append(part + rng.choice(["", "", "", "*", "+", "?", "+?", "*?", "{1,2}"]))
    return "".join(parts) + ("|" + random_pattern(rng, depth + 1) if rng.random() < 0.2 and depth < 2 else "")


@pytest.mark.parametrize(
    "use",
    [
        "[m and [m.span(), m.groups()] for m in (p.search(s), p.match(s), p.fullmatch(s))]",
        r'[p.findall(s), p.split(s), p.sub(r"$1\\\g<0>1\\1\n", s), p.subn(lambda m: m[0] * 2, s, 1)]',
    ],
)
def test_random_regular_expressions_match_as_in_cpython(use):
    code = f'import re\np = re.compile(input["pattern"], input["flags"])\nreturn [{use} for s in input["texts"]]'
    rng, compared = random.Random(1), 0
    for _ in range(300):
        alphabets = ["aabB \n1\x1c"] * 6 + ["abé É²\u0301\n"] * 2
        inputs = {
            "pattern": random_pattern(rng),
            "flags": int(rng.choice([0, 0, re.I, re.M, re.S, re.A, re.A | re.I])),
            "texts": ["".join(rng.choices(alphabet, k=rng.randint(1, 6))) for alphabet in alphabets],
        }
        try:
            answer = run(code, inputs=inputs)
        except BlockError as error:
            assert error.message.startswith(("NotImplementedError: A lambda", "re.PatternError")), inputs
        else:
            assert answer == in_cpython(code, inputs), inputs
            compared += 1
    assert compared > 120
