"""Turns a lambda into the program that Monty runs, rewriting what Monty would do otherwise than CPython.

Each file in prelude/ is Python for Monty. It is added only where the code needs it, so that plain code stays quick.
"""

import ast
import builtins
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from workflows.errors import BlockError
from workflows.sandbox import limits
from workflows.sandbox.python_code import TOO_INTRICATE, bound_names, parse
from workflows.values import CHUNK_ROWS

ENDING = f"""
import json as __json
__parts = [__lambda(__json.loads(__input))]
if type(__parts[0]) is list and __parts[0]:
    __parts = [__parts[0][__at : __at + {CHUNK_ROWS}] for __at in range(0, len(__parts[0]), {CHUNK_ROWS})]
__text = "\\n".join([__json.dumps(__part, ensure_ascii=False, separators=(",", ":")) for __part in __parts])
__text if len(__text) <= {limits.DATA_BYTES} else None
"""
READ_TO_THE_END = {"sum", "min", "max", "sorted", "list", "tuple", "set", "dict"}
REPLACED_BUILTINS = {
    "zip": "iterators", "enumerate": "iterators", "reversed": "iterators", "print": "print", "format": "formats",
}  # fmt: skip
EXCEPTIONS = {name for name in dir(builtins) if name.endswith(("Error", "Exception"))}
CONTAINERS = {"str": str, "list": list, "dict": dict, "set": set}
METHODS = {name for container in CONTAINERS.values() for name in dir(container)}


@dataclass(frozen=True)
class Program:
    text: str
    code: str

    def user_line(self, line: int, column: int, end_column: int) -> int | None:
        """The line of the code from which this part of the program came, if any did. Columns count from 1."""
        text = self.text.split("\n")[line - 1 : line]
        span = [len("".join(text)[: edge - 1].encode()) for edge in (column, end_column)]
        statement = expression = None
        written, source = ast.parse(self.text).body[0], _Rewriter().rewrite(self.code)
        for node, origin in zip(ast.walk(written), ast.walk(source), strict=False):
            if isinstance(node, ast.stmt | ast.expr) and node.lineno == line and node is not written:
                if isinstance(node, ast.stmt):
                    statement = getattr(origin, "lineno", None)
                elif [node.col_offset, node.end_col_offset] == span:
                    expression = getattr(origin, "lineno", None)
        return expression or statement


@lru_cache(maxsize=1024)
def translate(code: str) -> Program:
    rewriter = _Rewriter()
    try:
        function = ast.unparse(rewriter.rewrite(code))
    except RecursionError:
        raise BlockError(TOO_INTRICATE, param="code") from None
    except ValueError as error:
        raise BlockError(f"SyntaxError: {error}. Move that text out of the f-string.", param="code") from None
    return Program("\n".join([function, *map(_prelude, sorted(rewriter.preludes)), ENDING]), code)


@cache
def _prelude(name: str) -> str:
    return (Path(__file__).parent / "prelude" / f"{name}.monty").read_text(encoding="utf-8")


