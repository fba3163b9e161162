"""Reads a Python lambda without running it: its syntax, what the sandbox cannot do, and what it does with `input`."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from workflows.errors import BlockError
from workflows.sandbox.source import error_at

MODULES = (
    "base64", "binascii", "bisect", "collections", "colorsys", "copy", "csv", "dataclasses", "datetime", "decimal",
    "fnmatch", "functools", "hashlib", "itertools", "json", "keyword", "math", "random", "re", "statistics", "time",
    "tomllib", "typing", "unicodedata",
)  # fmt: skip
# Monty accepts any special method in a class, but calls only some.
SPECIAL_METHODS = (
    "__init__", "__post_init__", "__repr__", "__str__", "__eq__", "__hash__", "__iter__", "__next__", "__getitem__",
)  # fmt: skip
BUILTIN_REMEDIES = {
    "eval": "Write the expression out, or read data with json.loads.",
    "exec": "Write the statements out.",
    "hasattr": "Test the type with isinstance, or a key with `in`.",
    "getattr": "Write the attribute out, or read a key with .get().",
    "open": "It has no files: add the data to the project's items.",
}
TOO_INTRICATE = "The code is nested too deeply. Split its longest expression into several statements."
_SURROGATE = re.compile("[\ud800-\udfff]")

warnings.filterwarnings("ignore", module="<lambda>")  # remarks on users' style do not belong in the server's log


@dataclass(frozen=True)
class Outline:
    fault: tuple[int | None, str] | None = None
    reads: tuple[tuple[str, int], ...] = ()  # the inputs that it is sure to read, with their lines
    passes_on: str | None = None  # the input whose rows it only filters or slices


@lru_cache(maxsize=16_384)
def outline(code: str) -> Outline:
    try:
        function = parse(code)
    except BlockError as error:
        return Outline(fault=(error.line, error.message))
    if not _is_only_read("input", function.body):
        return Outline()
    return Outline(reads=tuple(_sure_reads(function.body)), passes_on=_passes_on(function.body))


def parse(code: str) -> ast.FunctionDef:
    """The code as a function's body. Joining trees, not indenting text, leaves strings and line numbers alone."""
    function = ast.parse("def __lambda(input): pass").body[0]
    assert isinstance(function, ast.FunctionDef)
    try:
        function.body = ast.parse(code, "<lambda>").body or function.body
        compile(ast.Module([function], []), "<lambda>", "exec")  # finds more faults than parsing does
    except SyntaxError as error:
        raise error_at(code, error.lineno, f"{type(error).__name__}: {error.msg}", param="code") from None
    except (RecursionError, MemoryError):
        raise BlockError(TOO_INTRICATE, param="code") from None
    own_names = bound_names(function)
    for node in ast.walk(function):
        if unsupported := _unsupported(node, own_names):
            raise error_at(code, getattr(node, "lineno", None), f"A lambda cannot {unsupported}", param="code")
    return function


def bound_names(tree: ast.AST) -> set[str]:
    return set(filter(None, map(_name_bound_by, ast.walk(tree))))


def _unsupported(node: ast.AST, own_names: set[str]) -> str | None:
    match node:
        case ast.Yield() | ast.YieldFrom():
            return "use `yield`. Collect the values in a list and return it."
        case ast.Delete():
            return "use `del`. Write `row.pop(key)` for `del row[key]`."
        case ast.AsyncFunctionDef() | ast.TryStar():
            return "use `async` or `except*`. Leave out the `async` or the star."
        case ast.alias(name="*"):
            return "use `import *`. Name what you import."
        case ast.Import(names=aliases):
            return _missing_module([alias.name for alias in aliases])
        case ast.ImportFrom(module=module, level=level):
            return _missing_module(["." * level + (module or "")])
        case ast.Name(id=name) if name in BUILTIN_REMEDIES and name not in own_names:
            return f"use `{name}`. {BUILTIN_REMEDIES[name]}"
        case ast.Constant(value=str(text)) if _SURROGATE.search(text):
            return r"hold half of a character (a surrogate). Write it whole, as in \U0001F600."
        case ast.GeneratorExp() if any(isinstance(part, ast.NamedExpr) for part in ast.walk(node)):
            return "use `:=` in a generator expression. Use a list comprehension or a loop."
        case ast.ExceptHandler(name=str(error)) if any(_reads_args(part, error) for part in ast.walk(node)):
            return f"read `{error}.args`. Use str({error})."  # Monty keeps only an exception's text
        case ast.ClassDef():
            if any(isinstance(part, ast.FunctionDef) and part.decorator_list for part in node.body):
                return "decorate a method, as with @property. Make it a plain method or function."
            for name in sorted(bound_names(node)):
                if name.startswith("__") and name not in SPECIAL_METHODS:
                    return f"define `{name}` in a class. Give it an ordinary name, and call it by that name."
    return None


