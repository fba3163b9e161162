"""Turns a function body into the program that Monty runs."""

import ast
from dataclasses import dataclass
from functools import lru_cache

from workflows.sandbox.source import error_at

ENDING = """
import json as __json
__json.dumps(__lambda(__json.loads(__input)), ensure_ascii=False, separators=(",", ":"))
"""


@dataclass(frozen=True)
class Program:
    text: str
    function: ast.FunctionDef

    def user_line(self, line: int, column: int) -> int | None:
        pairs = zip(ast.walk(ast.parse(self.text).body[0]), ast.walk(self.function), strict=False)
        found = [old.lineno for new, old in pairs if isinstance(new, ast.stmt) and new.lineno == line]
        return found[-1] if found else None


def parse(code: str) -> ast.FunctionDef:
    function = ast.parse("def __lambda(input): pass").body[0]
    assert isinstance(function, ast.FunctionDef)
    try:
        function.body = ast.parse(code).body or function.body
        compile(ast.Module([function], []), "<lambda>", "exec")
    except SyntaxError as error:
        raise error_at(code, error.lineno, f"{type(error).__name__}: {error.msg}", param="code") from None
    return function


@lru_cache(maxsize=1024)
def translate(code: str) -> Program:
    function = parse(code)
    return Program(ast.unparse(function) + ENDING, function)