def _fill(template: str, origin: ast.AST, **parts: ast.AST) -> Any:
    """The template's one statement, on `origin`'s line, with `parts` in place of the names that they go by."""

    class Filler(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.AST:
            return parts.get(node.id, node)

    statement = ast.parse(template).body[0]
    for node in ast.walk(statement):
        ast.copy_location(node, origin)
    filled = Filler().visit(statement)
    return filled.value if isinstance(filled, ast.Expr) else filled


class _Rewriter(ast.NodeTransformer):
    def __init__(self) -> None:
        self.preludes: set[str] = set()

    def rewrite(self, code: str) -> ast.AST:
        function = parse(code)
        self.eager = READ_TO_THE_END - bound_names(function)
        return self.visit(function)

    def visit_Import(self, node: ast.Import) -> list[ast.stmt]:
        return [
            self._from_regex_module(alias.asname or "re", "", node)
            if alias.name == "re"
            else ast.copy_location(ast.Import([alias]), node)
            for alias in node.names
        ]

    def visit_ImportFrom(self, node: ast.ImportFrom) -> list[ast.stmt]:
        if node.module != "re":
            return [node]
        return [self._from_regex_module(alias.asname or alias.name, f".{alias.name}", node) for alias in node.names]

    def _from_regex_module(self, name: str, attribute: str, node: ast.stmt) -> ast.stmt:
        self.preludes.add("re")
        return _fill(f"{name} = __re{attribute}", node)

    def visit_Name(self, node: ast.Name) -> ast.Name:
        if node.id in REPLACED_BUILTINS:
            self.preludes.add(REPLACED_BUILTINS[node.id])
        return node

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.expr:
        """Monty would build a list at once. `map` waits to be asked, and is used up, as a generator is."""
        self.generic_visit(node)
        self.preludes.add("iterators")
        result = node.elt
        for depth, loop in enumerate(reversed(node.generators)):
            step = _fill("[RESULT for TARGET in [__item]]", node, RESULT=result, TARGET=loop.target)
            step.generators[0].ifs = loop.ifs
            result = _fill("__flatten(map(lambda __item: STEP, ITEMS))", node, STEP=step, ITEMS=loop.iter)
            if depth:
                result = _fill("__flatten(INNER)", node, INNER=result)
        return result

    def visit_Call(self, node: ast.Call) -> ast.expr:
        match node:
            case ast.Call(func=ast.Name(id=name), args=[ast.GeneratorExp() as items, *_]) if name in self.eager:
                node.args[0] = ast.copy_location(ast.ListComp(items.elt, items.generators), items)  # alike, and quicker
            case ast.Call(func=ast.Name(id="map" | "filter"), args=[function, *_]):
                node.args[0] = _as_function(function)
            case ast.Call(func=ast.Attribute(attr="extend" | "update" as add, value=owner), args=[items], keywords=[]):
                if _is_lazy(items):
                    template = f"__add_in_turn(OWNER, lambda owner, items: owner.{add}(items), ITEMS)"
                    self.preludes.add("iterators")
                    node = _fill(template, node, OWNER=owner, ITEMS=items)
            case ast.Call(func=ast.Attribute(attr="strptime" | "fromisoformat" as reader, value=owner)):
                self.preludes.add("dates")
                node.func, node.args = _fill(f"__{reader}", node), [owner, *node.args]
            case ast.Call(func=ast.Attribute(attr="timedelta") | ast.Name(id="timedelta")):
                self.preludes.add("dates")
                node.func, node.args = _fill("__timedelta", node), [node.func, *node.args]
            case ast.Call(func=ast.Attribute(attr="format", value=owner)):
                self.preludes.add("formats")
                node.func, node.args = _fill("__str_format", node), [owner, *node.args]
            case ast.Call(func=ast.Attribute(attr="elements"), args=[]):
                self.generic_visit(node)
                return _fill("iter(ELEMENTS)", node, ELEMENTS=node)
        for keyword in node.keywords:
            if keyword.arg == "key":
                keyword.value = _as_function(keyword.value)
        self.generic_visit(node)
        return node

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.format_spec, ast.JoinedStr) and node.format_spec.values and node.conversion == -1:
            self.preludes.add("formats")
            node.value = _fill("__formattable(VALUE)", node, VALUE=node.value)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        if isinstance(node.op, ast.Add) and _is_lazy(node.value):  # only a list or deque can take these
            extend = _fill("OWNER.extend(ITEMS)", node, OWNER=node.target, ITEMS=node.value)
            return ast.copy_location(ast.Expr(self.visit(extend)), node)
        self.generic_visit(node)
        return node

    def visit_Raise(self, node: ast.Raise) -> ast.Raise:
        """Monty's exceptions take only one string."""
        self.generic_visit(node)
        match node.exc:
            case ast.Call(func=ast.Name(id=kind), args=[first, *others]) as error if kind in EXCEPTIONS:
                details = ast.copy_location(ast.Tuple(error.args, ast.Load()), error) if others else first
                if not isinstance(details, ast.Starred):
                    error.args = [_fill("'{}'.format(DETAILS)", error, DETAILS=details)]
        return node

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.ExceptHandler:
        """A handler must not hide an error that CPython would not have raised."""
        self.generic_visit(node)
        self.preludes.add("handlers")
        node.type, node.name = node.type or _fill("BaseException", node), node.name or "__error"
        node.body.insert(0, _fill(f"if __must_escape({node.name}): raise", node))
        return node


def _is_lazy(node: ast.expr) -> bool:
    match node:
        case ast.GeneratorExp() | ast.Call(func=ast.Name(id="map" | "filter")):
            return True
    return False


def _as_function(node: ast.expr) -> ast.expr:
    """Monty can call a built-in method, but not pass one on, as `key=counts.get` and `map(str.strip, …)` do."""
    if not isinstance(node, ast.Attribute) or node.attr not in METHODS:
        return node
    if isinstance(node.value, ast.Name) and node.value.id in CONTAINERS:
        return _fill(f"lambda owner, *args: owner.{node.attr}(*args)", node)
    return _fill(f"(lambda owner: lambda *args: owner.{node.attr}(*args))(OWNER)", node, OWNER=node.value)