def _reads_args(node: ast.AST, name: str) -> bool:
    match node:
        case ast.Attribute(value=ast.Name(id=owner), attr="args"):
            return owner == name
    return False


def _missing_module(names: list[str]) -> str | None:
    for name in names:
        if name not in MODULES:
            return f"import {name}. Write that part in plain Python, or with these modules: {', '.join(MODULES)}."
    return None


def _name_bound_by(node: ast.AST) -> str | None:
    match node:
        case ast.Name(ctx=ast.Store()):
            return node.id
        case ast.arg():
            return node.arg
        case ast.alias():
            return node.asname or node.name
        case ast.MatchMapping():
            return node.rest
        case ast.FunctionDef() | ast.ClassDef() | ast.ExceptHandler() | ast.MatchAs() | ast.MatchStar():
            return node.name
    return None


def _is_only_read(name: str, trees: list[ast.stmt] | list[ast.expr]) -> bool:
    """Whether the dict under `name` surely keeps its keys: it is never rebound, changed or handed to other code."""
    uses = reads = 0
    for node in (node for tree in trees for node in ast.walk(tree)):
        if _name_bound_by(node) == name:
            return False
        match node:
            case ast.Name(id=used):
                uses += used == name
            case (
                ast.Subscript(value=ast.Name(id=used), ctx=ast.Load())
                | ast.Attribute(value=ast.Name(id=used), attr="get" | "keys" | "values" | "items")
                | ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[ast.Name(id=used)])
            ):
                reads += used == name
    return uses == reads


def _input_name(node: ast.AST) -> str | None:
    match node:
        case ast.Subscript(value=ast.Name(id="input"), slice=ast.Constant(value=str(name))):
            return name
    return None


def _sure_reads(body: list[ast.stmt]) -> Iterator[tuple[str, int]]:
    for statement in body:
        if isinstance(statement, ast.FunctionDef):
            continue
        pending: list[ast.AST] = [statement]
        while pending:
            node = pending.pop()
            if (name := _input_name(node)) is not None:
                yield name, getattr(node, "lineno", statement.lineno)
            pending += reversed(_surely_evaluated(node))
        if any(isinstance(node, ast.Return) for node in ast.walk(statement)):
            return


def _surely_evaluated(node: ast.AST) -> list[ast.AST]:
    match node:
        case ast.If() | ast.IfExp() | ast.While() | ast.Assert():
            return [node.test]
        case ast.For():
            return [node.iter]
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            return [node.generators[0].iter]
        case ast.BoolOp():
            return [node.values[0]]
        case ast.Compare():
            return [node.left, node.comparators[0]]
        case ast.AnnAssign():
            return [node.value] if node.value else []
        case ast.Lambda() | ast.Try() | ast.With() | ast.Match() | ast.ClassDef():
            return []
    return list(ast.iter_child_nodes(node))


def _passes_on(body: list[ast.stmt]) -> str | None:
    match [statement for statement in body if not isinstance(statement, ast.Import | ast.ImportFrom)]:
        case [ast.Return(value=ast.expr() as rows)]:
            # A second way to reach the rows would be a way to change them.
            if sum(isinstance(node, ast.Name) and node.id == "input" for node in ast.walk(rows)) == 1:
                return _source_of(rows)
    return None


def _source_of(rows: ast.expr) -> str | None:
    while True:
        match rows:
            case ast.Subscript(slice=ast.Slice()):
                rows = rows.value
            case ast.ListComp(elt=ast.Name(id=kept), generators=[ast.comprehension(target=ast.Name(id=row)) as loop]):
                if kept != row or not _is_only_read(row, loop.ifs):
                    return None
                rows = loop.iter
            case _:
                return _input_name(rows)
